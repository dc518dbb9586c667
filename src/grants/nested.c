#include <linux/capability.h>

#include "grants/grant.h"
#include "plan/plan.h"

int grant_nested(struct grant_context *context, struct error *err)
{
	struct origin origin = context->grants->nested.origin;
	struct plan *plan = context->plan;
	if (!context->grants->nested.value)
		return 0;
	plan->nested = true;
	plan_note_grant(plan, "nested", origin, "user namespaces, and mounts in them");
	if (context->facts->user->uid != 0)
		return 0;

	/* Without it, uid 0 cannot be mapped into a new namespace. */
	plan->capabilities |= CAPABILITY(CAP_SETFCAP);
	plan_add(plan, STEP_PROC, SPARE_PROC_COVER "/proc", NULL, origin);
	report_warning(context->report,
		       "%s: nesting as root lets the command mount /proc anew and change the kernel's settings, "
		       "which is a way out of the sandbox; run agentwrap as an ordinary user",
		       origin.label);
	return 0;
}
