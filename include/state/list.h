/* All the sandboxes in the state directory, and taking one out of it. */
#pragma once

#include "state/sandbox.h"

struct inventory_entry {
	char *project;
	char *name;
	char *directory; /* its name in the state */
	char *inode;     /* as state/dir_identity.h has it; or NULL */
	bool has_layer;
};

struct inventory {
	struct inventory_entry *items;
	size_t len;
	size_t capacity;
};

/* Sorted by project and name. With a project, only its own are opened. */
void inventory_take(struct inventory *inventory, const struct state *state, const char *project);
void inventory_keep_named(struct inventory *inventory, const char *name);
void inventory_free(struct inventory *inventory);

/* Under its lock. It leaves its place in one step, so a kill leaves it whole or gone. */
int sandbox_remove(struct sandbox *sandbox, const struct state *state, struct error *err);

/* Adds the names of what such a kill left. */
void inventory_list_remains(const struct state *state, struct strv *names);
