#include "grants/desktop/session.h"
#include "grants/grant.h"
#include "plan/environment.h"

#define DEFAULT_NAME "wayland-0"

static char *find_compositor(struct error *err)
{
	const char *name = getenv("WAYLAND_DISPLAY");
	if (!name || !*name)
		name = DEFAULT_NAME;
	AUTO_FREE char *path = *name == '/' ? xstrdup(name) : session_host_path(name, err);
	if (!path || session_has_socket(path))
		return take_ptr(&path);
	error_set(err, "no compositor listens at %s; set WAYLAND_DISPLAY, or use --allow-x11", path);
	return NULL;
}

int grant_wayland(struct grant_context *context, struct error *err)
{
	struct origin origin = context->grants->wayland.origin;
	if (!context->grants->wayland.value)
		return 0;
	AUTO_FREE char *source = find_compositor(err);
	if (!source)
		return session_unavailable(context, origin, err);

	AUTO_FREE char *place = session_sandbox_path(context, DEFAULT_NAME, origin);
	plan_set_variable(context->plan, "WAYLAND_DISPLAY", DEFAULT_NAME, origin.label);
	plan_note_grant(context->plan, "wayland", origin, "%s", source);
	return session_show_socket(context, source, place, origin, err);
}
