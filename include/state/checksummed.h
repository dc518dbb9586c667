/*
 * Records whose loss or damage must not pass unnoticed. Beside each stands a symlink NAME.sum, whose target is the
 * MD5 of its contents. That is absent while the record is replaced, and in earlier formats. Failure is -1 with
 * errno set.
 */
#pragma once

#include "base/buf.h"

/* Fails with EBADMSG if it is not what was written, and with ENOENT if nothing was. */
int checksummed_read(int dir, const char *name, struct buf *out);
/* Durably. No contents remove it. */
int checksummed_write(int dir, const char *name, const void *data, size_t len);

/* Whether these are the contents that were written. */
bool checksummed_matches(int dir, const char *name, const void *data, size_t len);

/* For a record of any size that is written and read by other means. It gets its sum only if there is room. */
int checksummed_drop_sum(int dir, const char *name);
void checksummed_add_sum(int dir, const char *name);
int checksummed_check(int dir, const char *name);

/* Gives another directory the record, by hard links. */
int checksummed_share(int from, int to, const char *name);
