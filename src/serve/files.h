/*
 * A client's file calls, and its look at the pending changes. The task names the sandbox and the way to cancel. An
 * error has the errno that the sandbox gave; more than limit bytes give EFBIG.
 */
#pragma once

#include <jansson.h>

#include "serve/task.h"

/* These two append to the file out. work is WORK_PATCH or WORK_CHANGES. */
int files_read(struct task *task, const char *path, int out, size_t limit, struct error *err);
int files_review(struct task *task, enum work work, int out, size_t limit, struct error *err);

/* input is a file, positioned at its start. */
int files_write(struct task *task, const char *path, int input, struct error *err);

/* The entries of one directory. */
json_t *files_list(struct task *task, const char *path, struct error *err);
