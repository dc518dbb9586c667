#include "run/watch/catch_up.h"

#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "base/text.h"
#include "run/mounts.h"
#include "sync/lifecycle.h"
#include "sync/live/live.h"

enum {
	/* A save, or a git command, changes several files. */
	GATHER_MILLISECONDS = 50,
	/* After each round there is a pause of this many times its cost, so that a busy host does not keep it busy.
	 */
	IDLE_FACTOR = 4,
	LEAST_RETRY_PAUSE = 250,
	MOST_RETRY_PAUSE = 30000,
};

void catch_up_request(struct catch_up *self)
{
	self->is_needed = true;
	eventfd_write(self->heard, 1);
}

/* The git directory in which the path is HEAD or holds a branch, for the caller to free; or NULL. */
static char *moves_head_in(const char *path)
{
	const char *branch = strstr(path, "refs/heads/");
	if (branch)
		return xstrndup(path, (size_t)(branch - path) - (branch > path));
	return text_is_one_of(path_name(path), ARGV("HEAD", "packed-refs", "tables.list")) ? path_parent(path)
											   : NULL;
}

static bool is_save_to_keep_out(const struct catch_up *self, const struct overlay *overlay, const char *path,
				struct ignore_cache *cache)
{
	vec_each(project, self->child.projects)
		if (self->keeps_saves_out && overlay->sandbox == &project->files.sandbox)
			return !ignore_cache_ignores(cache, project, path);
	return false;
}

void catch_up_notify(struct catch_up *self, const struct overlay *overlay, int upper, const char *path,
		     struct ignore_cache *cache)
{
	if (self->heard < 0)
		return;
	bool is_gits = sandbox_is_git_path(overlay->sandbox, path);
	if (is_gits && (text_ends_with(path, ".lock") || streq(path_name(path), "index")))
		return;

	AUTO_FREE char *gitdir = is_gits ? moves_head_in(path) : NULL;
	if (gitdir || (is_gits && gitdir_operation(path_name(path))))
		eventfd_write(self->heard, 1);
	AUTO_FREE char *index = gitdir ? path_join(gitdir, "index") : NULL;
	if ((!is_gits && is_save_to_keep_out(self, overlay, path, cache)) ||
	    layer_covers(overlay->engine, upper, path) > 0 ||
	    (index && layer_covers(overlay->engine, upper, index) > 0))
		catch_up_request(self);
}

/* Returns an enum repeat, or -1. */
static int catch_up_project(struct project *project, void *data)
{
	AUTO(error) err = { 0 };
	AUTO(error) unreadable = { 0 };
	AUTO(position) before = { 0 };
	AUTO(position) after = { 0 };
	/* First, or the copy could lack a commit that the sandbox made before the host moved. */
	position_look(&before, &project->location);
	if (live_begin(project, (struct ignored_choice){ 0 }, NULL, &err) < 0)
		return -1;
	lifecycle_normalize(project, &unreadable);
	position_look(&after, &project->location);
	/* Half of a checkout would be taken for the host's saves, and written through. */
	if (position_host_is_moving(&project->location) || !position_saw_same(&before, &after))
		return live_abandon(project, &err) < 0 ? -1 : REPEAT_UNTIL_DONE;
	return live_end(project, &err);
}

/* Tells one state of the host's checkouts from another; for the caller to free. */
static char *describe_checkouts(const struct catch_up *self)
{
	AUTO(buf) text = { 0 };
	vec_each(project, self->child.projects) {
		AUTO(position) now = { 0 };
		position_look(&now, &project->location);
		for (int i = 0; i < 3; i++) {
			const char *part = (const char *[]){ now.seen.branch, now.seen.id, now.operation }[i];
			buf_printf(&text, "%s\n", part ? part : "");
		}
	}
	return xstrdup(buf_text(&text));
}

static void start_child(void *data, struct event event)
{
	struct catch_up *self = data;
	vec_each(project, self->child.projects)
		if (position_host_has_moved(&project->files.sandbox, &project->location))
			self->is_needed = true;
	if (self->child.fd >= 0 || !atomic_exchange(&self->is_needed, false))
		return;
	replace_text(&self->checkouts, describe_checkouts(self));
	project_fork_start(&self->child, catch_up_project, self, -1);
}

/* Until a round has dealt with a checkout that has moved, the sandbox sees that. So nothing puts the round off. */
static void schedule(struct catch_up *self, int64_t pause)
{
	int64_t now = clock_milliseconds();
	int64_t soon = now + MIN(pause, GATHER_MILLISECONDS);
	if (self->due && self->due <= soon)
		return;
	AUTO_FREE char *checkouts = describe_checkouts(self);
	self->due = clock_earlier(
		self->due, same_text(checkouts, self->checkouts) ? MAX(now + pause, self->not_before) : soon);
}

static void on_heard(void *data, struct event event)
{
	eventfd_read(event.fd, &(eventfd_t){ 0 });
	schedule(data, GATHER_MILLISECONDS);
}

/* A line that is still waiting for the terminal goes when it is no longer true. */
static void tell_if_behind(struct catch_up *self, struct project *project)
{
	AUTO_FREE char *old = position_describe(&project->position, project->files.sandbox.label);
	position_load(&project->position, &project->files.sandbox);
	AUTO_FREE char *line = position_describe(&project->position, project->files.sandbox.label);
	if (line && !old)
		strv_add(&self->warnings, line);
	for (size_t i = self->warnings.len; !line && i-- > 0;)
		if (same_text(self->warnings.items[i], old))
			strv_remove(&self->warnings, i);
}

static void note_branches(struct catch_up *self)
{
	bool any = false;
	vec_each(project, self->child.projects)
		any |= position_is_on_another_branch(&project->position);
	/* A save since the fork has looked was not heard. */
	if (!atomic_exchange(&self->keeps_saves_out, any) && any)
		self->is_needed = true;
}

static void on_child_end(void *data, struct event event)
{
	struct catch_up *self = data;
	int64_t cost;
	int status = project_fork_reap(&self->child, &cost);
	vec_each(project, self->child.projects)
		tell_if_behind(self, project);
	note_branches(self);
	self->not_before = clock_milliseconds() + IDLE_FACTOR * cost;
	bool must_repeat = status && (self->retry_pause < MOST_RETRY_PAUSE || status == REPEAT_UNTIL_DONE);
	self->retry_pause = must_repeat ? MIN(MAX(2 * self->retry_pause, LEAST_RETRY_PAUSE), MOST_RETRY_PAUSE) : 0;
	if (self->is_needed || must_repeat)
		schedule(self, self->is_needed ? 0 : self->retry_pause);
	if (must_repeat)
		self->is_needed = true;
}

void catch_up_register(struct catch_up *self, struct loop *loop)
{
	if (!mounts_are_live(self->child.projects))
		return;
	self->heard = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	note_branches(self);
	loop_add(loop, (struct handler){ on_heard, self, &self->heard });
	loop_add(loop, (struct handler){ start_child, self, .due = &self->due });
	loop_add(loop, (struct handler){ on_child_end, self, &self->child.fd });
}

void catch_up_stop(struct catch_up *self)
{
	project_fork_stop(&self->child);
}

void catch_up_free(struct catch_up *self)
{
	close_fd(&self->heard);
	free(self->checkouts);
	strv_free(&self->warnings);
}
