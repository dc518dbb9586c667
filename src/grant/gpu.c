#include "grant/access.h"

int grant_gpu(struct granting *granting, struct error *err)
{
	return 0;
}
