#include "grants/grant.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/process.h"
#include "grants/registries.h"

int grants_apply(struct plan *plan, struct facts *facts, struct report *report, struct error *err)
{
	static grant *const all[] = {
		grant_nat,       grant_domains,   grant_ports,        grant_ssh,       grant_x11, grant_wayland,
		grant_clipboard, grant_dbus,      grant_keyring,      grant_flatpak,   grant_gpu, grant_devices,
		grant_nested,    grant_apptainer, grant_capabilities, grant_superuser,
	};
	AUTO(extended_grants) extended;
	grants_add_registries(&extended, facts);
	struct grant_context context = { plan, facts, &extended.grants, report };
	for (size_t i = 0; i < ARRAY_LEN(all); i++)
		if (all[i](&context, err) < 0)
			return -1;
	return 0;
}

int grant_show(struct grant_context *context, enum step_kind kind, const char *source, const char *dest,
	       struct origin origin, struct error *err)
{
	AUTO(resolved) found = { 0 };
	if (resolve(source, &found) < 0) {
		if (errno == ENOENT || errno == ENOTDIR)
			return 0;
		return fail_errno(err, "%s: cannot reach %s", origin.label, source);
	}
	const char *link = facts_planted_link(context->facts, &found);
	if (link)
		return fail(err, "%s: %s is a link that a sandbox could have planted; remove it", origin.label,
			    link);
	if (path_within(found.real, context->facts->user->real_state))
		return fail(err, "%s: %s is in the state directory, which no sandbox may see; move it",
			    origin.label, source);
	plan_add(context->plan, kind, dest, found.real, origin)->mode = found.type;
	return (int)found.type;
}

char *grant_find_program(const struct grant_context *context, const char *name, const char *package,
			 struct error *err)
{
	AUTO_FREE char *path = process_find(name);
	AUTO(resolved) found = { 0 };
	if (!path || *path != '/' || resolve(path, &found) < 0)
		error_set(err, "%s is not installed; install the package %s", name, package);
	else if (facts_writable_root(context->facts, found.real) || facts_planted_link(context->facts, &found))
		error_set(err, "%s lies where a sandbox could have written it; take its directory off PATH", path);
	else
		return take_ptr(&path);
	return NULL;
}
