#include "cmd/project/export_kept.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/words.h"
#include "cmd/project/open.h"
#include "cmd/project/paths.h"
#include "cmd/ui/json.h"
#include "plan/host/resolve.h"
#include "state/kept.h"
#include "state/reviews.h"
#include "state/sandbox_list.h"
#include "sync/files/copy.h"
#include "sync/git/create_as_owner.h"
#include "sync/held/kept_work.h"
#include "sync/kept/freeze.h"
#include "sync/kept/worktree_records.h"
#include "sync/review.h"

/* Whether path is a top entry, or something in one. */
static bool keeps(int sandbox, const char *path)
{
	AUTO(strv) entries = { 0 };
	if (kept_type(sandbox, path))
		kept_list(sandbox, &entries);
	return path_within_any(path, &entries);
}

/* Adds the projects whose sandbox of the chosen name keeps path, and the names of any other that does. */
static void find_owners(const struct context *context, const char *path, struct strv *projects, struct strv *names)
{
	AUTO(sandbox_list) sandboxes = { 0 };
	AUTO_FREE char *real = realpath(path, NULL);
	if (real)
		sandbox_list_load(&sandboxes, &context->state, real);
	if (sandboxes.len)
		return; /* It is a project itself. */
	sandbox_list_load(&sandboxes, &context->state, NULL);
	vec_each(entry, &sandboxes) {
		AUTO(sandbox) sandbox = SANDBOX_INIT;
		AUTO(error) unreadable = { 0 };
		sandbox_find_named(&sandbox, &context->state, entry->project, entry->name, &unreadable);
		if (!keeps(sandbox.dir, path))
			continue;
		if (streq(entry->name, context->state.name))
			strv_add(projects, entry->project);
		else
			strv_add(names, entry->name);
	}
}

/* Leaves one of owners: that which is named, or else that which holds the working directory, or else the only one.
 */
static int choose_owner(const struct context *context, const char *path, const struct strv *named,
			struct strv *owners, struct error *err)
{
	bool cwd_is_in_one = false;
	vec_each(project, owners)
		cwd_is_in_one |= path_within(context->user->cwd, *project);
	AUTO_FREE char *all = words_quote(owners);
	for (size_t i = owners->len; i > 0; i--)
		if (named->len ? !strv_has(named, owners->items[i - 1])
			       : cwd_is_in_one && !path_within(context->user->cwd, owners->items[i - 1]))
			strv_remove(owners, i - 1);
	return owners->len == 1
		       ? 0
		       : fail_usage(err,
				    "it is not clear whose %s is meant; name one of the projects that keep one: %s",
				    path, all);
}

struct export
{
	struct context *context;
	const struct project *project;
	const char *path;
	struct exported_worktrees trees;
	VEC(ino_t) tops;      /* of those trees, in the sandbox */
	struct strv left_out; /* as held_kept_work_list() gives it */
	struct frozen frozen; /* during a run */
};

static void export_free(struct export *self)
{
	exported_worktrees_free(&self->trees);
	free(self->tops.items);
	strv_free(&self->left_out);
	frozen_free(&self->frozen);
}

static bool is_left_out(void *data, int dir, const char *name, int depth)
{
	const struct export *self = data;
	struct stat status;
	bool may_stay = depth && self->left_out.len && file_status(dir, name, &status) == 0;
	AUTO_FREE char *inode = may_stay ? xasprintf("%ju", (uintmax_t)status.st_ino) : NULL;
	if (inode && strv_has_sorted(&self->left_out, inode))
		return true;
	if (!depth || !streq(name, ".git"))
		return false;
	if (fstat(dir, &status) < 0)
		return true;
	vec_each(top, &self->tops)
		if (*top == status.st_ino)
			return true;
	return false;
}

static int fail_copy(const char *path, struct error *err)
{
	error_set_errno(err, "cannot copy out %s", path);
	if (err->code == ENAMETOOLONG)
		return fail_advice(err, "it is nested more than %d deep, so name a path inside it",
				   TREE_DEPTH_LIMIT);
	return -1;
}

static int copy_files(struct export *self, int from, int draft)
{
	struct context *context = self->context;
	struct stat status;
	vec_each(tree, &self->trees) {
		AUTO_FD int top = kept_open(self->project->files.sandbox.dir, tree->top);
		if (top < 0 || fstat(top, &status) < 0)
			return -1;
		vec_push(&self->tops, status.st_ino);
	}
	struct copy_options options = { &context->owner, context->report, .leaves_sandbox = true,
					.omits = is_left_out, .data = self };
	progress_begin(context->report, "copying");
	int result = copy_tree(&options, from, draft, path_name(self->path));
	int failure = errno;
	progress_end(context->report);
	errno = failure;
	return result;
}

