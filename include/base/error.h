/*
 * Errors that gather context on the way up. A function that takes a struct error returns a negative number, or
 * NULL, exactly when it has filled it. The text reads "what failed: why; what to do".
 */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"

struct error {
	char *text;
	int code;     /* the errno behind it, or 0 */
	bool usage;   /* the command line is at fault */
	bool advised; /* the text ends with a next step */
};

PRINTF_LIKE(2, 3) void error_set(struct error *err, const char *format, ...);
PRINTF_LIKE(2, 3) void error_set_errno(struct error *err, const char *format, ...);
PRINTF_LIKE(2, 3) void error_prefix(struct error *err, const char *format, ...);
PRINTF_LIKE(2, 3) void error_advise(struct error *err, const char *format, ...);

/* Each is worth -1, in a way that static analysis can see. */
#define fail(err, ...) (error_set(err, __VA_ARGS__), -1)
#define fail_errno(err, ...) (error_set_errno(err, __VA_ARGS__), -1)
#define fail_usage(err, ...) (error_set(err, __VA_ARGS__), (err)->usage = true, -1)
#define fail_as(err, number, ...) (error_set(err, __VA_ARGS__), (err)->code = (number), -1)
#define fail_context(err, ...) (error_prefix(err, __VA_ARGS__), -1)
#define fail_advice(err, ...) (error_advise(err, __VA_ARGS__), -1)

/* Adds the usual next step for the errno, unless a caller has given a better one. */
void error_advise_default(struct error *err);
void error_free(struct error *err);
