#include "grant/network.h"

int grant_domains(struct granting *granting, struct error *err)
{
	return 0;
}