/* Under root the copy goes to the owner of the directory that gets it, or else of the project. */
static int open_draft(const struct project *project, int parent, char *draft_path)
{
	struct stat owner;
	AUTO_FD int draft = parent < 0 || !mkdtemp(draft_path) ? -1 : dir_open(parent, path_name(draft_path));
	if (draft >= 0 && geteuid() == 0 && stat(project->files.sandbox.project, &owner) == 0 && owner.st_uid)
		(void)!fchown(draft, owner.st_uid, owner.st_gid);
	return draft < 0 || owner_inherit(parent, path_name(draft_path)) < 0 ? -1 : take_fd(&draft);
}

static int fill_draft(struct export *self, int from, int draft, const char *draft_path, struct error *err)
{
	AUTO_FREE char *parent = path_parent(self->path);
	if (copy_files(self, from, draft) < 0)
		return fail_copy(self->path, err);
	vec_each(tree, &self->trees) {
		if (!path_within(tree->top, self->path))
			continue;
		AUTO_FREE char *top_path = path_join(draft_path, path_below(tree->top, parent));
		AUTO_FD int top = dir_walk(draft, path_below(tree->top, parent), false);
		if (top < 0 ? fail_copy(self->path, err) : export_worktree_register(tree, top, top_path, err))
			return -1;
	}
	return 0;
}

/* The copy gets its name in one step, once it is whole and on disk, and only if that name is still free. */
static int copy(struct export *self, struct error *err)
{
	const char *name = path_name(self->path);
	AUTO_FREE char *parent_path = path_parent(self->path);
	AUTO_FREE char *draft_path = path_join(parent_path, ".agentwrap-copy-XXXXXX");
	AUTO_FD int from = kept_open(self->project->files.sandbox.dir, parent_path);
	if (from < 0)
		return fail_copy(self->path, err);
	AUTO_FD int root = dir_open(AT_FDCWD, "/");
	AUTO_FD int parent = create_as_owner_directory(root, parent_path + 1);
	AUTO_FD int draft = open_draft(self->project, parent, draft_path);
	if (draft < 0)
		return fail_copy(self->path, err);
	int result = fill_draft(self, from, draft, draft_path, err);
	if (result == 0 && (syncfs(draft) < 0 || rename_to_vacant(draft, name, parent, name) < 0))
		result = fail_copy(self->path, err);
	if (result < 0)
		export_worktree_roll_back(&self->trees);
	tree_remove(parent, path_name(draft_path));
	return result;
}

static void explain_refusal(const struct context *context, const struct sandbox *sandbox, const char *path)
{
	struct stat status;
	bool has_parts =
		S_ISDIR(kept_type(sandbox->dir, path)) && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
	report_warning(context->report, "%s was not copied, since the host has one; move that away%s", path,
		       has_parts ? ", or name a path inside it that only the sandbox has" : "");
}

/* Returns 1 if anything in the entry is held, having said so. */
static int check_held(struct export *self, struct error *err)
{
	const struct context *context = self->context;
	const char *path = self->path;
	const struct sandbox *sandbox = &self->project->files.sandbox;
	bool is_risky = context->policy->sync_risky;
	AUTO(strv) held = { 0 };
	if (is_risky && !reviews_have(sandbox, REVIEW_LATEST))
		return 0;
	int64_t reviewed = is_risky ? reviews_latest_time(sandbox) : 0;
	if (reviewed && sandbox->original && !changed_since(self->frozen.changed, reviewed))
		return 0;
	if (held_kept_work_list(self->project, path, &self->trees, sandbox->original ? 0 : reviewed, &held,
				&self->left_out) < 0)
		return fail_copy(path, err);
	vec_each(line, &held)
		report_warning(context->report, "held: %s", *line);
	if (held.len && is_risky)
		report_warning(
			context->report,
			"%s was not copied, since that is newer than the last review; read it in a run, and repeat --check-diff",
			path);
	else if (held.len)
		report_warning(context->report,
			       "%s was not copied; read what is held in a run, then add --sync-risky", path);
	return held.len > 0;
}

