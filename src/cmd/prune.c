/* --prune: clears what crashes, deleted projects and old runs have left. */
#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "cmd/project/find.h"
#include "cmd/project/moved.h"
#include "cmd/project/remove_served.h"
#include "cmd/project/sandbox_status.h"
#include "cmd/remove.h"
#include "cmd/ui/json.h"
#include "run/image/box.h"
#include "run/image/users.h"
#include "state/served_mark.h"
#include "state/session.h"
#include "sync/lifecycle.h"

enum { LOG_DAYS = 30, DAY = 86400 };

struct pruning {
	struct context *context;
	json_t *done;
	bool left_some;
};

static void pruning_free(struct pruning *pruning)
{
	json_decref(pruning->done);
}

static void record(struct pruning *pruning, const char *kind, const char *path)
{
	struct context *context = pruning->context;
	json_t *entry = json_pack("{ss}", "kind", kind);
	json_set_path(entry, "path", path);
	json_array_append_new(pruning->done, entry);
	if (context->policy->json)
		return;
	AUTO_FREE char *label = path_abbreviate(path, context->user->real_home);
	view_say(&context->view, TINT_PLAIN, "%-8s %s", kind, label);
	view_end_line(&context->view);
}

static void give_up(struct pruning *pruning, struct error *err)
{
	report_error(pruning->context->report, err);
	pruning->left_some = true;
}

static void erase(struct pruning *pruning, const char *kind, const char *path)
{
	AUTO(error) err = { 0 };
	if (pruning->context->policy->dry_run || tree_remove(AT_FDCWD, path) == 0) {
		record(pruning, kind, path);
		return;
	}
	error_set_errno(&err, "cannot delete %s", path);
	give_up(pruning, &err);
}

static void prune_logs(struct pruning *pruning, const char *session)
{
	AUTO_FREE char *logs = path_join(session, "logs");
	AUTO_FD int dir = dir_open(AT_FDCWD, logs);
	AUTO(strv) names = { 0 };
	if (dir < 0 || dir_list(dir, &names) < 0)
		return;
	vec_each(name, &names) {
		struct stat status;
		AUTO_FREE char *path = path_join(logs, *name);
		if (file_status(dir, *name, &status) == 0 && status.st_mtime < time(NULL) - (time_t)LOG_DAYS * DAY)
			erase(pruning, "log", path);
	}
}

static int recover(struct context *context, struct project *project, struct error *err)
{
	if (context->policy->dry_run)
		return 0;
	if (project_lock(project, false, err) < 0 ||
	    project_open(project, &context->owner, context->report, err) < 0)
		return -1;
	return lifecycle_normalize(project, err);
}

static int prune_sandbox(struct pruning *pruning, const struct sandbox_list_entry *entry, struct error *err)
{
	struct context *context = pruning->context;
	AUTO(projects) one = { 0 };
	enum condition condition = condition_find(context, entry, &one, err);
	const struct sandbox *sandbox = &one.items->files.sandbox;
	if (condition == CONDITION_UNREADABLE)
		return -1;
	if (condition == CONDITION_RUNNING || sandbox->dir < 0)
		return 0;
	if (condition == CONDITION_CRASHED) {
		if (recover(context, one.items, err) < 0)
			return -1;
		record(pruning, "crash", sandbox->path);
	}

	enum served_mark claim = served_mark_on(sandbox);
	/* But for the dry run, it would have followed its project by now. */
	AUTO_FREE char *moved_to = context->policy->dry_run ? moved_search(entry) : NULL;
	bool is_orphan = condition == CONDITION_ORPHANED && !moved_to;
	bool is_unwanted = claim != SERVED_MARK_HELD && (is_orphan || context->policy->all);
	int removed = claim == SERVED_MARK_ABANDONED ? remove_served(context, one.items, err)
		      : is_unwanted                  ? remove_unless_pending(context, one.items, false, err)
						     : 0;
	pruning->left_some |= is_unwanted && !removed;
	if (removed > 0)
		record(pruning, "sandbox", sandbox->path);
	else if (removed == 0)
		prune_logs(pruning, sandbox->path);
	return removed;
}

