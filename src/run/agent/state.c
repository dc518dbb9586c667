#include "run/agent/state.h"

#include <stdio.h>

#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "plan/environment.h"
#include "state/state.h"

char *state_store_path(const char *session, const struct host_state *state)
{
	AUTO_FREE char *hash = state_hash(ARGV(state->real));
	return xasprintf("%s/agents/%s_%.8s", session, state->agent->name, hash);
}

char *state_base_name(const char *entry)
{
	return xasprintf("%s.base", entry);
}

/* As if built in, so that a mount of something above it does not take its place. */
static struct origin as_built_in(struct origin origin)
{
	return (struct origin){ RANK_BUILT_IN, origin.label };
}

/* Transcripts need their directory on the host from the start. */
static int plan_overlay(struct grant_context *context, const struct state_entry *entry, const char *dest,
			struct error *err)
{
	struct plan *plan = context->plan;
	int type = grant_show(context, STEP_OVERLAY, entry->source, dest, as_built_in(entry->origin), err);
	if (type < 0 || (!type && entry->kind != ENTRY_TRANSCRIPTS))
		return type;
	if (type && type != S_IFDIR)
		return fail(err, "%s: %s is not a directory; move it away", entry->origin.label, entry->source);
	if (!type) {
		AUTO_FREE char *source = resolve_loosely(entry->source);
		plan_add(plan, STEP_OVERLAY, dest, source, as_built_in(entry->origin))->mode = S_IFDIR;
		vec_last(&plan->steps)->create = true;
	}
	vec_last(&plan->steps)->tries_kernel = true;
	return 0;
}

static int plan_entry(struct grant_context *context, const struct host_state *state,
		      const struct state_entry *entry, struct error *err)
{
	AUTO_FREE char *dest = path_join(state->real, entry->name);
	if (facts_withholds(context->facts, entry->source))
		return 0;
	if (entry->kind == ENTRY_TRANSCRIPTS || entry->kind == ENTRY_OVERLAY)
		return plan_overlay(context, entry, dest, err);
	if (entry->kind == ENTRY_RO)
		return grant_show(context, STEP_RO, entry->source, dest, as_built_in(entry->origin), err);
	plan_note_grant(context->plan, entry->kind == ENTRY_LOGIN ? "login" : "copy", entry->origin, "%s",
			entry->source);
	return 0;
}

/* Whatever else is cleared, the agent has to look for its state where it is. */
static void plan_variables(struct plan *plan, const struct state_rule *rule)
{
	vec_each(name, &rule->moved_by) {
		const char *value = getenv(*name);
		if (value && *value)
			plan_set_variable(plan, *name, value, rule->origin.label);
	}
	if (rule->variable)
		plan_set_variable(plan, rule->variable, rule->path, rule->origin.label);
}

int agent_state_plan(struct grant_context *context, const char *session, struct error *err)
{
	vec_each(state, &context->facts->states) {
		AUTO_FREE char *store = state_store_path(session, state);
		AUTO_FREE char *files = path_join(store, "files");
		plan_add(context->plan, STEP_RW, state->real, files, as_built_in(state->rule->origin))->mode =
			S_IFDIR;
		plan_variables(context->plan, state->rule);
		vec_each(entry, &state->rule->entries)
			if (plan_entry(context, state, entry, err) < 0)
				return -1;
	}
	return 0;
}

/* Whatever the sandbox left under the name gives way, unless it is of the type already. */
static int make_entry(int dir, const char *name, mode_t type)
{
	struct stat status;
	if (file_status(dir, name, &status) < 0)
		return -1;
	if ((status.st_mode & S_IFMT) == type)
		return type == S_IFDIR && (~status.st_mode & S_IRWXU) ? fchmodat(dir, name, 0700, 0) : 0;
	if (tree_remove(dir, name) < 0)
		return -1;
	return type == S_IFDIR ? mkdirat(dir, name, 0700) : mknodat(dir, name, S_IFREG | 0600, 0);
}

