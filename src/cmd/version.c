/* --version. */
#include "cmd/actions.h"
#include "cmd/ui/json.h"

int cmd_version(struct context *context, struct error *err)
{
	if (context->policy->json)
		json_print(&context->view, json_pack("{ss}", "version", VERSION));
	else
		puts("agentwrap " VERSION);
	return 0;
}
