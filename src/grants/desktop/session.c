#include "grants/desktop/session.h"

#include <sys/stat.h>
#include <sys/un.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "plan/environment.h"

char *session_host_path(const char *name, struct error *err)
{
	const char *dir = getenv("XDG_RUNTIME_DIR");
	if (dir && *dir == '/')
		return path_join(dir, name);
	error_set(err, "XDG_RUNTIME_DIR names no directory; start agentwrap in your desktop session");
	return NULL;
}

char *session_sandbox_path(struct grant_context *context, const char *name, struct origin origin)
{
	AUTO_FREE char *dir = xasprintf("/run/user/%u", context->facts->user->uid);
	if (!plan_has_place(context->plan, dir)) {
		plan_add(context->plan, STEP_TMPFS, dir, NULL, origin)->mode = 0700;
		plan_set_variable(context->plan, "XDG_RUNTIME_DIR", dir, origin.label);
	}
	return path_join(dir, name);
}

bool session_has_socket(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISSOCK(status.st_mode);
}

enum { TABLE_LIMIT = 64 << 20 };

bool abstract_is_bound(const char *name)
{
	AUTO(buf) table = { 0 };
	AUTO_FREE char *line_end = xasprintf(" %s\n", name);
	return strlen(name) <= sizeof((struct sockaddr_un){ 0 }.sun_path) &&
	       file_read(AT_FDCWD, "/proc/net/unix", TABLE_LIMIT, &table) == 0 &&
	       strstr(buf_text(&table), line_end);
}

static int relay_abstract(struct plan *plan, const char *name, const char *dest, struct origin origin)
{
	struct helper helper = { "the relay", origin, .program = "agentwrap-relay" };
	serialize_text(&helper.settings, &name);
	vec_push(&helper.listeners, (struct listener){ AF_UNIX, xstrdup(dest) });
	vec_push(&plan->helpers, helper);
	return 0;
}

int session_show_socket(struct grant_context *context, const char *source, const char *dest, struct origin origin,
			struct error *err)
{
	if (*source == '@')
		return relay_abstract(context->plan, source + 1, dest, origin);
	int type = grant_show(context, STEP_RO, source, dest, origin, err);
	if (type >= 0 && type != S_IFSOCK)
		return fail(err, "%s: %s is no longer a socket; try again", origin.label, source);
	return type < 0 ? -1 : 0;
}

int session_unavailable(struct grant_context *context, struct origin origin, struct error *err)
{
	error_prefix(err, "%s", origin.label);
	if (origin.rank == RANK_COMMAND_LINE)
		return -1;
	report_warning(context->report, "%s", err->text);
	error_free(err);
	return 0;
}
