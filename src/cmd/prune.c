/* --prune: clears what crashes, deleted projects and old runs have left. */
#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "cmd/project/find.h"
#include "cmd/project/moved.h"
#include "cmd/project/sandbox_status.h"
#include "cmd/remove.h"
#include "cmd/ui/json.h"
#include "run/agent/memory.h"
#include "run/image/box.h"
#include "run/image/users.h"
#include "state/served_mark.h"
#include "state/session.h"
#include "sync/lifecycle.h"

enum { LOG_DAYS = 30, DAY = 86400 };

struct prune {
	struct context *context;
	json_t *done;
	bool left_some;
	struct strv names; /* of what was deleted */
};

static void prune_free(struct prune *prune)
{
	json_decref(prune->done);
	prune->context->as_if_removed = NULL;
	strv_free(&prune->names);
}

static void report_pruned(struct prune *prune, const char *kind, const char *path)
{
	struct context *context = prune->context;
	json_t *entry = json_pack("{ss}", "kind", kind);
	json_set_path(entry, "path", path);
	json_array_append_new(prune->done, entry);
	if (!streq(kind, "crash"))
		strv_add(&prune->names, path_name(path));
	if (context->policy->json)
		return;
	AUTO_FREE char *label = path_abbreviate(path, context->user->real_home);
	view_printf(&context->view, STYLE_PLAIN, "%-8s %s", kind, label);
	view_end_line(&context->view);
}

static void report_failure(struct prune *prune, struct error *err)
{
	report_error(prune->context->report, err);
	prune->left_some = true;
}

static void erase(struct prune *prune, const char *kind, const char *path)
{
	AUTO(error) err = { 0 };
	if (prune->context->policy->dry_run || tree_remove(AT_FDCWD, path) == 0) {
		report_pruned(prune, kind, path);
		return;
	}
	error_set_errno(&err, "cannot delete %s", path);
	report_failure(prune, &err);
}

static void prune_logs(struct prune *prune, const char *session)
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
			erase(prune, "log", path);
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

static int prune_sandbox(struct prune *prune, const struct sandbox_list_entry *entry, struct error *err)
{
	struct context *context = prune->context;
	AUTO(projects) one = { 0 };
	enum sandbox_status status = sandbox_status_find(context, entry, &one, err);
	const struct sandbox *sandbox = &one.items->files.sandbox;
	if (status == SANDBOX_UNREADABLE)
		return -1;
	if (status == SANDBOX_RUNNING || sandbox->dir < 0)
		return 0;
	if (status == SANDBOX_CRASHED) {
		if (recover(context, one.items, err) < 0)
			return -1;
		report_pruned(prune, "crash", sandbox->path);
	}

	enum served_mark mark = served_mark_on(sandbox);
	/* But for the dry run, it would have followed its project by now. */
	AUTO_FREE char *moved_to = context->policy->dry_run ? moved_search(entry) : NULL;
	bool is_orphan = status == SANDBOX_ORPHANED && !moved_to;
	bool is_unwanted = mark != SERVED_MARK_HELD && (is_orphan || context->policy->all);
	int removed = mark == SERVED_MARK_ABANDONED ? remove_served(context, one.items, err)
		      : is_unwanted                 ? remove_unless_pending(context, one.items, false, err)
						    : 0;
	prune->left_some |= is_unwanted && !removed;
	if (removed > 0)
		report_pruned(prune, "sandbox", sandbox->path);
	else if (removed == 0)
		prune_logs(prune, sandbox->path);
	return removed;
}

static void prune_leftovers(struct prune *prune)
{
	const struct state *state = &prune->context->state;
	AUTO(strv) leftovers = { 0 };
	AUTO(strv) names = { 0 };
	sandbox_list_leftovers(state, &leftovers);
	if (state->dir >= 0)
		dir_list(state->dir, &names);
	vec_each(name, &names) {
		AUTO_FREE char *path = path_join(state->user->real_state, *name);
		AUTO_FREE char *merged = path_join(*name, "merged");
		bool is_session = text_after(*name, "session_") && !file_exists(state->dir, merged);
		bool is_abandoned = is_session && session_is_abandoned(path);
		bool is_spared = is_abandoned && !prune->context->policy->force &&
				 remove_spares_sessions(prune->context, path, path);
		prune->left_some |= is_spared;
		if (strv_has(&leftovers, *name) || (is_abandoned && !is_spared))
			erase(prune, "remains", path);
		else if (is_session)
			prune_logs(prune, path);
	}
	if (!prune->context->policy->dry_run)
		memory_remove_unused(state->user);
}

static void prune_from_cache(struct prune *prune, const struct cache *cache, const char *kind, const char *name)
{
	bool dry_run = prune->context->policy->dry_run;
	AUTO_FREE char *path = path_join(cache->path, name);
	AUTO(error) err = { 0 };
	int removed = cache_remove(cache, name, dry_run);
	if (removed < 0 && errno != ENOENT) {
		error_set_errno(&err, "cannot delete %s", path);
		report_failure(prune, &err);
	}
	if (removed > 0)
		report_pruned(prune, kind, path);
	if (removed > 0 && !dry_run)
		cache_forget_names(cache, name);
}

/* A sandbox or a box that cannot be read may refer to any image. */
static void prune_images(struct prune *prune)
{
	const struct state *state = &prune->context->state;
	AUTO(cache) cache = CACHE_INIT;
	AUTO(error) unreadable = { 0 };
	AUTO(strv) images = { 0 };
	AUTO(strv) work = { 0 };
	AUTO(strv) boxes = { 0 };
	AUTO(strv) leftovers = { 0 };
	AUTO(image_users) users = { 0 };
	boxes_list(state, &boxes, &leftovers);
	vec_each(path, &leftovers)
		erase(prune, "remains", *path);
	if (cache_open(&cache, state, false, &unreadable) < 0) {
		report_failure(prune, &unreadable);
		return;
	}
	cache_list(&cache, &images, &work);
	vec_each(name, &work)
		prune_from_cache(prune, &cache, "remains", *name);
	if (images.len)
		image_users_find(&users, state);
	vec_each(hex, &images) {
		AUTO_FREE char *digest = xasprintf(DIGEST_PREFIX "%s", *hex);
		AUTO(strv) labels = { 0 };
		image_users_of(&users, digest, &labels);
		if (!labels.len && !users.incomplete)
			prune_from_cache(prune, &cache, "image", *hex);
	}
}

int cmd_prune(struct context *context, struct error *err)
{
	AUTO(sandbox_list) sandboxes = { 0 };
	AUTO(prune) prune = { context, json_array() };
	if (state_open(&context->state, context->user, false, err) < 0)
		return -1;
	if (context->policy->dry_run)
		context->as_if_removed = &prune.names;
	else
		moved_follow_all(context);
	if (find_sandboxes(context, &sandboxes, err) < 0)
		return -1;
	vec_each(entry, &sandboxes) {
		AUTO(error) failure = { 0 };
		if (prune_sandbox(&prune, entry, &failure) < 0)
			report_failure(&prune, &failure);
	}
	if (!choice_is_narrowed(context->policy)) {
		prune_leftovers(&prune);
		prune_images(&prune);
	}

	size_t count = json_array_size(prune.done);
	if (context->policy->json)
		json_print(&context->view, json_pack("{sO}", "pruned", prune.done));
	report_note(context->report, "%s %zu item%s", context->policy->dry_run ? "would clear" : "cleared", count,
		    plural(count));
	return prune.left_some ? EXIT_NOT_ALL_DONE : 0;
}
