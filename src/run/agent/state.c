#include "run/agent/state.h"

#include <stdio.h>

#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/words.h"
#include "plan/environment.h"
#include "plan/host/agent_dirs.h"
#include "run/agent/memory.h"
#include "run/agent/transcript_selection.h"
#include "run/agent/transcripts.h"
#include "state/state.h"

#define BASE ".base"

char *state_store_path(const char *session, const struct host_state *state)
{
	AUTO_FREE char *hash = state_hash(ARGV(state->real));
	return xasprintf("%s/" STATE_STORES "/%s_%.8s", session, state->agent->name, hash);
}

char *state_base_name(const char *entry)
{
	return xasprintf("%s" BASE, entry);
}

/* As if built in, so that a mount of something above it does not take its place. */
static struct origin as_built_in(struct origin origin)
{
	return (struct origin){ RANK_BUILT_IN, origin.label };
}

static int plan_overlay(struct grant_context *context, const char *source, const char *dest, struct origin origin,
			struct error *err)
{
	int type = grant_show(context, STEP_OVERLAY, source, dest, as_built_in(origin), err);
	if (type && type != S_IFDIR)
		return type < 0 ? -1 : fail(err, "%s: %s is not a directory; move it away", origin.label, source);
	if (type)
		vec_last(&context->plan->steps)->tries_kernel = true;
	return type;
}

/* They need their directory on the host from the start. */
static int plan_transcripts(struct grant_context *context, const struct host_state *state,
			    const struct transcript_dir *dir, const char *store, struct error *err)
{
	struct plan *plan = context->plan;
	AUTO_FREE char *dest = path_join(state->real, dir->name);
	AUTO_FREE char *spelled = path_join(dir->entry->source, path_below(dir->name, dir->entry->name));
	int type = plan_overlay(context, spelled, dest, dir->entry->origin, err);
	if (type < 0)
		return -1;
	struct step *step = type ? vec_last(&plan->steps)
				 : plan_add(plan, STEP_OVERLAY, dest, dir->source, as_built_in(dir->entry->origin));
	step->mode = S_IFDIR;
	step->tries_kernel = true;
	step->stands_for = dir->source;
	if (dir->is_mixed)
		replace_text(&step->source, transcript_selection_path(store, dir));
	return 0;
}

static void plan_memory(struct grant_context *context, const struct host_state *state,
			const struct memory_dir *memory)
{
	AUTO_FREE char *dest = path_join(state->real, memory->name);
	AUTO_FREE char *files = memory_path(context->facts, state, memory);
	plan_add(context->plan, STEP_RW, dest, files, as_built_in(state->rule->origin))->mode = S_IFDIR;
}

/* If the way to a script has made dest a link, as it is on the host, the entry belongs where that leads. */
static int plan_read_only(struct grant_context *context, const struct state_entry *entry, const char *dest,
			  struct error *err)
{
	AUTO_FREE char *real = NULL;
	vec_each(link, &context->facts->links)
		if (streq(link->path, dest))
			replace_text(&real, realpath(dest, NULL));
	if (real && facts_writable_root(context->facts, real))
		return 0;
	return grant_show(context, STEP_RO, entry->source, real ? real : dest, as_built_in(entry->origin), err);
}

