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

static void put(struct run_log *log, int fd, const void *data, size_t len)
{
	if (!log->failure && (fd < 0 || write_all(fd, data, len) < 0))
		log->failure = errno;
	log->room -= (int64_t)len;
}

int run_log_open(struct run_log *log, const char *session, const char *kind, int64_t limit, struct error *err)
{
	AUTO_FREE char *path = NULL;
	if ((log->fd = session_open_log(session, kind, &path, err)) < 0)
		return -1;
	char heading[64];
	struct tm local = { 0 };
	localtime_r(&(time_t){ time(NULL) }, &local);
	put(log, log->fd, heading, strftime(heading, sizeof(heading), RECORD_HEADING "%F %T%z\n", &local));
	log->timing_path = run_log_timing_path(path);
	log->room = limit ? limit : DEFAULT_LIMIT;
	log->marked = clock_milliseconds();
	return 0;
}

static void end_burst(struct run_log *log)
{
	if (!log->untimed)
		return;
	if (log->timing < 0)
		log->timing = open(log->timing_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	char line[64];
	long long pause = log->burst - log->marked;
	int len = snprintf(line, sizeof(line), "%lld.%03lld %zu\n", pause / 1000, pause % 1000, log->untimed);
	put(log, log->timing, line, (size_t)len);
	log->marked = log->burst;
	log->untimed = 0;
}

static void add(struct run_log *log, const void *data, size_t len)
{
	static const char last_line[] = "\r\nagentwrap: the log ends here, at --log-limit\r\n";
	int64_t now = clock_milliseconds();
	if (now - log->burst > BURST_MILLISECONDS)
		end_burst(log);
	if (!log->untimed)
		log->burst = now;
	size_t kept = MIN(len, (size_t)MAX(log->room, 0));
	put(log, log->fd, data, kept);
	log->untimed += kept;
	log->full = kept < len;
	if (log->full) {
		put(log, log->fd, last_line, strlen(last_line));
		log->untimed += strlen(last_line);
	}
}

void run_log_add(struct run_log *log, const void *data, size_t len)
{
	pthread_mutex_lock(&log->lock);
	if (log->fd >= 0 && !log->failure && !log->full)
		add(log, data, len);
	pthread_mutex_unlock(&log->lock);
}

void run_log_finish(struct run_log *log, struct report *report)
{
	end_burst(log);
	if (log->failure)
		report_warning(report, "the log is incomplete: %s; free some space, or use --no-log",
			       strerror(log->failure));
	else if (log->full)
		report_note(report, "the log holds only the start of the output; --log-limit allows more");
}

void run_log_free(struct run_log *log)
{
	close_fd(&log->fd);
	close_fd(&log->timing);
	replace_text(&log->timing_path, NULL);
}