/* Returns 1 if a run is writing to the entry, having said so. */
static int freeze(struct export *self, struct error *err)
{
	const struct workspace *workspace = &self->project->files.workspace;
	const struct frozen *frozen = &self->frozen;
	if (!workspace->sandbox->original)
		return 0;
	if (kept_freeze(workspace, self->path, &self->frozen) < 0)
		return fail_copy(self->path, err);
	if (!frozen->is_whole)
		report_warning(
			workspace->report,
			"%s was not copied, since the sandbox is writing to %s; try again, or name a path inside it",
			self->path, frozen->open_file ? frozen->open_file : "it");
	return !frozen->is_whole;
}

/* Returns 1 if it is copied, and 0 if it is refused. */
static int copy_from(struct context *context, struct project *project, const char *path, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	bool dry_run = context->policy->dry_run;
	if (path_within(path, context->user->real_state))
		return fail(err, "%s would be in agentwrap's state directory; rename it in a run", path);
	owner_override_modes(&context->owner);
	if (!keeps(sandbox_original(sandbox)->dir, path))
		return fail(err, "%s no longer keeps %s; --check-diff shows what it does", sandbox->label, path);
	if (review_project(project, err) < 0)
		return -1;

	if (file_exists(AT_FDCWD, path)) {
		explain_refusal(context, sandbox_original(sandbox), path);
		return 0;
	}
	AUTO(export) self = { context, project, path };
	export_worktree_list(project, path, &self.trees);
	int refused = freeze(&self, err);
	if (refused || (refused = check_held(&self, err)))
		return refused < 0 ? -1 : 0;
	if (export_worktree_objects(project, &self.trees, path, err) < 0 || (!dry_run && copy(&self, err) < 0))
		return -1;
	worktree_records_unlock(project);
	report_note(context->report, "%s %s out of the sandbox of %s, which keeps its own",
		    dry_run ? "would copy" : "copied", path, sandbox->label);
	return 1;
}

static int copy_one(struct context *context, const char *path, struct strv owner, json_t *results,
		    struct error *err)
{
	const struct policy *asked = context->policy;
	struct policy policy = *asked;
	AUTO(projects) projects = { 0 };
	policy.projects = owner;
	context->policy = &policy;
	int copied = projects_open_normalized(context, &projects, err) < 0
			     ? -1
			     : copy_from(context, projects.items, path, err);
	bool has_failed = projects_close(context, &projects, 0) == EXIT_OWN_FAILURE;
	context->policy = asked;
	if (copied >= 0 && has_failed)
		return fail(err, "%s was %scopied; the next action finishes the rest", path, copied ? "" : "not ");
	if (copied < 0)
		return -1;
	json_t *result = json_sandbox_result(&projects.items->files.sandbox, "copied", copied);
	json_set_path(result, "entry", path);
	json_array_append_new(results, result);
	return copied;
}

/* Adds each word to one of the lists, as a real path. */
static int sort_words(const struct context *context, struct strv *entries, struct strv *projects, struct error *err)
{
	vec_each(typed, &context->policy->projects) {
		AUTO(strv) owners = { 0 };
		AUTO(strv) names = { 0 };
		AUTO_FREE char *path = paths_resolve(context, *typed);
		find_owners(context, path, &owners, &names);
		if (!owners.len && names.len)
			return fail_usage(err, "%s is kept in a sandbox of another name; add --name %s", path,
					  names.items[0]);
		if (owners.len)
			strv_add(entries, path);
		else
			strv_take(projects, resolve_loosely(path));
	}
	for (size_t i = 0; entries->len && i < projects->len; i++)
		if (!file_exists(AT_FDCWD, projects->items[i]))
			return fail_usage(err, "%s is neither a project nor kept beside one; check the path",
					  projects->items[i]);
	return 0;
}

int export_kept(struct context *context, int *code, struct error *err)
{
	AUTO(strv) entries = { 0 };
	AUTO(strv) named = { 0 };
	json_auto_t *results = json_array();
	if (state_open(&context->state, context->user, false, err) < 0 ||
	    sort_words(context, &entries, &named, err) < 0)
		return -1;
	vec_each(path, &entries) {
		AUTO(strv) owners = { 0 };
		AUTO(strv) names = { 0 };
		find_owners(context, *path, &owners, &names);
		int copied = choose_owner(context, *path, &named, &owners, err) < 0
				     ? -1
				     : copy_one(context, *path, owners, results, err);
		if (copied < 0)
			return -1;
		if (!copied)
			*code = EXIT_NOT_ALL_DONE;
	}
	if (entries.len && context->policy->json)
		json_print(&context->view, json_pack("{sO}", "projects", results));
	return entries.len > 0;
}
