/*
 * The adapter is loaded into fuse-overlayfs, between libfuse and the daemon's table of operations.
 *
 * The daemon remembers every name that it has looked up, takes the project for one that never changes, and replaces
 * a name in several steps. So the requests that concern names (looking up, listing, making, removing, renaming and
 * copying up) are answered here, from what the layers hold at that moment, and each changes the layer in one step.
 * The requests that concern a file go to the daemon, which is handed that file for the one request.
 *
 * The daemon has one thread and one overlay. Unless a header says otherwise, failure is -1 with errno set.
 */
#pragma once

#define FUSE_USE_VERSION 35

#include <fuse_lowlevel.h>

#include "base/strv.h"
#include "sync/files/base_log.h"

/* The layer STUBS lies below the project, and holds the mount points that the project lacks. */
enum layer { UPPER, LOWER, STUBS, LAYERS };

/* Where the layers are in the daemon's tree; and where files wait that have no name, or none yet. */
extern const char *const layer_paths[LAYERS];
#define TEMP_PATH "work/work"

/* libfuse gives a request no pointer but the daemon's, so there is one of these for the process. */
extern struct adapter {
	struct fuse_session *session;
	int dir;            /* the daemon's upper layer */
	int layers[LAYERS]; /* the stubs may be -1 */
	int redacted;       /* the copies that stand for files of the project's, without their secrets; or -1 */
	int temp_dir;
	unsigned long temp_count;
	struct strv mounts; /* the paths at which something is mounted inside */
	struct strv hidden; /* the patterns of --hide */
	struct base_log bases;
	pid_t caller; /* the thread whose request reads or overwrites a file */
	dev_t device; /* of the project */
	bool is_git_directory;
	bool is_remote; /* the project can change without an event */
} adapter;

/* Reads the settings and opens the layers. */
int adapter_open(void);

/* A name that is free in the temporary directory. The caller frees it. */
char *adapter_temp_name(void);

/* Whether something is mounted at path or below it. */
bool adapter_holds_mount(const char *path);

/*
 * Whether the sandbox is not to see the host's entry: --hide covers it, or it belongs to a sync or a git command
 * that is under way on the host.
 */
bool adapter_hides(const char *path, bool is_dir);

/* Answers a request with the outcome of a call that returns -1 with errno set on failure. */
void reply_outcome(fuse_req_t request, int result);
