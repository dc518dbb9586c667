#include "run/agent/sidecar_log.h"

#include <sys/param.h>

#include "base/sys/fd.h"
#include "base/text.h"
#include "state/session.h"

enum { SIZE_LIMIT = 16 << 20, TAIL_SIZE = 600, PIPE_SIZE = 65536 };

int sidecar_log_open(struct sidecar_log *log, const char *session, const char *name, struct error *err)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "cannot take its messages");
	log->read_end = ends[0];
	log->write_end = ends[1];
	if (fcntl(log->read_end, F_SETFL, O_NONBLOCK) < 0)
		return fail_errno(err, "cannot take its messages");
	AUTO_FREE char *kind = xasprintf("sidecar_%s", name);
	return session && (log->file = session_open_log(session, kind, &log->path, err)) < 0 ? -1 : 0;
}

void sidecar_log_add(struct sidecar_log *log, const char *data, size_t len)
{
	static const char cut[] = "\nagentwrap: the log ends here, at its limit of 16 MiB\n";
	size_t room = SIZE_LIMIT - log->size;
	write_all(log->file, data, MIN(len, room));
	log->size += MIN(len, room);
	if (len > room) {
		write_all(log->file, cut, strlen(cut));
		close_fd(&log->file);
	}

	buf_add(&log->tail, data, len);
	if (log->tail.len > TAIL_SIZE) {
		memmove(log->tail.data, log->tail.data + log->tail.len - TAIL_SIZE, TAIL_SIZE);
		buf_truncate(&log->tail, TAIL_SIZE);
	}
}

void sidecar_log_drain(struct sidecar_log *log)
{
	char data[PIPE_SIZE];
	ssize_t len = read(log->read_end, data, sizeof(data));
	if (len > 0)
		sidecar_log_add(log, data, (size_t)len);
}

char *sidecar_log_tail(struct sidecar_log *log)
{
	sidecar_log_drain(log);
	for (size_t i = 0; i < log->tail.len; i++)
		if (!log->tail.data[i] || log->tail.data[i] == '\n')
			log->tail.data[i] = ' ';
	AUTO_FREE char *line = xstrdup(buf_text(&log->tail));
	return xstrdup(text_trim(line));
}

void sidecar_log_free(struct sidecar_log *log)
{
	sidecar_log_drain(log);
	close_fd(&log->write_end);
	close_fd(&log->read_end);
	close_fd(&log->file);
	free(log->path);
	buf_free(&log->tail);
}
