/* Says whether the host's git ignores one path. Nothing that a sandbox wrote has a say in that. */
#pragma once

#include "sync/ignored/walk_rules.h"

/* It points into itself, so it must not be moved once it is open. */
struct host_rules {
	struct ignoring ignoring;
	struct workspace workspace;
	struct walk_rules rules;
};

void host_rules_open(struct host_rules *self, const struct workspace *workspace, const struct ignoring *ignoring);

/* Whether a pattern matches the file at path, or a directory above it. */
bool host_rules_match(struct host_rules *self, const char *path);

/* That match. A path that ends in a slash is a directory's. */
struct ignore_match host_rules_find(struct host_rules *self, const char *path);

/* Whether git tracks it all the same. This reads the index. */
bool host_rules_track(struct host_rules *self, const char *path);

/* For the deleted paths of one walk, in its order, and not beside the calls above. An exception has no match. */
struct ignore_match host_rules_match_deleted(struct host_rules *self, struct node *node);
void host_rules_free(struct host_rules *self);
