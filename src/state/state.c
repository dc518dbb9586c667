#include "state/state.h"

#include <errno.h>
#include <md5.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "config/embedded.h"

/* A directory that others can enter, and that holds files but not the two that every first run writes. */
static bool is_in_other_use(const struct state *state, mode_t mode)
{
	return (mode & 077) && !streq(path_name(state->user->state), ".agent_sandboxes") &&
	       !file_exists(state->dir, "config") && !file_exists(state->dir, "sandbox_profile") &&
	       dir_is_empty(state->dir) == 0;
}

static int check_private(const struct state *state, bool repair, struct error *err)
{
	const struct user *user = state->user;
	struct stat status;
	if (fstat(state->dir, &status) < 0)
		return fail_errno(err, "cannot examine %s", user->state);
	if (path_within(user->real_home, user->real_state) || (status.st_mode & S_ISVTX) ||
	    is_in_other_use(state, status.st_mode))
		return fail(err,
			    "%s holds more than agentwrap's state; set AGENTWRAP_HOME to a directory of its own",
			    user->state);
	if (status.st_uid != user->uid)
		return fail(err, "%s belongs to another user; run as that user, or set AGENTWRAP_HOME",
			    user->state);
	if (repair && (status.st_mode & 077) && fchmod(state->dir, 0700) < 0)
		return fail_errno(err, "cannot make %s private", user->state);
	return 0;
}

int state_open(struct state *state, const struct user *user, bool create, struct error *err)
{
	state->user = user;
	if (create && dir_make_path(user->state) < 0) {
		error_set_errno(err, "cannot create %s", user->state);
		return fail_advice(err, "make room there, or set AGENTWRAP_HOME to a directory that you can write");
	}
	if (replace_fd(&state->dir, open(user->state, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return errno == ENOENT && !create ? 0 : fail_errno(err, "cannot open %s", user->state);
	if (check_private(state, create, err) < 0)
		return -1;
	if (create && (file_create(state->dir, "config", shipped_config) < 0 ||
		       file_create(state->dir, "sandbox_profile", "") < 0))
		return fail_errno(err, "cannot write the config in %s", user->state);
	return 0;
}

void state_free(struct state *state)
{
	close_fd(&state->dir);
}

char *state_with_name(const struct state *state, const char *stem)
{
	return streq(state->name, DEFAULT_NAME) ? xstrdup(stem) : xasprintf("%s@%s", stem, state->name);
}

void state_write_projects(const struct state *state, const char *kind, const struct strv *projects)
{
	AUTO_FREE char *record = state_with_name(state, kind);
	AUTO(buf) fresh = { 0 };
	AUTO(buf) old = { 0 };
	strv_pack(projects, '\0', &fresh);
	if (file_read(state->dir, record, SMALL_FILE_LIMIT, &old) == 0 && old.len == fresh.len &&
	    memcmp(buf_text(&old), buf_text(&fresh), old.len) == 0)
		return;
	if (file_replace(state->dir, record, fresh.data, fresh.len, false) < 0)
		file_remove(state->dir, record);
}

void state_read_projects(const struct state *state, const char *kind, struct strv *projects)
{
	AUTO_FREE char *record = state_with_name(state, kind);
	file_read_list(state->dir, record, projects);
}

void state_forget_review(const struct state *state, const char *project)
{
	AUTO_FREE char *record = state_with_name(state, RECORD_LAST_REVIEW);
	AUTO(strv) projects = { 0 };
	state_read_projects(state, RECORD_LAST_REVIEW, &projects);
	if (strv_has(&projects, project))
		file_remove(state->dir, record);
}

void state_drop_project(const struct state *state, const char *project)
{
	for (const char *const *kind = ARGV(RECORD_LAST_RUN, RECORD_LAST_REVIEW); *kind; kind++) {
		AUTO_FREE char *record = state_with_name(state, *kind);
		AUTO(strv) projects = { 0 };
		state_read_projects(state, *kind, &projects);
		if (projects.len == 1 && streq(projects.items[0], project))
			file_remove(state->dir, record);
	}
}

char *state_hash(const char *const *paths)
{
	AUTO(strv) sorted = { 0 };
	AUTO(buf) text = { 0 };
	strv_add_all(&sorted, paths);
	strv_sort(&sorted);
	strv_pack(&sorted, '\n', &text);
	return MD5Data((const uint8_t *)buf_text(&text), text.len, xcalloc(MD5_DIGEST_STRING_LENGTH, 1));
}
