#include "state/session.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/vec.h"

#define MEMBERS "sandboxes"

char *session_path(const struct state *state, const struct strv *projects, const struct sandbox *first)
{
	if (projects->len == 1)
		return xstrdup(first->path);
	AUTO_FREE char *hash = state_hash((const char *const *)projects->items);
	AUTO_FREE char *stem = xasprintf("%s/session_%.6s", state->user->real_state, hash);
	return state_with_name(state, stem);
}

char *session_history_path(const char *session)
{
	return path_join(session, "bash_history");
}

char *session_overlay_path(const char *session, const char *source, const char *dest, enum engine engine)
{
	AUTO_FREE char *mount = xasprintf("%s\n%s", source, dest);
	AUTO_FREE char *hash = state_hash(ARGV(mount));
	return xasprintf("%s/overlays/%.64s_%.16s.%s", session, path_name(source), hash, engine_names[engine]);
}

int session_prepare(const char *session, struct error *err)
{
	AUTO_FREE char *logs = path_join(session, "logs");
	AUTO_FREE char *history = session_history_path(session);
	/* The sandbox owns the history, and may have changed its mode. */
	if (dir_make_path(logs) < 0 ||
	    (chmod(history, 0600) < 0 && mknod(history, S_IFREG | 0600, 0) < 0 && errno != EEXIST))
		return fail_errno(err, "cannot set up %s", session);
	return 0;
}

void session_write_members(const char *session, const struct strv *sandboxes)
{
	AUTO(strv) names = { 0 };
	vec_each(path, sandboxes)
		strv_add(&names, path_name(*path));
	AUTO_FD int dir = sandboxes->len > 1 ? dir_open(AT_FDCWD, session) : -1;
	AUTO(strv) recorded = { 0 };
	if (dir < 0)
		return;
	file_read_list(dir, MEMBERS, &recorded);
	size_t count = recorded.len;
	strv_merge(&recorded, &names);
	if (count != names.len || recorded.len != count)
		file_replace_list(dir, MEMBERS, &names, false);
}

static void read_members(int dir, const char *session, struct strv *members)
{
	AUTO_FREE char *record = path_join(session, MEMBERS);
	file_read_list(dir, record, members);
}

bool session_is_abandoned(const char *session)
{
	AUTO(strv) names = { 0 };
	read_members(AT_FDCWD, session, &names);
	vec_each(name, &names) {
		AUTO_FREE char *sandbox = xasprintf("%s/../%s", session, *name);
		if (file_exists(AT_FDCWD, sandbox))
			return false;
	}
	return names.len;
}

void sessions_with_member(const struct state *state, const char *member, struct strv *names)
{
	AUTO(strv) all = { 0 };
	dir_list(state->dir, &all);
	vec_each(name, &all) {
		AUTO(strv) members = { 0 };
		if (text_after(*name, "session_"))
			read_members(state->dir, *name, &members);
		if (strv_has(&members, member))
			strv_add(names, *name);
	}
}

/* It keeps its name if one of its sandboxes is gone, or the new name is taken. */
static int rename_member(const struct state *state, const char *session, const char *from, const char *to)
{
	AUTO_FD int dir = dir_open(state->dir, session);
	AUTO(strv) members = { 0 };
	AUTO(strv) projects = { 0 };
	read_members(state->dir, session, &members);
	vec_each(member, &members) {
		AUTO_FD int sandbox = dir_open(state->dir, *member);
		char *project = sandbox < 0 ? NULL : sandbox_recorded_project(sandbox);
		if (project)
			strv_take(&projects, project);
		if (streq(*member, from))
			replace_text(member, xstrdup(to));
	}
	if (projects.len > 1 && projects.len == members.len) {
		AUTO_FREE char *path = session_path(state, &projects, NULL);
		rename_to_vacant(state->dir, session, state->dir, path_name(path));
	}
	return file_replace_list(dir, MEMBERS, &members, true);
}

int sessions_rename_member(const struct state *state, const char *from, const char *to)
{
	AUTO(strv) sessions = { 0 };
	sessions_with_member(state, from, &sessions);
	vec_each(session, &sessions)
		if (rename_member(state, *session, from, to) < 0)
			return -1;
	return 0;
}

int session_open_log(const char *session, const char *kind, char **name, struct error *err)
{
	enum { FLAGS = O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC };
	struct timespec now;
	struct tm local;
	char stamp[sizeof("YYYYYYmmdd_HHMMSS")];
	clock_gettime(CLOCK_REALTIME, &now);
	if (!localtime_r(&now.tv_sec, &local) || !strftime(stamp, sizeof(stamp), "%Y%m%d_%H%M%S", &local))
		return fail(err, "the clock is out of range; set it, or use --no-log");

	AUTO_FREE char *path = xasprintf("%s/logs/%s_%s.log", session, kind, stamp);
	int log = open(path, FLAGS, 0600);
	if (log < 0 && errno == EEXIST) {
		replace_text(&path, xasprintf("%s/logs/%s_%s_%09ld.log", session, kind, stamp, now.tv_nsec));
		log = open(path, FLAGS, 0600);
	}
	if (log < 0)
		return fail_errno(err, "cannot create %s", path);
	if (name)
		*name = take_ptr(&path);
	return log;
}
