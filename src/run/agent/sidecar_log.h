/* A sidecar's messages. It comes through a pipe, so that one that never stops cannot fill the disk. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct sidecar_log {
	int write_end; /* for its processes */
	int read_end;
	int file;   /* -1 if it is not kept */
	char *path; /* likewise NULL */
	size_t size;
	struct buf tail;
};

#define SIDECAR_LOG_INIT                                    \
	{                                                   \
		.write_end = -1, .read_end = -1, .file = -1 \
	}

/* The file is made in the session, unless that is NULL. */
int sidecar_log_open(struct sidecar_log *log, const char *session, const char *name, struct error *err);
void sidecar_log_add(struct sidecar_log *log, const char *data, size_t len);

/* Takes what is waiting in the pipe. */
void sidecar_log_drain(struct sidecar_log *log);

/* The last of it, on one line, for the caller to free. */
char *sidecar_log_tail(struct sidecar_log *log);
void sidecar_log_free(struct sidecar_log *log);
