/* One project's directory in the state: finding it, making it, and what it records. */
#pragma once

#include <sys/stat.h>

#include "state/state.h"
#include "state/whiteout.h"

/* Earlier formats are read as they are. A sandbox is raised to this one before anything in it is changed. */
enum { SANDBOX_FORMAT = 3 };

struct sandbox {
	char *project; /* its real path */
	char *name;
	char *label; /* both, as messages show them */
	char *path;  /* of the sandbox's directory, without links */
	int dir;     /* -1 while that does not exist */
	int format;  /* 0 until agentwrap itself has written to it, as in the shell script's sandboxes */
	enum engine engine;
	struct strv hidden; /* the patterns of --hide, for as long as the layer holds anything */
	bool locked;
	int64_t changed_at; /* when the layer last changed, in nanoseconds, as normalizing found; 0 before that */
	struct stat project_status;       /* the project as sandbox_reload() found it; zeroed before */
	const struct timespec *run_start; /* in a copy that was made during a run; else NULL. Borrowed. */

	/* In a copy that stands for a running sandbox; see sync/live/live.h. */
	struct sandbox *original;
	bool is_for_review;     /* so that nothing in it has to outlast a crash */
	struct strv left_out;   /* sorted: the paths that have only a stand-in */
	struct strv unfinished; /* sorted: the files that were being written */
};

/* Where such copies lie. */
#define LIVE "live"

#define SANDBOX_INIT      \
	{                 \
		.dir = -1 \
	}

/*
 * Looks the sandbox up, changing nothing. It need not exist. One in a newer format is an error without a code. One
 * with a damaged record is an error with a code, and can still be locked and removed.
 */
int sandbox_find(struct sandbox *sandbox, const struct state *state, const char *project, struct error *err);

/* The same under another name than the state's. */
int sandbox_find_named(struct sandbox *sandbox, const struct state *state, const char *project, const char *name,
		       struct error *err);

/* Opens the one in this directory of the state, and reads nothing. */
int sandbox_open(struct sandbox *sandbox, const struct state *state, const char *project, const char *directory,
		 struct error *err);

/*
 * Looks up the layer over a project's git directory, which lives in the project's sandbox and
 * under its lock.
 */
int sandbox_find_part(struct sandbox *part, const struct sandbox *whole, const struct state *state,
		      const char *git_dir, struct error *err);
/* Reads the format, the engine and what is hidden. */
int sandbox_read_records(struct sandbox *sandbox, struct error *err);
/* Makes the directory, so that it can be locked. */
int sandbox_create(struct sandbox *sandbox, struct error *err);

/* Under the lock: rereads what it records, and completes a new sandbox or one of the script's. */
int sandbox_reload(struct sandbox *sandbox, struct error *err);
int sandbox_set_hidden(struct sandbox *sandbox, const struct strv *patterns, struct error *err);
/*
 * Lets the patterns follow a layer's entries to another directory, and back. The first returns -1 with
 * errno set.
 */
int sandbox_share_hidden(const struct sandbox *sandbox, int to);
int sandbox_add_hidden_from(struct sandbox *sandbox, int from, struct error *err);
int sandbox_set_engine(struct sandbox *sandbox, enum engine engine, struct error *err);

/*
 * Whether the layer is as the shell script left it, with no baseline. Any other layer that lacks a base has lost
 * it. Normalizing it ends that.
 */
bool sandbox_is_legacy(const struct sandbox *sandbox);
#define LEGACY_LAYER "scripts-layer"

/* Whether the upper layer holds anything. */
bool sandbox_has_layer(const struct sandbox *sandbox);

/* The same for the layers over git directories, other than known, which may be NULL. */
bool sandbox_has_part_with_layer(const struct sandbox *sandbox, const struct sandbox *known);

/* Whether either does, or a sync has left its journal. */
bool sandbox_holds_work(const struct sandbox *sandbox);

/* The directory for what a run writes and does not keep. Normalizing the layer removes it. */
#define THROWAWAY "throwaway"
/* The same for the layers over images. */
#define THROWAWAY_ROOTS "throwaway-roots"

/* Takes dir, which is at path, to stand for the sandbox until the second is called. Fails if dir is -1. */
int sandbox_enter_copy(struct sandbox *sandbox, int dir, const char *path);
void sandbox_leave_copy(struct sandbox *sandbox);

/* The one that has all besides the layer and its records, such as snapshots and the work beside the project. */
static inline const struct sandbox *sandbox_original(const struct sandbox *sandbox)
{
	return sandbox->original ? sandbox->original : sandbox;
}

/* Whether a path of the layer lies in a .git, or the layer lies over a git directory. */
bool sandbox_is_git_path(const struct sandbox *sandbox, const char *path);

/* Also releases the lock. */
void sandbox_free(struct sandbox *sandbox);

/* For a sandbox's directory that has not been looked up. The caller frees the project, which may be NULL. */
char *sandbox_recorded_project(int dir);
/* -1 sets errno. */
int sandbox_dir_set_project(int dir, const char *project);
bool sandbox_dir_has_layer(int dir);
/* Adds the names of the directories in it that hold a layer over a git directory. */
void sandbox_dir_list_parts(int dir, struct strv *names);
/* Adds the hidden patterns that it, a journal or a snapshot has and that patterns lacks. -1 sets errno. */
int sandbox_read_hidden(int dir, struct strv *patterns);
