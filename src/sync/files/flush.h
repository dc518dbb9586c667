/*
 * Puts a journal's work on disk. A few files are flushed one by one, so that a small sync does not wait for
 * whatever else is dirty; for many, one flush of each file system is far cheaper.
 */
#pragma once

#include "sync/files/journal.h"

/* Whether each file has to be made durable as it is written. */
bool flush_goes_by_file(const struct journal *journal);

/* Before the host changes: the new contents, and the entries that were saved. */
int flush_staged(const struct journal *journal, struct error *err);

/* After it has changed, in either direction. */
int flush_host(const struct journal *journal, struct error *err);
