#include <linux/capability.h>

#include "grants/grant.h"
#include "plan/environment.h"

#define APT_CONFIG "/run/agentwrap/apt.conf"

const char superuser_apt_config[] = "APT::Sandbox::User \"root\";\n";

/* With one mapped id there is no other user to give a file to, or to become. Only apt checks that it became one. */
int grant_superuser(struct grant_context *context, struct error *err)
{
	const struct origin origin = { RANK_BUILT_IN, "--root" };
	struct plan *plan = context->plan;
	if (!context->facts->policy->as_root)
		return 0;
	plan->as_root = true;
	plan->capabilities |= CAPABILITY(CAP_DAC_OVERRIDE) | CAPABILITY(CAP_FOWNER) | CAPABILITY(CAP_FSETID) |
			      CAPABILITY(CAP_SETFCAP);
	plan_add(plan, STEP_FILE, APT_CONFIG, superuser_apt_config, origin);
	plan_set_variable(plan, "APT_CONFIG", APT_CONFIG, origin.label);
	plan_set_variable(plan, "USER", "root", origin.label);
	plan_set_variable(plan, "LOGNAME", "root", origin.label);
	plan_note_grant(plan, "root", origin, "uid 0, over the sandbox's own files");
	return 0;
}
