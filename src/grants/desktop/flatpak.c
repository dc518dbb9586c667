#include <sys/stat.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "grants/desktop/dbus.h"
#include "grants/desktop/session.h"
#include "grants/grant.h"

static bool is_directory(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int show_directories(struct grant_context *context, const char *runtime, struct buf *shown,
			    struct error *err)
{
	static const char *const names[] = { ".flatpak", ".flatpak-cache", ".flatpak-helper", "doc" };
	struct origin origin = context->grants->flatpak.origin;
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		AUTO_FREE char *source = path_join(runtime, names[i]);
		if (!is_directory(source))
			continue;
		AUTO_FREE char *place = session_sandbox_path(context, names[i], origin);
		if (grant_show(context, STEP_RW, source, place, origin, err) < 0)
			return -1;
		buf_printf(shown, " %s", names[i]);
	}
	return 0;
}

int grant_flatpak(struct grant_context *context, struct error *err)
{
	struct origin origin = context->grants->flatpak.origin;
	if (!context->grants->flatpak.value)
		return 0;
	AUTO_FREE char *bus = session_host_path("bus", err);
	if (!bus)
		return session_unavailable(context, origin, err);

	AUTO_FREE char *runtime = path_parent(bus);
	AUTO(buf) shown = { 0 };
	if (show_directories(context, runtime, &shown, err) < 0)
		return -1;
	if (session_has_socket(bus) && !bus_is_planned(context->plan)) {
		AUTO_FREE char *place = bus_sandbox_path(context, origin);
		if (session_show_socket(context, bus, place, origin, err) < 0)
			return -1;
		buf_puts(&shown, " bus");
	}
	if (!shown.len && !bus_is_planned(context->plan)) {
		error_set(err, "%s has nothing of flatpak's; start a flatpak application first", runtime);
		return session_unavailable(context, origin, err);
	}
	plan_note_grant(context->plan, "flatpak", origin, "of %s:%s", runtime, shown.len ? shown.data : " nothing");
	return 0;
}
