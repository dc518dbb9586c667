#include "grant/desktop.h"

int grant_keyring(struct granting *granting, struct error *err)
{
	return 0;
}
