#include "grant/network.h"

int grant_ports(struct granting *granting, struct error *err)
{
	return 0;
}
