#include "grant/desktop.h"

int grant_wayland(struct granting *granting, struct error *err)
{
	return 0;
}