static int make_mount_point(int files, const char *path, const struct step *step)
{
	AUTO_FREE char *copy = xstrdup(path);
	AUTO_FD int dir = dup_fd(files);
	char *rest = copy;
	const char *name = strsep(&rest, "/");
	for (; rest; name = strsep(&rest, "/"))
		if (make_entry(dir, name, S_IFDIR) < 0 || replace_fd(&dir, dir_open(dir, name)) < 0)
			return -1;
	if (step->kind == STEP_SYMLINK)
		return tree_remove(dir, name) < 0 ? -1 : symlinkat(step->source, dir, name);
	bool is_file = step->kind == STEP_FILE || (step_shows_host(step) && step->mode != S_IFDIR);
	return make_entry(dir, name, is_file ? S_IFREG : S_IFDIR);
}

static int make_mount_points(int files, const char *place, const struct plan *plan)
{
	vec_each(step, &plan->steps)
		if (step->kind != STEP_MASK && path_inside(step->dest, place) &&
		    streq(plan_parent(plan, step->dest)->dest, place) &&
		    make_mount_point(files, path_below(step->dest, place), step) < 0)
			return -1;
	return 0;
}

/* What came from the host goes when the host no longer gives it. What the sandbox made of its own stays. */
static int remove_host_copy(int store, int files, const struct state_entry *entry)
{
	AUTO_FREE char *base = state_base_name(entry->name);
	if (!file_exists(store, base))
		return 0;
	return tree_remove(files, entry->name) < 0 ? -1 : file_remove(store, base);
}

/* The draft lies outside files/, where the sandbox could have planted its name. */
static int copy_in(int store, int files, const struct state_entry *entry)
{
	struct stat outside;
	struct stat inside;
	if (stat(entry->source, &outside) < 0 || !S_ISREG(outside.st_mode))
		return remove_host_copy(store, files, entry);
	if (file_status(files, entry->name, &inside) < 0)
		return -1;
	if (S_ISREG(inside.st_mode) && clock_is_later(inside.st_ctim, outside.st_ctim))
		return 0;

	AUTO_FD int from = open(entry->source, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	AUTO_FD int to = openat(store, "draft", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	AUTO_FREE char *base = state_base_name(entry->name);
	if (from < 0 || to < 0 || file_copy_data(from, to) < 0 || make_entry(store, base, S_IFREG) < 0 ||
	    tree_remove(files, entry->name) < 0)
		return -1;
	return renameat(store, "draft", files, entry->name);
}

static int prepare(const struct facts *facts, const struct host_state *state, const struct plan *plan,
		   const char *path, struct error *err)
{
	if (dir_make_path(state->real) < 0)
		return fail_errno(err, "cannot create %s", state->real);
	AUTO_FD int store = dir_make_path(path) < 0 ? -1 : dir_open(AT_FDCWD, path);
	AUTO_FD int files = store < 0 || make_entry(store, "files", S_IFDIR) < 0 ? -1 : dir_open(store, "files");
	if (files < 0 || make_mount_points(files, state->real, plan) < 0)
		return fail_errno(err, "cannot set up %s", path);
	vec_each(entry, &state->rule->entries) {
		int result = facts_withholds(facts, entry->source) ? remove_host_copy(store, files, entry)
			     : entry->kind == ENTRY_COPY           ? copy_in(store, files, entry)
								   : 0;
		if (result < 0)
			return fail_errno(err, "%s: cannot copy %s into the sandbox", entry->origin.label,
					  entry->source);
	}
	return 0;
}

int agent_state_prepare(const struct facts *facts, const struct plan *plan, const char *session, struct error *err)
{
	vec_each(state, &facts->states) {
		AUTO_FREE char *path = state_store_path(session, state);
		if (prepare(facts, state, plan, path, err) < 0)
			return -1;
	}
	return 0;
}
