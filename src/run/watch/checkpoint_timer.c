#include "run/watch/checkpoint_timer.h"

#include <sys/fanotify.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/sys/clock.h"
#include "run/mounts.h"
#include "sync/checkpoint/automatic.h"
#include "sync/live/live.h"

enum {
	QUIET_MILLISECONDS = 2000,
	LONGEST_MILLISECONDS = 60000,
	BATCH_MILLISECONDS = 250,
	/* Where there are no events, or a checkpoint has failed. */
	RETRY_MILLISECONDS = 10000,
	/* After each there is a pause of this many times its cost, up to the longest. */
	IDLE_FACTOR = 50,
	NICENESS = 10,
};

/* An action that was killed has left the layer between two states, until catching up finishes it. */
static int take(struct project *project, void *data)
{
	const struct checkpoint_timer *self = data;
	struct change_watch watch = { self->group };
	setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), NICENESS));
	if (live_is_unfinished(&project->files.sandbox))
		return -1;
	automatic_checkpoint(project, &watch);
	return watch.is_complete ? 0 : -1;
}

static void drain(int group)
{
	enum { MOST_READS = 64 };
	_Alignas(struct fanotify_event_metadata) char events[16384];
	for (int i = 0; i < MOST_READS && read(group, events, sizeof(events)) > 0; i++)
		continue;
}

static void on_due(void *data, struct event event)
{
	struct checkpoint_timer *self = data;
	if (self->group < 0)
		self->group =
			fanotify_init(FAN_CLASS_NOTIF | FAN_REPORT_FID | FAN_CLOEXEC | FAN_NONBLOCK, O_RDONLY);
	drain(self->group);
	self->first_change = 0;
	project_fork_start(&self->child, take, self, self->group);
	if (self->child.fd < 0)
		self->due = clock_milliseconds() + RETRY_MILLISECONDS;
}

static bool is_listening(const void *data)
{
	const struct checkpoint_timer *self = data;
	return !self->deaf_until && self->child.fd < 0;
}

static void on_change(void *data, struct event event)
{
	struct checkpoint_timer *self = data;
	int64_t now = clock_milliseconds();
	if (!event.revents || self->child.fd >= 0)
		return;
	drain(self->group);
	if (!self->first_change)
		self->first_change = now;
	self->deaf_until = now + BATCH_MILLISECONDS;
	self->due = MAX(MIN(now + QUIET_MILLISECONDS, self->first_change + LONGEST_MILLISECONDS), self->not_before);
}

static void on_child_end(void *data, struct event event)
{
	struct checkpoint_timer *self = data;
	int64_t cost;
	bool must_repeat = project_fork_reap(&self->child, &cost);
	self->not_before = clock_milliseconds() + MIN(IDLE_FACTOR * cost, LONGEST_MILLISECONDS);
	if (must_repeat)
		self->due = MAX(clock_milliseconds() + RETRY_MILLISECONDS, self->not_before);
}

/* The first comes whatever has happened, so that a short run pays for no watch. */
void checkpoint_timer_register(struct checkpoint_timer *self, struct loop *loop)
{
	const struct projects *projects = self->child.projects;
	if (!mounts_are_live(projects) || !automatic_is_on(projects->items->policy))
		return;
	self->due = clock_milliseconds() + QUIET_MILLISECONDS;
	loop_add(loop,
		 (struct handler){ on_change, self, &self->group, &self->deaf_until, .is_enabled = is_listening });
	loop_add(loop, (struct handler){ on_due, self, .due = &self->due });
	loop_add(loop, (struct handler){ on_child_end, self, &self->child.fd });
}

void checkpoint_timer_stop(struct checkpoint_timer *self)
{
	project_fork_stop(&self->child);
	close_fd(&self->group);
}
