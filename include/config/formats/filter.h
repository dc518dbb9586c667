/*
 * Copies another tool's settings without their secrets. Pure.
 *
 * The copy is written anew from the settings that were understood and found harmless. So it has no comments, in
 * which no rule could tell an old token from prose, and a text that is not understood yields no copy at all.
 */
#pragma once

#include "config/policy.h"
#include "config/tool_rules.h"

enum { CONFIG_SIZE_LIMIT = 256 << 10 };

/* The value of a key that names a file, a directory or a registry. */
struct named_value {
	const struct tool_rule *rule;
	char *value;
};

struct filter {
	/* Set by the caller. */
	const struct tool_rules *tool;
	const struct policy *policy; /* which says what variables the sandbox has, and whether it has a proxy */

	struct buf out;
	VEC(struct named_value) named;
	bool found_secret;
	bool is_past_limit;
};

/* format is a word of profiles/configs.list. False, with nothing in out or named, if text is not in that format. */
bool filter_copy(struct filter *filter, const char *format, const struct buf *text);
void filter_free(struct filter *filter);

/* Whether a copy would lack this setting, if the sandbox had each variable. name is path's end as it was spelled.
 */
bool filter_is_secret(const struct tool_rules *tool, const char *path, const char *name, const char *value);

/* Whether a text seems to have a secret anywhere, even in a comment. It is a guess, and no copy relies on it. */
bool filter_suspects(const char *text);
