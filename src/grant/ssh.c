#include "grant/ssh.h"

int grant_ssh(struct granting *granting, struct error *err)
{
	return 0;
}
