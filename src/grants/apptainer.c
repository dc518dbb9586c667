#include "grants/grant.h"

/* The policy has already added --allow-nested, and the facts hold the mounts of Apptainer's installation. */
int grant_apptainer(struct grant_context *context, struct error *err)
{
	static const char session[] = "/var/lib/apptainer";
	struct origin origin = context->grants->apptainer.origin;
	if (!context->grants->apptainer.value)
		return 0;
	AUTO_FREE char *program = grant_find_program(context, "apptainer", "apptainer", err);
	if (!program)
		return fail_context(err, "%s", origin.label);
	plan_note_grant(context->plan, "apptainer", origin, "%s", program);

	/* Without FUSE it unpacks each image instead. */
	if (grant_show(context, STEP_DEVICE, "/dev/fuse", "/dev/fuse", origin, err) < 0 ||
	    grant_show(context, STEP_RO, session, session, origin, err) < 0)
		return -1;
	return grant_sys(context, origin, err);
}
