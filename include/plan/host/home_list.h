/* Reads profiles/home.list, which says where tools keep their files and where secrets lie. */
#pragma once

#include "base/strv.h"
#include "plan/host/user.h"

/* The entries that bound what is shown unasked. Paths are real, and exist. A zeroed one has not been read. */
struct home_rules {
	struct strv shared;
	struct strv private;
	struct strv private_names; /* globs */
	struct strv markers;
	struct strv configs;
	struct strv scripts;  /* globs */
	struct strv prefixes; /* globs */
};

/* Adds the paths of the entries of one kind: where the variables put them, and where they are without those. */
void home_list_places(const char *kind, const struct user *user, struct strv *paths);

/* Only the first of these, since a tool that was moved no longer looks in its usual place. */
void home_list_paths(const char *kind, const struct user *user, struct strv *paths);

/* Adds the paths that a relative entry names in dir. */
void home_list_paths_in(const char *dir, const char *entry, struct strv *paths);

/* Returns rules, which the first call fills in. */
const struct home_rules *home_rules_read(struct home_rules *rules, const struct user *user);
void home_rules_free(struct home_rules *rules);
