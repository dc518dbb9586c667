/* What profiles/configs.list says about the settings of other tools. The list explains each kind of line. */
#pragma once

#include "base/vec.h"

enum tool_rule_kind {
	TOOL_FILE,
	TOOL_SYSTEM,
	TOOL_EXPANDS,
	TOOL_INCLUDE,
	TOOL_SHOW,
	TOOL_SHOW_FILE,
	TOOL_HOOKS,
	TOOL_CA,
	TOOL_STORE,
	TOOL_COMMAND,
	TOOL_FILES,
	TOOL_REGISTRY,
	TOOL_SECRET,
	TOOL_PLAIN,
	TOOL_PROXY,
	TOOL_OMIT,
};

struct tool_rule {
	enum tool_rule_kind kind;
	const char *text;
	const char *format; /* of a file */
	const char *entry;  /* of the directory that a key names, if only that is meant; or NULL */
};

struct tool_rules {
	const char *name;
	char *label;         /* "git's settings" */
	const char *profile; /* or NULL */
	const char *base;    /* likewise */
	VEC(struct tool_rule) rules;
};

struct tool_list {
	char *text; /* which the rest points into */
	VEC(struct tool_rules) tools;
};

void tool_list_read(struct tool_list *list);
void tool_list_free(struct tool_list *list);

/* The tool of that name, which the list must have. */
const struct tool_rules *tool_list_find(const struct tool_list *list, const char *name);

/* Whether the rule is for a key that names a file, a directory or a registry, and matches this one. */
bool tool_rule_names(const struct tool_rule *rule, const char *key);

/* Whether a rule of this kind matches the key, or with NULL whether there is one. */
bool tool_rules_have(const struct tool_rules *tool, enum tool_rule_kind kind, const char *key);
