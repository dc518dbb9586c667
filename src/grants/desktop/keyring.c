#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "grants/desktop/dbus.h"
#include "grants/grant.h"
#include "plan/environment.h"

/* Returns 1, or 0 if there is none. It goes where the host has it: only a mount at that place lifts the mask. */
static int show_keyrings(struct grant_context *context, const char *data_home, struct origin origin,
			 struct error *err)
{
	AUTO_FREE char *path = path_join(data_home, "keyrings");
	AUTO(resolved) found = { 0 };
	if (resolve(path, &found) < 0 || found.type != S_IFDIR)
		return 0;
	if (plan_has_place(context->plan, found.real))
		return 1;
	if (grant_show(context, STEP_RO, path, found.real, origin, err) < 0)
		return -1;
	vec_each(link, &found.links)
		plan_add(context->plan, STEP_SYMLINK, link->path, link->target, origin);
	plan_note_grant(context->plan, "keyring", origin, "%s, read-only", path);
	return 1;
}

int grant_keyring(struct grant_context *context, struct error *err)
{
	const struct grants *grants = context->grants;
	struct origin origin = grants->keyring.value ? grants->keyring.origin : grants->dbus.origin;
	if (!grants->keyring.value && !(grants->dbus.value && bus_is_planned(context->plan)))
		return 0;

	AUTO_FREE char *usual_home = path_join(context->facts->user->home, ".local/share");
	const char *data_home = getenv("XDG_DATA_HOME");
	bool is_moved = data_home && *data_home == '/' && !streq(data_home, usual_home);
	int usual = show_keyrings(context, usual_home, origin, err);
	int moved = usual >= 0 && is_moved ? show_keyrings(context, data_home, origin, err) : 0;
	if (usual < 0 || moved < 0)
		return -1;

	if (moved)
		plan_set_variable(context->plan, "XDG_DATA_HOME", data_home, origin.label);
	if (!usual && !moved && grants->keyring.value)
		report_warning(context->report,
			       "%s: %s has no keyrings to show; for a keyring service, use --allow-dbus",
			       origin.label, is_moved ? data_home : usual_home);
	return 0;
}
