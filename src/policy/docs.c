#include "policy/docs.h"

int docs_settle(struct policy *policy, const char *state, struct error *err)
{
	return policy->docs.len ? fail(err, "--docs is not built yet") : 0;
}
