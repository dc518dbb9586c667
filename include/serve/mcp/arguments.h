/*
 * The arguments of a tool, or of a request. Each function leaves its result as it is when the argument is absent or
 * null, which models often send for one that they mean to leave out. A mistake has the code EINVAL.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"

const json_t *argument_find(const json_t *arguments, const char *key);

/* Fails unless arguments is an object with no other keys than these, or is absent. */
int arguments_check(const json_t *arguments, const char *const *keys, struct error *err);

/* A string, which may hold a NUL. */
int argument_string(const json_t *arguments, const char *key, bool required, const json_t **string,
		    struct error *err);
/* One that does not. */
int argument_text(const json_t *arguments, const char *key, bool required, const char **text, struct error *err);
int argument_number(const json_t *arguments, const char *key, double least, double most, double *number,
		    struct error *err);
int argument_flag(const json_t *arguments, const char *key, bool *flag, struct error *err);
