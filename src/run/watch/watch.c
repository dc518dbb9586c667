#include "run/watch/watch.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/tree.h"
#include "run/watch/head_copy.h"
#include "run/watch/host_changes.h"
#include "run/watch/kernel_bases.h"
#include "run/watch/prefetch.h"
#include "sync/files/kernel_rename.h"

/* How many milliseconds a command runs before it is watched. Most that are short then pay nothing. */
enum { WATCH_DELAY = 20 };

struct watcher {
	struct watch *watch;
	const struct live_overlay *live; /* only until watch_stop() */
	const struct overlay *overlay;
	int project;
	struct worker follower;
	struct worker prefetcher;
	atomic_int failure;
};

struct watch watch_prepare(void)
{
	/* File systems stamp with this clock, or a later one. */
	struct timespec now;
	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return (struct watch){
		.start = nanoseconds(now) - 1, .stopping = -1, .failed = -1, .in_use = PTHREAD_RWLOCK_INITIALIZER
	};
}

static void record_failure(struct watcher *watcher, int failure)
{
	if (!failure || watcher->failure)
		return;
	watcher->failure = failure;
	eventfd_write(watcher->watch->failed, 1);
}

static void stop_using(struct watch *watch)
{
	pthread_rwlock_unlock(&watch->in_use);
}

/* Returns whether the overlays may still be used. If so, stop_using() must follow. */
static bool start_using(struct watch *watch)
{
	pthread_rwlock_rdlock(&watch->in_use);
	if (!watch->stop)
		return true;
	stop_using(watch);
	return false;
}

struct follower {
	struct dir_watches watches;
	struct invalidator invalidator;
	struct ref_bases_watch refs;
	struct index_watch index;
	struct head_copy head;
	struct host_changes host_changes;
	struct kernel_bases bases;
	bool must_search;
};

static void on_event(void *context, enum watched_tree tree, const char *path, uint32_t mask)
{
	struct follower *self = context;
	kernel_bases_on_event(&self->bases, tree, path, mask);
	self->must_search |= !path;
	if (!path)
		host_changes_start(&self->host_changes);
	else if (tree == WATCH_HOST)
		host_changes_on_event(&self->host_changes, path, mask);
}

static void read_events(void *context)
{
	dir_watches_read(&((struct follower *)context)->watches, on_event, context);
}

/* What has arrived in the layer is judged by which paths are stale, so none is marked as fresh before. */
static int64_t work(struct follower *self, bool is_scanning)
{
	ref_bases_watch_flush(&self->refs);
	if (self->must_search && !is_scanning)
		kernel_bases_search(&self->bases);
	self->must_search &= is_scanning;
	bool has_more = !self->must_search && kernel_bases_record(&self->bases, read_events, self);
	self->invalidator.must_keep = self->must_search || has_more;
	int64_t due = invalidate_work(&self->invalidator, clock_milliseconds());
	kernel_bases_expect_reads(&self->bases);
	head_copy_work(&self->head);
	return has_more ? clock_milliseconds() : clock_earlier(due, index_watch_work(&self->index));
}

static void follow_until_stopped(struct watcher *watcher, struct follower *self)
{
	/* A host that writes without a pause has its events read in batches. */
	enum { STOP, EVENTS, BATCH_MILLISECONDS = 5, BUSY_ROUNDS = 8 };
	int64_t slice = 0;
	for (int rounds = 0; !watcher->watch->stop; rounds++) {
		bool is_scanning = host_changes_scan(&self->host_changes);
		int64_t due = work(self, is_scanning);
		record_failure(watcher, self->watches.failure ? self->watches.failure : self->invalidator.failure);

		struct pollfd watched[] = { [STOP] = { .fd = watcher->watch->stopping, .events = POLLIN },
					    [EVENTS] = { .fd = self->watches.inotify, .events = POLLIN } };
		poll(watched, ARRAY_LEN(watched),
		     is_scanning || self->host_changes.queue.len ? 0 : clock_timeout(due));
		if (clock_milliseconds() / BATCH_MILLISECONDS != slice)
			rounds = 0;
		slice = clock_milliseconds() / BATCH_MILLISECONDS;
		if (rounds >= BUSY_ROUNDS && !is_scanning)
			poll(&watched[STOP], 1, BATCH_MILLISECONDS);
		read_events(self);
	}
	/* What is left without a record is judged by its times. */
	int64_t deadline = clock_milliseconds() + DAEMON_GRACE_MILLISECONDS / 2;
	while (!self->must_search && kernel_bases_record(&self->bases, read_events, self) &&
	       clock_timeout(deadline))
		continue;
}

