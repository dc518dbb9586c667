/* All the sandboxes in the state directory, and taking one out of it. */
#pragma once

#include "state/sandbox.h"

struct sandbox_list_entry {
	char *project;
	char *name;
	char *directory; /* its name in the state */
	char *inode;     /* as state/dir_identity.h has it; or NULL */
	bool has_layer;
};

NAMED_VEC(sandbox_list, struct sandbox_list_entry);

/* Sorted by project and name. With a project, only its own are opened. */
void sandbox_list_load(struct sandbox_list *sandboxes, const struct state *state, const char *project);
void sandbox_list_keep_named(struct sandbox_list *sandboxes, const char *name);
void sandbox_list_free(struct sandbox_list *sandboxes);

/* Under its lock. It leaves its place in one step, so a kill leaves it whole or gone. */
int sandbox_remove(struct sandbox *sandbox, const struct state *state, struct error *err);

/* Adds the names of what such a kill left. */
void sandbox_list_leftovers(const struct state *state, struct strv *names);
