#include "grant/desktop.h"

int grant_flatpak(struct granting *granting, struct error *err)
{
	return 0;
}
