#include "grant/desktop.h"

int grant_dbus(struct granting *granting, struct error *err)
{
	return 0;
}
