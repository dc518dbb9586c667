/* Between the filter, which judges settings, and the formats, which read and write them. */
#pragma once

#include "config/formats/filter.h"

enum { NESTING_LIMIT = 32 };

/* What became of a part of a text. */
enum copied { MALFORMED = -1, DROPPED, KEPT };

/* Each copies a text with plain line ends to filter->out, and returns whether it was well formed. */
typedef bool format_copier(struct filter *filter, const char *text);
format_copier copy_git, copy_ini, copy_python_ini, copy_yarnrc, copy_properties, copy_toml, copy_yaml, copy_json,
	copy_xml;

/* Where a setting stands. Its name is what the rule for secrets is asked about. */
struct setting_key {
	char *path; /* the names of the tables around it, and its own, with dots between them */
	char *name;
	int depth;
};

struct setting_key setting_key_below(const struct setting_key *parent, const char *name);
void setting_key_free(struct setting_key *key);

/* Appends a setting as it was spelled, or without the logins in its URLs, or not at all. */
enum copied filter_add(struct filter *filter, const struct setting_key *key, const char *value, const char *spelled,
		       size_t len);

/* Whether a table or a list is left out with all that it holds. */
bool filter_omits(struct filter *filter, const struct setting_key *key);

/* Reads a string in one or three quotes of either kind. Returns what follows, or NULL if it is not closed. */
const char *read_quoted(const char *at, struct buf *value);

/* Passes over white space, line ends, and comments that start with "#". */
const char *skip_blank(const char *at);

/* Copies a string, a word, a [list] or a {table} of TOML, whose separator is '=', or of YAML, whose is ':'. */
enum copied copy_inline(struct filter *filter, const struct setting_key *key, const char **at, char separator);

/* Reads a key of TOML, which may have several parts. Returns what follows, or NULL. */
const char *read_dotted_key(const char *at, const struct setting_key *parent, struct setting_key *key);

/* Copies a key, the separator and such a value. Unless it is kept, the caller takes back what was appended. */
enum copied copy_member(struct filter *filter, const struct setting_key *table, const char **at, char separator);