static int plan_entry(struct grant_context *context, const struct host_state *state,
		      const struct state_entry *entry, struct error *err)
{
	AUTO_FREE char *dest = path_join(state->real, entry->name);
	if (facts_withholds(context->facts, entry->source))
		return 0;
	if (entry->kind == ENTRY_OVERLAY)
		return plan_overlay(context, entry->source, dest, entry->origin, err);
	if (entry->kind == ENTRY_RO)
		return plan_read_only(context, entry, dest, err);
	if (entry->kind == ENTRY_LOGIN || entry->kind == ENTRY_COPY)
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
		agent_dirs_gather(context->facts, state);
		vec_each(dir, &state->transcripts)
			if (plan_transcripts(context, state, dir, store, err) < 0)
				return -1;
		vec_each(memory, &state->memory)
			plan_memory(context, state, memory);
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
static int remove_host_copy(int store, int files, const char *name)
{
	AUTO_FREE char *base = state_base_name(name);
	return tree_remove(files, name) < 0 ? -1 : file_remove(store, base);
}

static bool is_given(const struct facts *facts, const struct host_state *state, const char *name)
{
	vec_each(copy, &state->copies)
		if (streq(copy->name, name))
			return !facts_withholds(facts, copy->source);
	vec_each(entry, &state->rule->entries)
		if (entry->kind == ENTRY_LOGIN && streq(entry->name, name))
			return !facts_withholds(facts, entry->source);
	return false;
}

static int remove_stale(const struct facts *facts, const struct host_state *state, int store, int files)
{
	AUTO(strv) names = { 0 };
	if (dir_list(store, &names) < 0)
		return -1;
	vec_each(name, &names) {
		if (!text_ends_with(*name, BASE))
			continue;
		*strrchr(*name, '.') = '\0';
		if (!is_given(facts, state, *name) && remove_host_copy(store, files, *name) < 0)
			return -1;
	}
	vec_each(entry, &state->rule->entries)
		if (entry->kind == ENTRY_DROP && tree_remove(files, entry->name) < 0)
			return -1;
	return 0;
}

/*
 * The base holds the projects that the copy was cut down to, or the variables that it lacks, so that a copy with
 * other contents is replaced. The draft lies outside files/, where the sandbox could have planted its name.
 */
static int copy_in(const struct facts *facts, int store, int files, const struct settings_copy *copy)
{
	struct stat inside;
	AUTO_FREE char *base = state_base_name(copy->name);
	AUTO_FREE char *scope = words_join(copy->entry->by_project.len ? facts->projects : &copy->withheld, "\n");
	AUTO_FREE char *last_scope = *scope || copy->entry->variables.len ? file_read_text(store, base) : NULL;
	if (file_status(files, copy->name, &inside) < 0)
		return -1;
	if (S_ISREG(inside.st_mode) && clock_is_later(inside.st_ctim, copy->changed) &&
	    (!last_scope || streq(scope, last_scope)))
		return 0;

	AUTO_FREE char *given = xasprintf("%s" STATE_GIVEN, copy->name);
	AUTO_FREE char *stamp = xasprintf("%s" STATE_STAMP, copy->name);
	if (copy->stamp && (file_replace(store, given, buf_text(&copy->text), copy->text.len, false) < 0 ||
			    file_replace(store, stamp, copy->stamp, strlen(copy->stamp), false) < 0))
		return -1;
	AUTO_FD int to = openat(store, "draft", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (to < 0 || write_all(to, buf_text(&copy->text), copy->text.len) < 0 ||
	    tree_remove(files, copy->name) < 0 || file_replace(store, base, scope, strlen(scope), false) < 0)
		return -1;
	return renameat(store, "draft", files, copy->name);
}

static int prepare(const struct facts *facts, const struct host_state *state, const struct plan *plan,
		   const char *session, struct error *err)
{
	AUTO_FREE char *path = state_store_path(session, state);
	if (dir_make_path(state->real) < 0)
		return fail_errno(err, "cannot create %s", state->real);
	AUTO_FD int store = dir_make_path(path) < 0 ? -1 : dir_open(AT_FDCWD, path);
	AUTO_FD int files = store < 0 || make_entry(store, "files", S_IFDIR) < 0 ? -1 : dir_open(store, "files");
	if (files < 0 || make_mount_points(files, state->real, plan) < 0 ||
	    remove_stale(facts, state, store, files) < 0)
		return fail_errno(err, "cannot set up %s", path);
	vec_each(copy, &state->copies)
		if (!facts_withholds(facts, copy->source) && copy_in(facts, store, files, copy) < 0)
			return fail_errno(err, "%s: cannot copy %s into the sandbox", copy->entry->origin.label,
					  copy->source);
	if (transcripts_prepare(state, session, err) < 0)
		return -1;
	vec_each(memory, &state->memory)
		if (memory_prepare(facts, state, memory) < 0)
			return fail_errno(err, "cannot set up the memory in %s/%s", state->real, memory->name);
	return 0;
}

int agent_state_prepare(const struct facts *facts, const struct plan *plan, const char *session,
			struct report *report, struct error *err)
{
	vec_each(state, &facts->states)
		if (prepare(facts, state, plan, session, err) < 0)
			return -1;
	transcripts_copy_out(facts, session, time(NULL) + 1, report); /* of a run that was killed */
	vec_each(state, &facts->states) {
		AUTO_FREE char *store = state_store_path(session, state);
		vec_each(dir, &state->transcripts)
			if (dir->is_mixed && transcript_selection_update(facts, store, dir) < 0)
				return fail_errno(err, "cannot pick this project's transcripts from %s",
						  dir->source);
	}
	return 0;
}
