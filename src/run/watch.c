#include "run/watch.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "run/notify.h"
#include "run/warm.h"
#include "sys/clock.h"
#include "sys/tree.h"

struct worker {
	pthread_t thread;
	bool running;
};

struct watcher {
	struct watch *watch;
	const struct live_overlay *live; /* only until watch_stop() */
	const struct overlay *overlay;
	struct census *census;
	int project;
	struct worker follower;
	struct worker counter;
	struct worker warmer;
	pthread_mutex_t warming; /* held while the warmer uses the overlay, and not while it waits for git */
	sem_t let_go;            /* of the overlay, by the follower */
	atomic_int failure;
};

struct watch watch_prepare(void)
{
	/* File systems stamp with this clock, or a later one. */
	struct timespec now;
	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return (struct watch){ .start = nanoseconds(now) - 1, .stopping = -1, .trouble = -1 };
}

static void complain(struct watcher *watcher, int failure)
{
	if (!failure || watcher->failure)
		return;
	watcher->failure = failure;
	eventfd_write(watcher->watch->trouble, 1);
}

static void follow_until_stopped(struct watcher *watcher, struct notify *notify, struct refresh *refresh)
{
	/* A host that writes without a pause is heard in gulps. */
	enum { STOP, EVENTS, NAP = 5 };
	while (!watcher->watch->stop) {
		bool visiting = notify_visit(notify);
		int64_t due = refresh_work(refresh, clock_milliseconds());
		complain(watcher, notify->failure ? notify->failure : refresh->failure);

		struct pollfd watched[] = { [STOP] = { .fd = watcher->watch->stopping, .events = POLLIN },
					    [EVENTS] = { .fd = notify->inotify, .events = POLLIN } };
		if (poll(watched, ARRAY_LEN(watched), visiting ? 0 : clock_timeout(due)) > 0 && !visiting)
			poll(&watched[STOP], 1, NAP);
		notify_read(notify);
	}
}

static void *follow(void *argument)
{
	struct watcher *watcher = argument;
	AUTO(refresh) refresh = { .live = watcher->live, .project = watcher->project };
	AUTO(notify)
	notify = { .root = watcher->project,
		   .refresh = &refresh,
		   .census = watcher->census,
		   .stop = &watcher->watch->stop,
		   .start = watcher->census ? MIN(watcher->census->start, watcher->watch->start)
					    : watcher->watch->start };
	notify_start(&notify);
	follow_until_stopped(watcher, &notify, &refresh);
	if (watcher->census && notify_saw_all(&notify))
		census_vouch(watcher->census);

	/* The kernel takes milliseconds over this, which the sandbox's end can overlap. */
	sem_post(&watcher->let_go);
	close_fd(&notify.inotify);
	return NULL;
}

static void *count(void *argument)
{
	struct watcher *watcher = argument;
	census_take(watcher->census, watcher->project, &watcher->watch->stop);
	if (!watcher->watch->stop)
		census_stow(watcher->census, watcher->overlay->dir);
	malloc_trim(0);
	return NULL;
}

static void *warm(void *argument)
{
	struct watcher *watcher = argument;
	struct strv paths = { 0 };
	warm_choose(watcher->overlay->step->source, &paths);
	pthread_mutex_lock(&watcher->warming);
	if (!watcher->watch->stop)
		warm_overlay(watcher->live->root, &paths, &watcher->watch->stop);
	pthread_mutex_unlock(&watcher->warming);
	strv_free(&paths);
	malloc_trim(0);
	return NULL;
}

static void employ(struct watcher *watcher, struct worker *worker, void *(*work)(void *), const char *name)
{
	int failure = pthread_create(&worker->thread, NULL, work, watcher);
	worker->running = !failure;
	if (worker->running)
		pthread_setname_np(worker->thread, name);
	complain(watcher, failure);
}

static void start_watcher(struct watcher *watcher)
{
	watcher->project = dir_open(AT_FDCWD, watcher->overlay->step->source);
	if (watcher->project < 0 || watcher->watch->stopping < 0 || sem_init(&watcher->let_go, 0, 0) < 0) {
		complain(watcher, errno);
		return;
	}
	if (watcher->census)
		employ(watcher, &watcher->counter, count, "census");
	employ(watcher, &watcher->follower, follow, "watch");
	if (watcher->overlay->step->wants_warming)
		employ(watcher, &watcher->warmer, warm, "warm");
}

void watch_start(struct watch *watch, const struct instance *instance, struct censuses *censuses)
{
	watch->trouble = eventfd(0, EFD_CLOEXEC);
	watch->stopping = eventfd(0, EFD_CLOEXEC);
	watch->watchers = xcalloc(instance->overlays.len + 1, sizeof(*watch->watchers));
	vec_each(live, &instance->overlays) {
		const struct step *step = live->overlay->step;
		if (step->kind != STEP_PROJECT)
			continue;
		struct watcher *watcher = &watch->watchers[watch->count++];
		*watcher = (struct watcher){ watch, live, live->overlay, censuses_find(censuses, step->source),
					     .warming = PTHREAD_MUTEX_INITIALIZER };
		start_watcher(watcher);
	}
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
		if (hidden && hidden->len)
			report_warning(report,
				       "nor is a file that you create from now on hidden, until the next run");
	}
}

static void dismiss(const struct worker *worker)
{
	if (worker->running)
		pthread_join(worker->thread, NULL);
}

void watch_stop(struct watch *watch)
{
	watch->stop = true;
	if (watch->stopping >= 0)
		eventfd_write(watch->stopping, 1);
	for (size_t i = 0; i < watch->count; i++) {
		pthread_mutex_lock(&watch->watchers[i].warming);
		pthread_mutex_unlock(&watch->watchers[i].warming);
		if (watch->watchers[i].follower.running)
			TEMP_FAILURE_RETRY(sem_wait(&watch->watchers[i].let_go));
	}
}

void watch_free(struct watch *watch)
{
	for (size_t i = 0; i < watch->count; i++) {
		struct watcher *watcher = &watch->watchers[i];
		dismiss(&watcher->warmer);
		dismiss(&watcher->counter);
		dismiss(&watcher->follower);
		if (watcher->census)
			census_close(watcher->census);
		close_fd(&watcher->project);
	}
	free(watch->watchers);
	close_fd(&watch->stopping);
	close_fd(&watch->trouble);
}
