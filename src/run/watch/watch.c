#include "run/watch/watch.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/sys/clock.h"
#include "base/sys/tree.h"
#include "run/watch/host_changes.h"
#include "run/watch/kernel_bases.h"
#include "run/watch/prefetch.h"
#include "sandbox/overlay/rename_dir.h"

/* How many milliseconds a command runs before it is watched. Most that are short then pay nothing. */
enum { WATCH_DELAY = 20 };

struct watcher {
	struct watch *watch;
	const struct live_overlay *live; /* only until watch_stop() */
	const struct overlay *overlay;
	int project;
	struct worker follower;
	struct worker warmer;
	atomic_int failure;
};

struct watch watch_prepare(void)
{
	/* File systems stamp with this clock, or a later one. */
	struct timespec now;
	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return (struct watch){ .start = nanoseconds(now) - 1,
			       .stopping = -1,
			       .failed = -1,
			       .lock = PTHREAD_MUTEX_INITIALIZER,
			       .let_go = PTHREAD_COND_INITIALIZER };
}

static void complain(struct watcher *watcher, int failure)
{
	if (!failure || watcher->failure)
		return;
	watcher->failure = failure;
	eventfd_write(watcher->watch->failed, 1);
}

/* Returns whether the overlays may still be used. If so, stop_using() must follow. */
static bool start_using(struct watch *watch)
{
	pthread_mutex_lock(&watch->lock);
	bool may = !watch->stop;
	watch->users += may;
	pthread_mutex_unlock(&watch->lock);
	return may;
}

static void stop_using(struct watch *watch)
{
	pthread_mutex_lock(&watch->lock);
	watch->users--;
	pthread_cond_signal(&watch->let_go);
	pthread_mutex_unlock(&watch->lock);
}

struct follower {
	struct dir_watches watches;
	struct invalidate refresh;
	struct ref_bases_watch refs;
	struct host_changes notify;
	struct kernel_bases bases;
	bool must_search;
};

static void hear(void *context, enum watched_tree tree, const char *path, uint32_t mask)
{
	struct follower *self = context;
	kernel_bases_hear(&self->bases, tree, path, mask);
	self->must_search |= !path;
	if (!path)
		host_changes_start(&self->notify);
	else if (tree == WATCH_HOST)
		host_changes_hear(&self->notify, path, mask);
}

static void catch_up(void *context)
{
	dir_watches_read(&((struct follower *)context)->watches, hear, context);
}

/* What has arrived in the layer is judged by what is suspect, so nothing is cleared of that before. */
static int64_t work(struct follower *self, bool visiting)
{
	ref_bases_watch_flush(&self->refs);
	if (self->must_search && !visiting)
		kernel_bases_search(&self->bases);
	self->must_search &= visiting;
	bool has_more = !self->must_search && kernel_bases_record(&self->bases, catch_up, self);
	self->refresh.must_keep = self->must_search || has_more;
	int64_t due = invalidate_work(&self->refresh, clock_milliseconds());
	kernel_bases_expect_reads(&self->bases);
	return has_more ? clock_milliseconds() : due;
}

static void follow_until_stopped(struct watcher *watcher, struct follower *self)
{
	/* A host that writes without a pause is heard in gulps. */
	enum { STOP, EVENTS, NAP = 5, BUSY_ROUNDS = 8 };
	int64_t slice = 0;
	for (int rounds = 0; !watcher->watch->stop; rounds++) {
		bool visiting = host_changes_visit(&self->notify);
		int64_t due = work(self, visiting);
		complain(watcher, self->watches.failure ? self->watches.failure : self->refresh.failure);

		struct pollfd watched[] = { [STOP] = { .fd = watcher->watch->stopping, .events = POLLIN },
					    [EVENTS] = { .fd = self->watches.inotify, .events = POLLIN } };
		poll(watched, ARRAY_LEN(watched), visiting || self->notify.unvisited.len ? 0 : clock_timeout(due));
		if (clock_milliseconds() / NAP != slice)
			rounds = 0;
		slice = clock_milliseconds() / NAP;
		if (rounds >= BUSY_ROUNDS && !visiting)
			poll(&watched[STOP], 1, NAP);
		catch_up(self);
	}
	/* What is left without a record is judged by its times. */
	int64_t deadline = clock_milliseconds() + DAEMON_GRACE_MILLISECONDS / 2;
	while (!self->must_search && kernel_bases_record(&self->bases, catch_up, self) && clock_timeout(deadline))
		continue;
}

static void *follow(void *argument)
{
	struct watcher *watcher = argument;
	struct watch *watch = watcher->watch;
	if (!start_using(watch))
		return NULL;
	struct follower self = { .watches = dir_watches_open(),
				 .refresh = { watcher->live, watcher->project, &watch->stop },
				 .refs = { watcher->project, watcher->overlay->dir, watcher->overlay->engine },
				 .must_search = true };
	self.bases = kernel_bases_open(&self.watches, &self.refresh);
	self.notify = (struct host_changes){
		watcher->project, &self.watches,
		&self.refresh,    &self.refs,
		&watch->stop,     self.bases.log.start ? MIN(self.bases.log.start, watch->start) : watch->start
	};
	if (self.watches.inotify >= 0)
		host_changes_start(&self.notify);
	follow_until_stopped(watcher, &self);
	stop_using(watch);

	/* The kernel takes milliseconds over the watches, which the sandbox's end can overlap. */
	kernel_bases_free(&self.bases);
	ref_bases_watch_free(&self.refs);
	host_changes_free(&self.notify);
	invalidate_free(&self.refresh);
	dir_watches_free(&self.watches);
	return NULL;
}

