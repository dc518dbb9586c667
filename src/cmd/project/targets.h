/* What the actions that take --box work on: that box, or else the sandbox of each project. */
#pragma once

#include "cmd/actions.h"
#include "cmd/ui/json.h"
#include "run/image/box.h"

/* One of the two is NULL. */
struct target {
	struct project *project;
	const struct box *box;
};

/* -1 if there is no such box or sandbox yet. */
static inline int target_dir(struct target target)
{
	return target.box ? target.box->dir : target.project->files.sandbox.dir;
}

static inline const char *target_label(struct target target)
{
	return target.box ? target.box->label : target.project->files.sandbox.label;
}

struct targets {
	struct target *items;
	size_t len;
	size_t capacity;
	struct projects projects;
	struct box box;
	json_t *results;
};

#define TARGETS_INIT            \
	{                       \
		.box = BOX_INIT \
	}

/* Fails unless each exists. A box is locked, as by a run unless exclusive is set; sandboxes are only looked up. */
int targets_find(struct targets *targets, struct context *context, bool exclusive, struct error *err);
/* For an action that replaces their files: each is locked exclusively, and a sandbox is also open and normalized.
 */
int targets_lock(struct targets *targets, struct context *context, struct error *err);
/* Records for --json whether the action, named by key, was done. label is a snapshot's, or NULL. Returns the
 * record. */
json_t *targets_add_result(struct targets *targets, struct target target, const char *key, bool done,
			   const char *label);
/* Prints those records, if --json was given. */
void targets_print_results(const struct targets *targets, const struct context *context);
void targets_free(struct targets *targets);
