#include "run/watch/project_fork.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sys/fd.h"
#include "base/sys/process.h"
#include "run/mounts.h"
#include "sync/live/live.h"

static int work_on(const struct project_fork *self, const struct project *running,
		   int (*work)(struct project *, void *), void *data)
{
	struct report report = { VERBOSITY_SILENT };
	AUTO(error) err = { 0 };
	AUTO(projects) own = { xcalloc(1, sizeof(struct project)), 1 };
	struct project *project = own.items;
	if (project_find(project, self->state, running->policy, running->files.sandbox.project, &err) < 0 ||
	    live_lock(project, &report, &err) < 0)
		return -1;
	mounts_assign(self->instance, project);
	project->siblings = running->siblings;
	project->shows_git = running->shows_git;
	project->files.sandbox.project_status = running->files.sandbox.project_status;
	if (live_is_unfinished(&project->files.sandbox))
		projects_lock_host(&own, &report);
	return project_open(project, self->owner, &report, &err) < 0 ? -1 : work(project, data);
}

static int detach(const struct project_fork *self, pid_t supervisor, int also)
{
	VEC(int) keep = { 0 };
	vec_push(&keep, self->state->dir);
	if (also >= 0)
		vec_push(&keep, also);
	if (self->owner->outside_pid)
		vec_push(&keep, self->owner->socket);
	vec_each(live, &self->instance->overlays)
		vec_push(&keep, live->root);
	bool has_failed = setsid() < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 ||
			  getppid() != supervisor || close_all_except(keep.items, keep.len) < 0 ||
			  null_streams() < 0;
	free(keep.items);
	return has_failed ? -1 : 0;
}

void project_fork_start(struct project_fork *self, int (*work)(struct project *, void *data), void *data, int also)
{
	AUTO(error) ignored = { 0 };
	mounts_prepare(self->projects, &ignored);
	pid_t supervisor = getpid();
	self->pid = fork();
	if (self->pid == 0) {
		int repeat = REPEAT_NEVER;
		if (detach(self, supervisor, also) < 0)
			_exit(REPEAT_A_FEW_TIMES);
		vec_each(project, self->projects) {
			int result = work_on(self, project, work, data);
			repeat = MAX(repeat, result < 0 ? REPEAT_A_FEW_TIMES : result);
		}
		_exit(repeat);
	}
	self->fd = self->pid < 0 ? -1 : (int)syscall(SYS_pidfd_open, self->pid, 0);
	if (self->fd < 0)
		process_end(&self->pid);
}

int project_fork_reap(struct project_fork *self, int64_t *cost)
{
	struct rusage usage = { 0 };
	int status = 0;
	TEMP_FAILURE_RETRY(wait4(self->pid, &status, 0, &usage));
	self->pid = 0;
	close_fd(&self->fd);
	*cost = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
		(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000;
	return process_exit_code(status);
}

void project_fork_stop(struct project_fork *self)
{
	process_end(&self->pid);
	close_fd(&self->fd);
}
