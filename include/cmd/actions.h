/* The functions of the actions in config/actions.h. Each returns the exit code, or -1 with err filled. */
#pragma once

#include "cmd/ui/json.h"
#include "run/supervisor.h"
#include "sync/project.h"

enum { EXIT_NOT_ALL_DONE = 1, EXIT_USAGE = 2, EXIT_OWN_FAILURE = 125 };

/* What a server adds to a run, which then has no command of its own, and runs those that requests bring. */
struct served_run {
	int server;        /* gets READY; the run ends when its peer is closed */
	int cgroups;       /* the directory in which to make a cgroup; or -1 */
	bool is_transient; /* the server made the sandbox, and will remove it */
};

struct context {
	/* Borrowed. */
	const struct policy *policy;
	const struct user *user;
	struct report *report;
	const struct served_run *served; /* or NULL */

	struct view view; /* standard output */
	struct state state;
	struct owner owner;
	bool has_quit;                 /* the user wants no more questions */
	bool changes_may_be_elsewhere; /* the user was warned of a sandbox that may be the project's */
	struct run_outcome outcome;
	const struct strv *as_if_removed; /* the names of what a dry run has deleted so far; or NULL */
};

/* For an action that prints to standard output. It also sets the report's verbosity. */
struct context context_for(const struct policy *policy, const struct user *user, struct report *report);
void context_free(struct context *context);

/* Flushes standard output, reports the error if result is -1, and returns the exit code. */
int action_exit_code(int result, struct report *report, struct error *err);

typedef int action_function(struct context *context, struct error *err);

action_function cmd_run;
action_function cmd_check_diff;
action_function cmd_sync_out;
action_function cmd_sync_in;
action_function cmd_undo;
action_function cmd_import;
action_function cmd_update;
action_function cmd_unlock;
action_function cmd_abort;
action_function cmd_grant; /* and --revoke */
action_function cmd_resume;
action_function cmd_remove;
action_function cmd_prune;
action_function cmd_remove_served;    /* a sandbox that a server made: 1 if it had to be kept */
action_function cmd_remove_abandoned; /* all that dead servers left */
action_function cmd_snapshot;
action_function cmd_restore;
action_function cmd_remove_snapshot;
action_function cmd_build;
action_function cmd_init;
action_function cmd_history;
action_function cmd_replay;
action_function cmd_setup;
action_function cmd_update_docs;
action_function cmd_doctor;
action_function cmd_demo;
action_function cmd_print_config;
action_function cmd_version;
action_function cmd_help;

action_function cmd_list_sandboxes;
action_function cmd_list_snapshots;
action_function cmd_list_boxes;
action_function cmd_list_images;
action_function cmd_list_profiles;
action_function cmd_list_docs;
action_function cmd_list_backends;

/* Ends a --list: prints list under key for --json, and else the cells as render_table() does. Returns 0. */
int print_list(const struct context *context, const char *key, json_t *list, const char *columns,
	       const struct strv *cells, const char *if_empty);
/* Shows reviewed projects as --check-diff --patch does. */
int show_patch(const struct context *context, const struct projects *projects, struct error *err);
/* What cmd_import(), cmd_sync_out() and cmd_sync_in() do with projects that are locked, open and normalized. */
int import_projects(struct context *context, struct projects *projects, enum import how, struct error *err);
int sync_out_projects(struct context *context, struct projects *projects, struct error *err);
/* Without may_reset it discards only what is pending. */
int sync_in_projects(struct context *context, struct projects *projects, bool may_reset, struct error *err);
