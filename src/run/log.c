#include "run/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "base/text.h"
#include "state/session.h"

/* What comes this soon after a burst's first byte is part of it, so that a flood costs few lines of timing. */
enum { BURST_MILLISECONDS = 5 };
enum { DEFAULT_LIMIT = 100 << 20 };

char *run_log_timing_path(const char *log)
{
	size_t stem = strlen(log) - (text_ends_with(log, ".log") ? strlen(".log") : 0);
	return xasprintf("%.*s.timing", (int)stem, log);
}

static void put(struct run_log *record, int fd, const void *data, size_t len)
{
	if (!record->failure && (fd < 0 || write_all(fd, data, len) < 0))
		record->failure = errno;
	record->room -= (int64_t)len;
}

int run_log_open(struct run_log *record, const char *session, const char *kind, int64_t limit, struct error *err)
{
	AUTO_FREE char *path = NULL;
	if ((record->fd = session_open_log(session, kind, &path, err)) < 0)
		return -1;
	char heading[64];
	struct tm local = { 0 };
	localtime_r(&(time_t){ time(NULL) }, &local);
	put(record, record->fd, heading, strftime(heading, sizeof(heading), RECORD_HEADING "%F %T%z\n", &local));
	record->timing_path = run_log_timing_path(path);
	record->room = limit ? limit : DEFAULT_LIMIT;
	record->marked = clock_milliseconds();
	return 0;
}

static void end_burst(struct run_log *record)
{
	if (!record->untimed)
		return;
	if (record->timing < 0)
		record->timing = open(record->timing_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	char line[64];
	long long pause = record->burst - record->marked;
	int len = snprintf(line, sizeof(line), "%lld.%03lld %zu\n", pause / 1000, pause % 1000, record->untimed);
	put(record, record->timing, line, (size_t)len);
	record->marked = record->burst;
	record->untimed = 0;
}

static void add(struct run_log *record, const void *data, size_t len)
{
	static const char farewell[] = "\r\nagentwrap: the log ends here, at --log-limit\r\n";
	int64_t now = clock_milliseconds();
	if (now - record->burst > BURST_MILLISECONDS)
		end_burst(record);
	if (!record->untimed)
		record->burst = now;
	size_t kept = MIN(len, (size_t)MAX(record->room, 0));
	put(record, record->fd, data, kept);
	record->untimed += kept;
	record->full = kept < len;
	if (record->full) {
		put(record, record->fd, farewell, strlen(farewell));
		record->untimed += strlen(farewell);
	}
}

void run_log_add(struct run_log *record, const void *data, size_t len)
{
	pthread_mutex_lock(&record->lock);
	if (record->fd >= 0 && !record->failure && !record->full)
		add(record, data, len);
	pthread_mutex_unlock(&record->lock);
}

void run_log_flush(struct run_log *record)
{
	pthread_mutex_lock(&record->lock);
	end_burst(record);
	pthread_mutex_unlock(&record->lock);
}

void run_log_free(struct run_log *record)
{
	close_fd(&record->fd);
	close_fd(&record->timing);
	replace_text(&record->timing_path, NULL);
}
