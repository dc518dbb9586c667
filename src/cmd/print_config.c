/* --print-config. */
#include "cmd/actions.h"
#include "config/embedded.h"

int cmd_print_config(struct context *context, struct error *err)
{
	fputs(shipped_config, stdout);
	return 0;
}