static void prune_the_rest(struct pruning *pruning)
{
	const struct state *state = &pruning->context->state;
	AUTO(strv) remains = { 0 };
	AUTO(strv) names = { 0 };
	sandbox_list_list_remains(state, &remains);
	if (state->dir >= 0)
		dir_list(state->dir, &names);
	vec_each(name, &names) {
		AUTO_FREE char *path = path_join(state->user->real_state, *name);
		AUTO_FREE char *merged = path_join(*name, "merged");
		bool is_session = text_after(*name, "session_") && !file_exists(state->dir, merged);
		bool is_abandoned = is_session && session_is_abandoned(path);
		bool is_spared = is_abandoned && !pruning->context->policy->force &&
				 remove_spares_sessions(pruning->context, path, path);
		pruning->left_some |= is_spared;
		if (strv_has(&remains, *name) || (is_abandoned && !is_spared))
			erase(pruning, "remains", path);
		else if (is_session)
			prune_logs(pruning, path);
	}
}

static void prune_from_cache(struct pruning *pruning, const struct cache *cache, const char *kind, const char *name)
{
	bool dry_run = pruning->context->policy->dry_run;
	AUTO_FREE char *path = path_join(cache->path, name);
	AUTO(error) err = { 0 };
	int removed = cache_remove(cache, name, dry_run);
	if (removed < 0 && errno != ENOENT) {
		error_set_errno(&err, "cannot delete %s", path);
		give_up(pruning, &err);
	}
	if (removed > 0)
		record(pruning, kind, path);
	if (removed > 0 && !dry_run)
		cache_forget_names(cache, name);
}

/* A sandbox or a box that cannot be read may refer to any image. */
static void prune_roots(struct pruning *pruning)
{
	const struct state *state = &pruning->context->state;
	AUTO(cache) cache = CACHE_INIT;
	AUTO(error) unreadable = { 0 };
	AUTO(strv) images = { 0 };
	AUTO(strv) work = { 0 };
	AUTO(strv) boxes = { 0 };
	AUTO(strv) remains = { 0 };
	AUTO(image_users) tenants = { 0 };
	boxes_list(state, &boxes, &remains);
	vec_each(path, &remains)
		erase(pruning, "remains", *path);
	if (cache_open(&cache, state, false, &unreadable) < 0) {
		give_up(pruning, &unreadable);
		return;
	}
	cache_list(&cache, &images, &work);
	vec_each(name, &work)
		prune_from_cache(pruning, &cache, "remains", *name);
	if (images.len)
		image_users_find(&tenants, state);
	vec_each(hex, &images) {
		AUTO_FREE char *digest = xasprintf(DIGEST_PREFIX "%s", *hex);
		AUTO(strv) users = { 0 };
		image_users_of(&tenants, digest, &users);
		if (!users.len && !tenants.incomplete)
			prune_from_cache(pruning, &cache, "image", *hex);
	}
}

int cmd_prune(struct context *context, struct error *err)
{
	AUTO(sandbox_list) inventory = { 0 };
	AUTO(pruning) pruning = { context, json_array() };
	if (state_open(&context->state, context->user, false, err) < 0)
		return -1;
	if (!context->policy->dry_run)
		moved_follow_all(context);
	if (find_sandboxes(context, &inventory, err) < 0)
		return -1;
	vec_each(entry, &inventory) {
		AUTO(error) trouble = { 0 };
		if (prune_sandbox(&pruning, entry, &trouble) < 0)
			give_up(&pruning, &trouble);
	}
	if (!choice_is_narrowed(context->policy)) {
		prune_the_rest(&pruning);
		prune_roots(&pruning);
	}

	size_t count = json_array_size(pruning.done);
	if (context->policy->json)
		json_print(&context->view, json_pack("{sO}", "pruned", pruning.done));
	report_note(context->report, "%s %zu item%s", context->policy->dry_run ? "would clear" : "cleared", count,
		    plural(count));
	return pruning.left_some ? EXIT_NOT_ALL_DONE : 0;
}
