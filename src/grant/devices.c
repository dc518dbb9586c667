#include "grant/access.h"

int grant_devices(struct granting *granting, struct error *err)
{
	return 0;
}
