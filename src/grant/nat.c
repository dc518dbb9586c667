#include "grant/network.h"

int grant_nat(struct granting *granting, struct error *err)
{
	return 0;
}
