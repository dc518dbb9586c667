#include "grant/access.h"

int grant_apptainer(struct granting *granting, struct error *err)
{
	return 0;
}
