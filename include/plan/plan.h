/* A plan: the ordered steps that make a sandbox. --dry-run prints it and a run carries it out. */
#pragma once

#include "base/sys/capabilities.h"
#include "plan/helper.h"
#include "plan/host/facts.h"

enum step_kind {
	STEP_RO,
	STEP_RW,
	STEP_DEVICE,
	STEP_PROJECT,  /* an overlay whose changes are reviewed */
	STEP_OVERLAY,  /* one whose changes are never synced */
	STEP_KEPT,     /* a directory of the sandbox's own that lasts, on disk */
	STEP_TMPFS,    /* scratch space; all of it shares one budget */
	STEP_RO_TMPFS, /* holds only what later steps put in it */
	STEP_PROC,
	STEP_DEVPTS,
	STEP_SYMLINK,
	STEP_FILE, /* a generated one, which may be a link; unlike STEP_SYMLINK, it covers what is in its place */
	STEP_MASK,
};

struct step {
	enum step_kind kind;
	char *dest;
	char *source;           /* a host path without links; a link's target; a file's contents; or NULL */
	const char *layer;      /* of an overlay whose changes are dropped, where they go; borrowed */
	const char *stands_for; /* of an overlay over a selection, the directory whose layer it takes; borrowed */
	size_t size;            /* of a file's contents, if they hold a NUL */
	mode_t mode;            /* the source's type; a tmpfs's permissions; a file's, or 0, or S_IFLNK */
	bool system;            /* one of the machine's own directories */
	bool is_home;
	bool is_project;
	bool is_scratch;   /* a kept directory in which only work trees last */
	bool covers_image; /* one that lies on a directory of an image's, whose entries are mounted in it */
	bool create;       /* the run makes the source first */
	bool is_image;    /* a tree of the sandbox's own that it did not start empty; mount points are made in it */
	bool needs_stubs; /* such an overlay, whose directories the kernel engine cannot copy up */
	bool without_nodev;  /* a tmpfs without nodev, which it has in effect, for a program that cannot remount it
			    otherwise */
	bool read_only;      /* an overlay that the sandbox cannot write to */
	bool wants_prefetch; /* a project in a run that is idle at first, and will then use git */
	bool tries_kernel;   /* an overlay that needs nothing of FUSE's, and starts sooner without it */
	bool is_store;       /* such an overlay that is otherwise like one that the user asked for */
	struct origin origin;
	size_t order;
};

struct variable {
	char *text; /* NAME=VALUE */
	const char *origin;
};

/* One line of a dry run's list of grants, or of terms. */
struct remark {
	const char *name;
	char *detail;
	struct origin origin;
};

NAMED_VEC(remarks, struct remark);

struct plan {
	VEC(struct step) steps; /* each after the step that provides its parent directory */
	VEC(struct variable) environment;
	VEC(struct variable) prefixes; /* words that go before whatever else a variable is to hold */
	struct strv withheld;          /* the names of the variables that would be inherited, but are secrets */
	const char *kept;              /* the directory behind the steps of that kind (state/kept.h); borrowed */
	struct choice network;
	struct remarks grants;
	struct remarks terms; /* the mode, the limits and the like */
	VEC(struct helper) helpers;
	VEC(struct service) services;
	uint64_t capabilities;     /* a bit for each that jobs keep */
	bool as_root;              /* jobs are uid 0, and are told that their changes of owner or identity worked */
	bool nested;               /* jobs may make user namespaces, and mount in them */
	bool may_copy;             /* jobs may set the clipboard of the user's terminal */
	bool has_left_keyring;     /* the caller has, once for all its sandboxes: a user gets only 200 */
	const int *cgroup;         /* optional: the cgroup.procs that init joins; borrowed */
	int64_t process_limit;     /* by RLIMIT_NPROC, in place of a cgroup; or 0 */
	struct strv profile_words; /* go between the program and its arguments */
	struct strv shell;         /* what runs when no command is given */
	struct strv launcher;      /* what goes before a command */
	struct strv argv;
	char *cwd;
};

/*
 * The kernel mounts a procfs in a nested namespace only if the sandbox has one with nothing covered. Root's /proc
 * must stay covered, so it gets a spare one in this directory, which is masked.
 */
#define SPARE_PROC_COVER "/run/agentwrap/nesting"

extern const char *const step_names[];

/* Adds to what the grants have planned. history is the host file for the shell's history. The plan borrows its
 * origins from the policy. */
int plan_build(struct plan *plan, const struct facts *facts, const char *history, struct error *err);
void helper_free(struct helper *helper);
void plan_drop_helpers(struct plan *plan);
void plan_free(struct plan *plan);

/* Adds a step, with copies of its strings, and returns it. */
struct step *plan_add(struct plan *plan, enum step_kind kind, const char *dest, const char *source,
		      struct origin origin);

/* Adds a file of the sandbox's own, whose contents may be any bytes. A dry run does not show them. */
void plan_add_file(struct plan *plan, const char *dest, const struct buf *contents, struct origin origin);

/* name is a literal, such as "ssh". */
PRINTF_LIKE(4, 5)
void plan_note_grant(struct plan *plan, const char *name, struct origin origin, const char *format, ...);

/* Sorts the steps, parents first, and keeps only the last one for each place. */
void plan_order(struct plan *plan);
void plan_remove(struct plan *plan, size_t index);

bool plan_has_place(const struct plan *plan, const char *place);

/* The deepest mount that holds path, other than one at path itself; or NULL. */
const struct step *plan_parent(const struct plan *plan, const char *path);

static inline bool step_is_overlay(const struct step *step)
{
	return step->kind == STEP_PROJECT || step->kind == STEP_OVERLAY;
}

/* Whether an overlay that is no project's is a mount of its own, and no part of an agent's state or an image. */
static inline bool step_is_overlay_mount(const struct step *step)
{
	return !step->tries_kernel || step->is_store;
}

/* Whether the step shows the files of its source. */
static inline bool step_shows_host(const struct step *step)
{
	return step->kind <= STEP_OVERLAY;
}
