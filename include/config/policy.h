/* What the user asked for, from every source, as plain data. */
#pragma once

#include <stdint.h>

#include "base/strv.h"
#include "base/sys/report.h"
#include "config/actions.h"
#include "config/grants.h"
#include "config/sections.h"

/* The words for each are in the same order, and end in NULL. */
enum backend { BACKEND_AUTO, BACKEND_FUSE, BACKEND_KERNEL };
enum network { NETWORK_NONE, NETWORK_HOST, NETWORK_ISOLATED };
enum color { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };
enum import { IMPORT_BRANCH, IMPORT_FF_ONLY };
enum after { AFTER_KEEP, AFTER_ASK, AFTER_SYNC_OUT, AFTER_IMPORT, AFTER_IMPORT_FF };
enum mode { MODE_REVIEW, MODE_WRITE, MODE_READ, MODE_DISCARD, MODE_NONE };
enum dirty { DIRTY_INCLUDE, DIRTY_IGNORE };
extern const char *const list_words[];
extern const char *const import_words[];
extern const char *const after_words[];
extern const char *const mode_words[];
extern const char *const dirty_words[];
extern const char *const backend_words[];
extern const char *const network_words[];
extern const char *const color_words[];

enum { SANDBOX_NAME_LIMIT = 64 };

/* A value of 0 is no limit. */
struct limit {
	int64_t value;
	struct origin origin;
};

struct limits {
	struct limit memory; /* bytes */
	struct limit cpus;   /* thousandths */
	struct limit pids;
};

struct serving {
	bool on;           /* also in the runs and reviews that a server starts */
	char *address;     /* of --serve, as typed */
	struct strv hosts; /* further names by which it may be addressed */
	int64_t most;      /* sandboxes at once */
	int64_t expiry;    /* milliseconds; 0 for never */
};

struct policy {
	/* What "~" and relative paths are read against. Borrowed. */
	const char *home;
	const char *cwd;

	/* The real paths of the projects whose [project] sections apply. Optional, and borrowed. */
	const struct strv *for_projects;
	bool has_project_sections;
	int project_line; /* the config's line with the last key that such a section applied; or 0 */

	enum action action;
	const char *action_flag; /* NULL for a run */
	struct strv projects;    /* as typed; for --update-docs, the names */
	struct strv command;
	struct name_rules profiles;
	struct strv profile_files; /* those of the user's own that were read */

	bool no_profile;
	struct sections sections; /* whose agents get their state */
	struct agents known;      /* those of every profile, whose state is otherwise masked */
	bool is_bare_shell;       /* one that has no agent, and is told how to get one */
	struct name_rule agent;   /* of --agent or --setup */
	bool unattended;
	const struct agent *runs; /* the one that the command is; or NULL */
	size_t program_words;     /* those of the command after which its profile's words go */
	bool chat;
	bool no_sidecars;
	struct name_rules docs;

	struct mount_rules mounts;
	struct strv skipped_mounts;
	struct strv typed_skips; /* those of them that the command line gave */
	bool mount_home;

	struct env_rules env;
	bool clear_env;

	struct choice network;
	struct grants grants;

	char *name; /* of the sandbox; NULL for the default one */
	struct origin name_origin;
	char *label;       /* of the snapshot that the action or --from names; or NULL */
	char *label_owner; /* the NAME of NAME:LABEL; or NULL */
	bool all;
	bool enter;
	const char *shaping_flag; /* the first one typed that a running sandbox could not take on; or NULL */
	int64_t timeout;          /* milliseconds; 0 for none */

	/* For --grant and --resume; see config/live_grants.h. */
	const char *restart_flag; /* the first one typed that cannot be granted during a run; or NULL */
	const char *restart_key;  /* the same among the keys that were read */
	bool save;
	bool resume;
	struct strv typed_options; /* less those that hold for one start only */
	struct strv typed_command;
	struct strv later_grants; /* that a resumed run has taken over */

	struct choice mode;
	struct choice dirty;
	struct strv hide;
	VEC(struct origin) hide_origins; /* one for each */
	struct limits limits;
	struct name_rule image; /* a name of NULL is the host's root */
	struct name_rule box;
	bool as_root;
	struct choice backend;
	bool no_log;
	int64_t log_limit;        /* bytes; 0 for the default */
	int64_t disk_reserve;     /* the same */
	int64_t checkpoint_limit; /* the same, or SIZE_NONE */
	bool follow;
	char *log; /* of --replay; NULL for the latest */

	struct serving serving;

	struct strv sync_exclude;
	struct strv sync_only;
	bool config_has_sync_only; /* so any other command line gets those patterns too */
	struct strv held;
	bool force;
	bool sync_ignored;
	bool sync_risky;
	bool interactive;
	char *difftool; /* the tool's name, "" for the one in git's config, or NULL */
	char *mergetool;
	int64_t undo_limit; /* bytes; 0 for the default */
	struct choice import;
	bool sign_imports;
	struct choice after;

	bool patch;
	bool stat;
	bool commits;
	bool exit_code;
	char *against;       /* the NAME of --against, which is "" for the sandbox itself; or NULL */
	char *against_label; /* its LABEL; or NULL */
	char *reviewed;      /* the id of --reviewed; or NULL */

	bool dry_run;
	bool json;
	bool help_all;
	struct choice color;
	enum verbosity verbosity;

	struct strv warnings; /* for the start of a run */
	struct strv labels;
};

static inline const struct action_info *action_of(const struct policy *policy)
{
	return &action_table[policy->action];
}

/* Whether the run sees the project through its sandbox's pending changes. */
static inline bool policy_overlays(const struct policy *policy)
{
	return policy->mode.value != MODE_WRITE && policy->mode.value != MODE_NONE;
}

/* A size that was given as 0, where 0 stands for the default. */
enum { SIZE_NONE = -1 };

/* What a label that starts with @ names: a checkpoint by its number, or else by its age in milliseconds. */
struct moment {
	int64_t number;
	int64_t age;
};

static inline bool label_is_checkpoint(const char *label)
{
	return label && *label == '@';
}

/* Both members are 0 if the label is neither. */
struct moment moment_parse(const char *label);

/* With a --box that was typed, the snapshots in question are boxes'. */
static inline bool policy_names_box(const struct policy *policy)
{
	return policy->box.origin.rank == RANK_COMMAND_LINE;
}

static inline bool policy_starts_from_snapshot(const struct policy *policy)
{
	return policy->label && !policy_names_box(policy);
}

/* An origin whose label lives as long as the policy. */
PRINTF_LIKE(3, 4) struct origin policy_origin(struct policy *policy, enum rank rank, const char *format, ...);
void policy_free(struct policy *policy);
