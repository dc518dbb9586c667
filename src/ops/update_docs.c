#include "ops/ops.h"

int op_update_docs(struct context *context, struct error *err)
{
	return fail(err, "this is not built yet");
}
