#include "grant/desktop.h"

int grant_x11(struct granting *granting, struct error *err)
{
	return 0;
}
