/* Where a setting comes from, and the simple values that carry that with them. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

/* A higher rank wins. */
enum rank { RANK_BUILT_IN, RANK_CONFIG, RANK_PROJECT, RANK_PROFILE, RANK_COMMAND_LINE };

struct origin {
	enum rank rank;
	const char *label; /* a literal, or the policy's own */
};

/* A value picked from a list of words. */
struct choice {
	int value;
	struct origin origin;
};

struct name_rule {
	char *name;
	struct origin origin;
};

NAMED_VEC(name_rules, struct name_rule);

void name_rules_free(struct name_rules *rules);
