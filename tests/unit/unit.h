/* What the unit tests share. Each TEST() adds itself to the run. */
#pragma once

#include <check.h>

#include "base/strv.h"

void unit_add(const TTest *test, int rows);

/* Runs once for each element of a table, with its index in row. */
#define TEST_EACH(name, table) TEST_ROWS(name, (int)ARRAY_LEN(table))
#define TEST(name) TEST_ROWS(name, 1)

#define TEST_ROWS(name, rows)                                                  \
	static void name(int row);                                             \
	__attribute__((constructor)) static void add_##name(void)              \
	{                                                                      \
		static const TTest test = { #name, name, __FILE__, __LINE__ }; \
		unit_add(&test, rows);                                         \
	}                                                                      \
	static void name(int row)

#define assert_has(text, part) ck_assert_msg(strstr(text, part), "'%s' lacks '%s'", text, part)

/* Compares a string, which may be NULL, and frees it. */
#define assert_made(made, wanted)                   \
	do {                                        \
		AUTO_FREE char *made_ = (made);     \
		ck_assert_pstr_eq(made_, (wanted)); \
	} while (0)

/* The strings, each followed by "|". */
char *joined(const struct strv *list);