static void *follow(void *argument)
{
	struct watcher *watcher = argument;
	struct watch *watch = watcher->watch;
	if (!start_using(watch))
		return NULL;
	AUTO_FREE char *upper_path = path_join(watcher->overlay->dir, "upper");
	AUTO_FD int upper = dir_open(AT_FDCWD, upper_path);
	struct follower self = { .watches = dir_watches_open(),
				 .invalidator = { watcher->live, watcher->project, &watch->stop },
				 .refs = { watcher->project, watcher->overlay->dir, watcher->overlay->engine },
				 .index = index_watch_open(watcher->live, upper, watch->catch_up),
				 .must_search = true };
	self.bases = kernel_bases_open(&self.watches, &self.invalidator);
	self.head = head_copy_open(self.index.project, &self.watches, &self.invalidator, upper);
	self.host_changes = (struct host_changes){
		watcher->project,  &self.watches,
		&self.invalidator, &self.refs,
		&watch->stop,      self.bases.log.start ? MIN(self.bases.log.start, watch->start) : watch->start,
		watch->catch_up,   upper,
		&self.index
	};
	if (self.watches.inotify >= 0)
		host_changes_start(&self.host_changes);
	follow_until_stopped(watcher, &self);
	stop_using(watch);

	/* The kernel takes milliseconds over the watches, which the sandbox's end can overlap. */
	kernel_bases_free(&self.bases);
	ref_bases_watch_free(&self.refs);
	head_copy_free(&self.head);
	index_watch_free(&self.index);
	host_changes_free(&self.host_changes);
	invalidate_free(&self.invalidator);
	dir_watches_free(&self.watches);
	return NULL;
}

static void *prefetch(void *argument)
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

static void *serve_renames(void *argument)
{
	struct watch *watch = argument;
	if (!start_using(watch))
		return NULL;
	struct pollfd watched[] = { { watch->stopping, POLLIN }, { watch->instance->renames, POLLIN } };
	while (TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), -1)) > 0 && !watch->stop &&
	       kernel_rename_serve(watch->instance, &watch->stop) == 0)
		continue;
	shutdown(watch->instance->renames, SHUT_RDWR);
	stop_using(watch);
	return NULL;
}

/* Returns an errno, or 0. */
static int start_thread(struct worker *worker, void *(*job)(void *), void *argument, const char *name)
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
		record_failure(watcher, errno);
		return;
	}
	record_failure(watcher, start_thread(&watcher->follower, follow, watcher, "watch"));
	if (watcher->overlay->step->wants_prefetch)
		record_failure(watcher, start_thread(&watcher->prefetcher, prefetch, watcher, "prefetch"));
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
	if (instance->renames >= 0 &&
	    (watch->stopping < 0 || start_thread(&watch->renamer, serve_renames, watch, "move") != 0))
		close_fd(&instance->renames);
}

static void record_refs(void *data, struct event event)
{
	const struct watch *watch = data;
	vec_each(live, &watch->instance->overlays)
		if (live->overlay->step->kind == STEP_PROJECT)
			ref_bases_record_early(live->overlay->step->source, live->overlay->dir,
					       live->overlay->engine);
}

void watch_register(struct watch *watch, struct instance *instance, struct catch_up *catch_up, struct loop *loop)
{
	watch->catch_up = catch_up;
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

static void join_thread(const struct worker *worker)
{
	if (worker->running)
		pthread_join(worker->thread, NULL);
}

void watch_stop(struct watch *watch, const struct instance *instance)
{
	struct timespec deadline;
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += DAEMON_GRACE_MILLISECONDS / 1000;

	watch->stop = true;
	if (watch->stopping >= 0)
		eventfd_write(watch->stopping, 1);
	if (pthread_rwlock_clockwrlock(&watch->in_use, CLOCK_MONOTONIC, &deadline) != 0) {
		instance_kill_daemons(instance);
		pthread_rwlock_wrlock(&watch->in_use);
	}
	pthread_rwlock_unlock(&watch->in_use);
}

void watch_free(struct watch *watch)
{
	for (size_t i = 0; i < watch->count; i++) {
		struct watcher *watcher = &watch->watchers[i];
		join_thread(&watcher->prefetcher);
		join_thread(&watcher->follower);
		close_fd(&watcher->project);
	}
	join_thread(&watch->renamer);
	free(watch->watchers);
	close_fd(&watch->stopping);
	close_fd(&watch->failed);
}
