#include "ops/ops.h"

int op_setup(struct context *context, struct error *err)
{
	return fail(err, "this is not built yet");
}
