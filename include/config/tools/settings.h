/* Reads a tool's settings, whatever their format, as a flat list of keys and values. Pure. */
#pragma once

#include "base/strv.h"

enum settings_format {
	FORMAT_NONE,
	FORMAT_JSON, /* comments and trailing commas are allowed */
	FORMAT_TOML,
	FORMAT_YAML,
	FORMAT_INI,   /* KEY=VALUE lines; a section's heading is a key like any other */
	FORMAT_LINES, /* a script: each line is a value of the key "line" */
};

/* In the order of the enum, ended by NULL. */
extern const char *const settings_format_names[];

/* Each element of a list is a setting of the list's key. */
struct key_value {
	char *key;   /* the names that lead to it, joined by dots */
	char *place; /* the same without ambiguity: it tells a dot in a name, and one table of a list from the next
		      */
	char *value;
};

NAMED_VEC(settings, struct key_value);

/*
 * False if the tool might read the text in another way than this did: it is malformed, or uses a rare part of its
 * format. settings then has what could be made out.
 */
bool settings_parse(struct settings *settings, enum settings_format format, const struct buf *text);
void settings_free(struct settings *settings);

/* Spares the parsing of a large file in which no key can match, by the last word of each glob. */
bool settings_may_have_key(const struct strv *globs, const char *text);

/* The rest is for the parsers. This is the way from the top of a file to a value. */
struct key_path {
	struct buf key;
	struct buf place;
};

/* A copy with one more name, or with NULL none. */
struct key_path key_path_with(const struct key_path *path, const char *name);
/* A copy that stands for one of the tables in a list. */
struct key_path key_path_at(const struct key_path *path, size_t index);
void key_path_free(struct key_path *path);

/* False, with nothing added, for a path that is longer than any tool's. That keeps memory in step with the text. */
bool settings_add(struct settings *settings, const struct key_path *path, const char *value);
bool key_path_is_too_long(const struct key_path *path);

bool settings_parse_toml(struct settings *settings, const char *text);
bool settings_parse_yaml(struct settings *settings, const char *text);
