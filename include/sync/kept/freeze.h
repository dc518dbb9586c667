/*
 * During a run: gives the copy that an action works on (sync/live/live.h) an entry of the work beside the project,
 * as that was at one moment. What is then judged and copied out cannot change any more.
 */
#pragma once

#include "sync/files/pending.h"

struct frozen {
	bool is_whole;   /* it stood still, and nothing in it was open for writing */
	char *open_file; /* the name of one that was; or NULL */
	int64_t changed; /* the latest ctime in it, since the copies have their own */
};

/* The workspace is the copy's. Failure is -1 with errno set. */
int kept_freeze(const struct workspace *workspace, const char *path, struct frozen *frozen);
void frozen_free(struct frozen *frozen);
