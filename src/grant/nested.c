#include "grant/access.h"

int grant_nested(struct granting *granting, struct error *err)
{
	return 0;
}
