/* The option table: one row gives a flag, its INI key, its help line and what it does to a policy. */
#pragma once

#include "config/policy.h"

enum arity {
	ARG_NONE,     /* true or false in a file */
	ARG_OPTIONAL, /* only as --flag=VALUE */
	ARG_ONE,
	ARG_TWO,
};

enum group {
	GROUP_ACTIONS,
	GROUP_REVIEW,
	GROUP_AGENTS,
	GROUP_SANDBOXES,
	GROUP_BOXES,
	GROUP_SERVING,
	GROUP_MOUNTS,
	GROUP_ENV,
	GROUP_GRANTS,
	GROUP_RUN,
	GROUP_OUTPUT,
	GROUP_COUNT
};

struct setting;

struct option {
	const char *flag; /* without dashes; NULL if only files have it */
	const char *key;  /* "section.name"; NULL if only the command line has it */
	enum arity arity;
	const char *operand; /* how help names the value */
	enum group group;
	int (*apply)(struct policy *policy, const struct setting *setting, struct error *err);
	const char *help;

	/* For the handler: a constant or the offset of a field, and the words of a choice. */
	size_t detail;
	const char *const *words;
	const char *implied; /* the value when an optional one is left out */
	const char *joiner;  /* what parts two values in a file */
	enum if_missing if_missing;
	bool negated;     /* the key says the opposite of the flag */
	unsigned actions; /* a bit for each action that takes it; 0 for all */
	bool common;      /* shown by the short help */
};

/* One use of an option. */
struct setting {
	const struct option *option;
	const char *value;
	const char *second;
	bool on;
	struct origin origin;
	void *section; /* the agent, sidecar or docs that it describes; NULL for the run */
};

extern const struct option options[];
extern const size_t option_count;
extern const char *const group_titles[GROUP_COUNT];

const struct option *option_by_flag(const char *flag);
const struct option *option_by_key(const char *key);

/* The flag for what other tools call by this word; or NULL. */
const char *option_guess_flag(const char *word);
/* The first flag, other than an action, that starts with the word; or NULL. */
const char *option_complete_flag(const char *word);
/* The flag, or key, that a mistyped one most likely meant; NULL if none is close. */
const char *option_suggest_flag(const char *word);
const char *option_suggest_key(const char *word);
