#include "grants/access.h"

/* The policy has added nesting, and the facts the program's installation. */
int grant_apptainer(struct granting *granting, struct error *err)
{
	static const char session[] = "/var/lib/apptainer";
	struct origin origin = granting->grants->apptainer.origin;
	if (!granting->grants->apptainer.value)
		return 0;
	AUTO_FREE char *program = grant_find_program(granting, "apptainer", "apptainer", err);
	if (!program)
		return fail_context(err, "%s", origin.label);
	plan_note_grant(granting->plan, "apptainer", origin, "%s", program);

	/* Without FUSE it unpacks each image instead. */
	if (grant_show(granting, STEP_DEVICE, "/dev/fuse", "/dev/fuse", origin, err) < 0 ||
	    grant_show(granting, STEP_RO, session, session, origin, err) < 0)
		return -1;
	return grant_sys(granting, origin, err);
}