static void *warm(void *argument)
{
	struct watcher *watcher = argument;
	struct strv paths = { 0 };
	prefetch_choose(watcher->overlay->step->source, &paths);
	if (start_using(watcher->watch)) {
		prefetch_overlay(watcher->live->root, &paths, &watcher->watch->stop);
		stop_using(watcher->watch);
	}
	strv_free(&paths);
	malloc_trim(0);
	return NULL;
}

static void *serve_moves(void *argument)
{
	struct watch *watch = argument;
	if (!start_using(watch))
		return NULL;
	struct pollfd watched[] = { { watch->stopping, POLLIN }, { watch->instance->moves, POLLIN } };
	while (TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), -1)) > 0 && !watch->stop &&
	       rename_dir_serve(watch->instance, &watch->stop) == 0)
		continue;
	shutdown(watch->instance->moves, SHUT_RDWR);
	stop_using(watch);
	return NULL;
}

/* Returns an errno, or 0. */
static int employ(struct worker *worker, void *(*job)(void *), void *argument, const char *name)
{
	int failure = pthread_create(&worker->thread, NULL, job, argument);
	worker->running = !failure;
	if (worker->running)
		pthread_setname_np(worker->thread, name);
	return failure;
}

static void start_watcher(struct watcher *watcher)
{
	watcher->project = dir_open(AT_FDCWD, watcher->overlay->step->source);
	if (watcher->project < 0 || watcher->watch->stopping < 0) {
		complain(watcher, errno);
		return;
	}
	complain(watcher, employ(&watcher->follower, follow, watcher, "watch"));
	if (watcher->overlay->step->wants_warming)
		complain(watcher, employ(&watcher->warmer, warm, watcher, "warm"));
}

static void start_threads(void *data, struct event event)
{
	struct watch *watch = data;
	struct instance *instance = watch->instance;
	watch->failed = eventfd(0, EFD_CLOEXEC);
	watch->stopping = eventfd(0, EFD_CLOEXEC);
	watch->watchers = xcalloc(instance->overlays.len + 1, sizeof(*watch->watchers));
	vec_each(live, &instance->overlays) {
		if (live->overlay->step->kind != STEP_PROJECT)
			continue;
		struct watcher *watcher = &watch->watchers[watch->count++];
		*watcher = (struct watcher){ watch, live, live->overlay };
		start_watcher(watcher);
	}
	if (instance->moves >= 0 && (watch->stopping < 0 || employ(&watch->mover, serve_moves, watch, "move") != 0))
		close_fd(&instance->moves);
}

static void record_refs(void *data, struct event event)
{
	const struct watch *watch = data;
	vec_each(live, &watch->instance->overlays)
		if (live->overlay->step->kind == STEP_PROJECT)
			ref_bases_record_early(live->overlay->step->source, live->overlay->dir,
					       live->overlay->engine);
}

void watch_register(struct watch *watch, struct instance *instance, struct loop *loop)
{
	watch->instance = instance;
	watch->refs_due = clock_milliseconds() + REF_BASES_EARLY_DELAY;
	watch->threads_due = clock_milliseconds() + WATCH_DELAY;
	loop_add(loop, (struct handler){ record_refs, watch, .due = &watch->refs_due });
	loop_add(loop, (struct handler){ start_threads, watch, .due = &watch->threads_due });
}

static void explain(const struct watcher *watcher, struct report *report)
{
	const char *limit = watcher->failure == ENOSPC   ? "watches"
			    : watcher->failure == EMFILE ? "instances"
							 : NULL;
	if (limit)
		report_warning(
			report,
			"the inotify limit is reached, so your edits to %s may not show inside during this run; raise the fs.inotify.max_user_%s sysctl",
			watcher->overlay->step->source, limit);
	else
		report_warning(report,
			       "cannot watch %s: %s; your edits to it may not show inside until the next run",
			       watcher->overlay->step->source, strerror(watcher->failure));
}

void watch_report(struct watch *watch, struct report *report)
{
	for (size_t i = 0; i < watch->count && !watch->reported; i++) {
		watch->reported = watch->watchers[i].failure;
		if (!watch->reported)
			continue;
		explain(&watch->watchers[i], report);
		const struct strv *hidden = watch->watchers[i].overlay->hidden;
		if (hidden && hidden->len && watch->watchers[i].overlay->engine == ENGINE_KERNEL)
			report_warning(report,
				       "nor is a file that you create from now on hidden, until the next run");
	}
}

static void dismiss(const struct worker *worker)
{
	if (worker->running)
		pthread_join(worker->thread, NULL);
}

void watch_stop(struct watch *watch, const struct instance *instance)
{
	struct timespec deadline;
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += DAEMON_GRACE_MILLISECONDS / 1000;
	pthread_mutex_lock(&watch->lock);
	watch->stop = true;
	if (watch->stopping >= 0)
		eventfd_write(watch->stopping, 1);
	while (watch->users &&
	       pthread_cond_clockwait(&watch->let_go, &watch->lock, CLOCK_MONOTONIC, &deadline) == 0)
		continue;
	if (watch->users)
		instance_kill_daemons(instance);
	while (watch->users)
		pthread_cond_wait(&watch->let_go, &watch->lock);
	pthread_mutex_unlock(&watch->lock);
}

void watch_free(struct watch *watch)
{
	for (size_t i = 0; i < watch->count; i++) {
		struct watcher *watcher = &watch->watchers[i];
		dismiss(&watcher->warmer);
		dismiss(&watcher->follower);
		close_fd(&watcher->project);
	}
	dismiss(&watch->mover);
	free(watch->watchers);
	close_fd(&watch->stopping);
	close_fd(&watch->failed);
}
