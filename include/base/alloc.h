/* Memory: allocation that cannot fail, and release by scope. Running out of memory aborts. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

/* AUTO(plan) plan = { 0 }; declares a struct plan that plan_free() releases at the end of the scope. */
#define AUTO(type) __attribute__((cleanup(type##_free))) struct type
#define AUTO_FREE __attribute__((cleanup(free_indirect)))

/* Moves ownership out of a variable, leaving NULL. */
#define take_ptr(place)                             \
	__extension__({                             \
		typeof(*(place)) taken_ = *(place); \
		*(place) = NULL;                    \
		taken_;                             \
	})

static inline void free_indirect(void *place)
{
	free(*(void **)place);
}

NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *old, size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t len);
NEVER_NULL PRINTF_LIKE(1, 2) char *xasprintf(const char *format, ...);
NEVER_NULL PRINTF_LIKE(1, 0) char *xvasprintf(const char *format, va_list args);

/* Frees what *place held and stores value, which it takes, there. */
void replace_text(char **place, char *value);
