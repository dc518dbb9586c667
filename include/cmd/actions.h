/* The actions: all that a front end calls. Each returns the exit code, or -1 with err filled. */
#pragma once

#include "cmd/ui/view.h"
#include "run/supervisor.h"
#include "sync/project.h"

enum { EXIT_NOT_ALL_DONE = 1, EXIT_USAGE = 2, EXIT_OWN_FAILURE = 125 };

/* What a server adds to a run, which then has no command and is reached by guests alone. */
struct tenure {
	int tether;        /* gets READY; the run ends when its peer is closed */
	int cgroups;       /* the directory in which to make a cgroup; or -1 */
	bool is_transient; /* the server made the sandbox, and will remove it */
};

struct context {
	/* Borrowed. */
	const struct policy *policy;
	const struct user *user;
	struct report *report;
	const struct tenure *tenure; /* or NULL */

	struct view view; /* standard output */
	struct state state;
	struct owner owner;
	bool has_quit; /* the user wants no more questions */
	bool aborted;  /* the run, by --abort */
	bool in_doubt; /* a sandbox that cannot be tied to the project may hold its changes, and has been named */
	enum interrupt interrupt;
};

void context_free(struct context *context);

typedef int operation(struct context *context, struct error *err);

operation op_run;
operation op_check_diff;
operation op_sync_out;
operation op_sync_in;
operation op_undo;
operation op_import;
operation op_unlock;
operation op_abort;
operation op_remove;
operation op_prune;
operation op_retire;           /* a sandbox that a server made: 1 if it had to be kept */
operation op_retire_abandoned; /* all that dead servers left */
operation op_snapshot;         /* also removes one */
operation op_restore;
operation op_on_box; /* any of ACTIONS_ON_BOXES */
operation op_build;
operation op_init;
operation op_replay;
operation op_list;
operation op_setup;
operation op_update_docs;
operation op_doctor;
operation op_demo;

/* What --list shows besides profiles. */
operation list_sandboxes;
operation list_snapshots;
operation list_boxes;
operation list_images;
operation list_docs;
operation list_backends;

/* Shows reviewed projects as --check-diff --patch does. */
int show_patch(const struct context *context, const struct projects *projects, struct error *err);
/* What op_import(), op_sync_out() and op_sync_in() do with projects that are locked, open and settled. */
int import_projects(struct context *context, struct projects *projects, enum import how, struct error *err);
int sync_out_projects(struct context *context, struct projects *projects, struct error *err);
/* Without may_reset it discards only what is pending. */
int sync_in_projects(struct context *context, struct projects *projects, bool may_reset, struct error *err);
