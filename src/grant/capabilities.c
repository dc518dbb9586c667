#include "grant/access.h"

int grant_capabilities(struct granting *granting, struct error *err)
{
	return 0;
}
