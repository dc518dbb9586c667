/* The table of actions: what each one takes and needs, and what carries it out. Their flags are in options.c. */
#pragma once

#include <stdbool.h>

#include "config/libexec.h"

/* What the words that are no options name. */
enum operands { TAKES_PROJECTS, TAKES_NOTHING, TAKES_DOCS };

/* The projects that are meant if none is named and the working directory is in none. */
enum fallback { FALLBACK_NONE, FALLBACK_LAST_RUN, FALLBACK_LAST_REVIEW };

struct action_info {
	const char *name;    /* as typed, without dashes; NULL for a run */
	const char *program; /* the one in libexec that agentwrap executes, with the same arguments; or NULL */
	enum operands operands;
	enum fallback fallback;
	bool describes_agentwrap; /* so it works inside a sandbox too */
	bool skips_config;
	bool runs_command;
	bool serves;
	bool creates_sandbox;
	bool joins_run;        /* it is about the run in progress, even if the project has moved since that began */
	bool deletes_sandbox;  /* with --force even one whose records cannot be read */
	bool takes_paths;      /* a word that names something inside a project narrows the action to that */
	bool applies_changes;  /* to the project, so there has to be a real one */
	bool works_live;       /* during a run it works on a copy of the sandbox, and writes that back */
	bool locks_project;    /* besides the sandbox, since it writes there */
	bool project_optional; /* its directory may have been deleted */
	bool ignores_changes;  /* so there is no warning of those that a moved project may have left behind */
	bool no_name_hint;     /* if the sandbox is empty, the project's other sandboxes are not pointed out */
};

/*
 * ROW(ID, function, name, properties...). The function is declared in cmd/actions.h, and only cmd/main.c expands
 * that column. It is NULL if a program carries the action out.
 */
/* clang-format off */
#define ACTION_TABLE(ROW) \
	ROW(RUN, cmd_run, NULL, .runs_command = true, .creates_sandbox = true) \
	ROW(ENTER, cmd_run, NULL, .runs_command = true, .joins_run = true, .fallback = FALLBACK_LAST_RUN) \
	ROW(CHECK_DIFF, cmd_check_diff, "check-diff", .takes_paths = true, .fallback = FALLBACK_LAST_RUN) \
	ROW(SYNC_OUT, cmd_sync_out, "sync-out", .applies_changes = true, .locks_project = true, \
	    .takes_paths = true, .works_live = true, .fallback = FALLBACK_LAST_REVIEW) \
	ROW(SYNC_IN, cmd_sync_in, "sync-in", .takes_paths = true, .works_live = true) \
	ROW(UNDO, cmd_undo, "undo", .locks_project = true, .works_live = true) \
	ROW(IMPORT, cmd_import, "import", .applies_changes = true, .locks_project = true, .works_live = true) \
	ROW(UPDATE, cmd_update, "update", .works_live = true) \
	ROW(UNLOCK, cmd_unlock, "unlock", .ignores_changes = true) \
	ROW(ABORT, cmd_abort, "abort", .joins_run = true, .project_optional = true, .ignores_changes = true) \
	ROW(GRANT, cmd_grant, "grant", .joins_run = true, .ignores_changes = true, .no_name_hint = true) \
	ROW(REVOKE, cmd_grant, "revoke", .joins_run = true, .ignores_changes = true, .no_name_hint = true) \
	ROW(REMOVE, cmd_remove, "remove", .deletes_sandbox = true, .project_optional = true, .no_name_hint = true) \
	ROW(PRUNE, cmd_prune, "prune", .project_optional = true) \
	ROW(SNAPSHOT, cmd_snapshot, "snapshot") \
	ROW(RESTORE, cmd_restore, "restore", .takes_paths = true, .works_live = true, .no_name_hint = true) \
	ROW(REMOVE_SNAPSHOT, cmd_remove_snapshot, "remove-snapshot", .project_optional = true, \
	    .no_name_hint = true) \
	ROW(HISTORY, cmd_history, "history", .fallback = FALLBACK_LAST_RUN, .ignores_changes = true, \
	    .no_name_hint = true) \
	ROW(REPLAY, cmd_replay, "replay", .fallback = FALLBACK_LAST_RUN, .ignores_changes = true, \
	    .no_name_hint = true) \
	ROW(BUILD, cmd_build, "build", .operands = TAKES_NOTHING) \
	ROW(INIT, cmd_init, "init") \
	ROW(UPDATE_DOCS, NULL, "update-docs", .program = SETUP_PROGRAM, .operands = TAKES_DOCS) \
	ROW(SETUP, NULL, "setup", .program = SETUP_PROGRAM, .operands = TAKES_NOTHING) \
	ROW(MCP, NULL, "mcp", .program = SERVE_PROGRAM, .serves = true) \
	ROW(SERVE, NULL, "serve", .program = SERVE_PROGRAM, .serves = true) \
	ROW(DOCTOR, cmd_doctor, "doctor", .operands = TAKES_NOTHING, .skips_config = true) \
	ROW(DEMO, cmd_demo, "demo", .operands = TAKES_NOTHING, .skips_config = true) \
	ROW(PRINT_CONFIG, cmd_print_config, "print-config", .operands = TAKES_NOTHING, .describes_agentwrap = true) \
	ROW(VERSION, cmd_version, "version", .operands = TAKES_NOTHING, .describes_agentwrap = true) \
	ROW(HELP, cmd_help, "help", .operands = TAKES_NOTHING, .describes_agentwrap = true) \
	/* In the order of list_words. The option table knows them all as LIST. */ \
	ROW(LIST, cmd_list_sandboxes, "list", .project_optional = true) \
	ROW(LIST_SNAPSHOTS, cmd_list_snapshots, "list=snapshots", .project_optional = true) \
	ROW(LIST_BOXES, cmd_list_boxes, "list=boxes", .operands = TAKES_NOTHING) \
	ROW(LIST_IMAGES, cmd_list_images, "list=images", .operands = TAKES_NOTHING) \
	ROW(LIST_PROFILES, cmd_list_profiles, "list=profiles", .operands = TAKES_NOTHING) \
	ROW(LIST_DOCS, NULL, "list=docs", .program = SETUP_PROGRAM, .operands = TAKES_NOTHING) \
	ROW(LIST_BACKENDS, cmd_list_backends, "list=backends", .operands = TAKES_NOTHING) \
	/* The option table knows it as RUN. */ \
	ROW(RESUME, cmd_resume, "resume", .runs_command = true, .fallback = FALLBACK_LAST_RUN, .no_name_hint = true)
/* clang-format on */

#define ACTION_ID(id, ...) ACTION_##id,
enum action { ACTION_TABLE(ACTION_ID) };

/* Indexed by enum action. */
extern const struct action_info action_table[];
