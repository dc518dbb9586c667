#include "run/watch/catch_up.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "base/sys/process.h"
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

void catch_up_notify(struct catch_up *self, const struct overlay *overlay, int upper, const char *path)
{
	if (self->heard < 0)
		return;
	bool is_gits = sandbox_is_git_path(overlay->sandbox, path);
	if (is_gits && streq(path_name(path), "index"))
		eventfd_write(self->heard, 1);
	if (is_gits && (text_ends_with(path, ".lock") || streq(path_name(path), "index")))
		return;

	AUTO_FREE char *gitdir = is_gits ? moves_head_in(path) : NULL;
	AUTO_FREE char *index = gitdir ? path_join(gitdir, "index") : NULL;
	if (layer_covers(overlay->engine, upper, path) > 0 ||
	    (index && layer_covers(overlay->engine, upper, index) > 0))
		catch_up_request(self);
}

/* Returns an enum repeat, or -1. */
static int catch_up_project(const struct catch_up *self, const struct project *running, struct error *err)
{
	struct report report = { VERBOSITY_SILENT };
	AUTO(projects) own = { xcalloc(1, sizeof(struct project)), 1 };
	struct project *project = own.items;
	if (project_find(project, self->state, running->policy, running->files.sandbox.project, err) < 0 ||
	    live_lock(project, &report, err) < 0)
		return -1;
	mounts_assign(self->instance, project);
	project->siblings = running->siblings;
	project->shows_git = running->shows_git;
	project->files.sandbox.project_status = running->files.sandbox.project_status;
	if (live_is_unfinished(&project->files.sandbox))
		projects_lock_host(&own, &report);
	if (project_open(project, self->owner, &report, err) < 0 ||
	    live_begin(project, (struct ignored_choice){ 0 }, NULL, err) < 0)
		return -1;
	AUTO(error) unreadable = { 0 };
	lifecycle_normalize(project, &unreadable);
	return live_end(project, err);
}

static _Noreturn void run_child(const struct catch_up *self, pid_t supervisor)
{
	VEC(int) keep = { 0 };
	vec_push(&keep, self->state->dir);
	if (self->owner->outside_pid)
		vec_push(&keep, self->owner->socket);
	vec_each(live, &self->instance->overlays)
		vec_push(&keep, live->root);
	if (setsid() < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 || getppid() != supervisor ||
	    close_all_except(keep.items, keep.len) < 0 || null_streams() < 0)
		_exit(REPEAT_A_FEW_TIMES);

	int repeat = REPEAT_NEVER;
	vec_each(project, self->projects) {
		AUTO(error) err = { 0 };
		int result = catch_up_project(self, project, &err);
		repeat = MAX(repeat, result < 0 ? REPEAT_A_FEW_TIMES : result);
	}
	_exit(repeat);
}

static void start_child(void *data, struct event event)
{
	struct catch_up *self = data;
	vec_each(project, self->projects)
		lifecycle_follow_index(project);
	if (self->child > 0 || !atomic_exchange(&self->is_needed, false))
		return;

	AUTO(error) ignored = { 0 };
	mounts_prepare(self->projects, &ignored);
	pid_t supervisor = getpid();
	self->child = fork();
	if (self->child == 0)
		run_child(self, supervisor);
	self->child_fd = self->child < 0 ? -1 : (int)syscall(SYS_pidfd_open, self->child, 0);
	if (self->child_fd < 0)
		process_end(&self->child);
}

static void schedule(struct catch_up *self, int64_t pause)
{
	self->due = clock_earlier(self->due, MAX(clock_milliseconds() + pause, self->not_before));
}

static void on_heard(void *data, struct event event)
{
	eventfd_read(event.fd, &(eventfd_t){ 0 });
	schedule(data, GATHER_MILLISECONDS);
}

static void on_child_end(void *data, struct event event)
{
	struct catch_up *self = data;
	struct rusage usage = { 0 };
	int status = 0;
	TEMP_FAILURE_RETRY(wait4(self->child, &status, 0, &usage));
	self->child = 0;
	close_fd(&self->child_fd);

	int64_t cost = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
		       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000;
	self->not_before = clock_milliseconds() + IDLE_FACTOR * cost;
	bool must_repeat =
		status && (self->retry_pause < MOST_RETRY_PAUSE || process_exit_code(status) == REPEAT_UNTIL_DONE);
	self->retry_pause = must_repeat ? MIN(MAX(2 * self->retry_pause, LEAST_RETRY_PAUSE), MOST_RETRY_PAUSE) : 0;
	if (self->is_needed || must_repeat)
		schedule(self, self->is_needed ? 0 : self->retry_pause);
	if (must_repeat)
		self->is_needed = true;
}

void catch_up_register(struct catch_up *self, struct loop *loop)
{
	if (!mounts_are_live(self->projects))
		return;
	self->heard = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	loop_add(loop, (struct handler){ on_heard, self, &self->heard });
	loop_add(loop, (struct handler){ start_child, self, .due = &self->due });
	loop_add(loop, (struct handler){ on_child_end, self, &self->child_fd });
}

void catch_up_stop(struct catch_up *self)
{
	process_end(&self->child);
	close_fd(&self->child_fd);
}

void catch_up_free(struct catch_up *self)
{
	close_fd(&self->heard);
}
