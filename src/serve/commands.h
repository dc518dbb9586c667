/* Running a client's command or Python code, and reporting the outcome. */
#pragma once

#include "serve/task.h"

enum language { LANGUAGE_SHELL, LANGUAGE_PYTHON };

/* "stdout" and "stderr". */
extern const char *const stream_keys[2];

/* Reads command or code, stdin and timeout. other is the one further key that the caller has a use for. */
int command_start(struct task *task, enum language language, const json_t *arguments, const char *other,
		  struct error *err);

/* Once all output is read: the exit code, and why it ended. */
json_t *command_outcome(struct task *task);

/* Reads all output, and returns the outcome with the first and the last of each stream, in all limit bytes. */
json_t *command_collect(struct task *task, size_t limit);
