/* Reads profiles/held.list, which explains its own format, and finds the row that a path falls under. */
#pragma once

#include "config/tools/settings.h"

/* The file at the top of a virtualenv. */
#define VIRTUALENV_MARK "pyvenv.cfg"

enum held_kind {
	HELD_ALWAYS, /* unless the row has harmless keys, and only those change */
	HELD_PACKAGES,
	HELD_WORK_TREES,
	HELD_ACTIVATION, /* from here on they are Python's, and count in installed packages too */
	HELD_INTERPRETER,
	HELD_STARTUP,
	HELD_INSTALLED,
	HELD_SITE_PATHS,
	HELD_PATHS,
	HELD_BYTECODE,
};

struct held_row {
	const char *reason;
	enum held_kind kind;
	enum settings_format format;
	bool stays;           /* a change to harmless keys is held too, but quietly */
	struct strv harmless; /* globs, as are the next four */
	struct strv commands;
	struct strv paths;
	struct strv sources;
	struct strv starts;
	struct strv mentions;
	struct strv loads;
	struct strv scripts; /* the key of a table of scripts, and then the programs that run one by its name */
};

/* Whether the row counts only in a virtualenv that the host has. */
static inline bool held_row_needs_virtualenv(const struct held_row *row)
{
	return row->kind == HELD_ACTIVATION || row->kind == HELD_INTERPRETER;
}

/* Makes a change to this key of the row's table of scripts held. False if it already was. */
bool held_row_hold_script(struct held_row *row, const char *key);

/* For a row's KEY[=VALUE]. */
bool held_glob_matches(const char *glob, const struct key_value *setting);

struct held_pattern {
	char *spelled;
	char *anchored; /* in lower case, after a slash */
	size_t row;
};

struct held_list {
	struct strv lines; /* own the reasons */
	VEC(struct held_row) rows;
	VEC(struct held_pattern) patterns;
	VEC(struct held_pattern) user_files; /* anchored is NULL */
	struct buf initials;                 /* the first character of each of patterns */
};

void held_list_load(struct held_list *list);
void held_list_free(struct held_list *list);

struct held_match {
	const struct held_row *row; /* or NULL */
	size_t start;               /* where in the path its pattern begins, or the packages that it is in */
	bool in_package;
};

/* For an entry other than a directory. A link also stands for all below it. */
struct held_match held_list_match(const struct held_list *list, const char *path, bool is_link);

/* Whether what a directory holds belongs to installed packages. */
bool held_list_is_in_package(const struct held_list *list, const char *dir);

/* Whether the pattern's first name is the one that rest, in lower case, starts with. */
bool held_pattern_starts(const struct held_pattern *pattern, const char *rest);
