/* All that a plan needs to know about this machine, gathered once so that planning itself is pure. */
#pragma once

#include <sys/types.h>

#include "config/policy.h"
#include "plan/host/agent_state.h"
#include "plan/host/checked_files.h"
#include "plan/host/configs.h"
#include "plan/host/home_list.h"
#include "plan/host/image_root.h"
#include "plan/host/resolve.h"
#include "plan/host/user.h"
#include "plan/host/written.h"

/* A mount whose source was found. */
struct host_mount {
	enum mount_kind kind;
	char *source; /* without links */
	char *dest;
	mode_t type; /* 0 for a directory that the run has yet to create */
	bool system; /* one of the machine's own directories */
	struct origin origin;
	bool linked;   /* dest is the host's own link to source */
	bool is_store; /* an overlay that the user did not ask for */
};

/* A host symlink to repeat inside, so that a path works as the user spells it. */
struct host_link {
	char *path;
	char *target;
	const char *reason;
};

struct host_entry {
	char *path;
	char *target; /* NULL unless it is a symlink */
	mode_t type;
};

/* A host path to mask wherever a mount of something above it would show it. */
struct host_secret {
	char *path;
	struct origin origin;
	mode_t type;                       /* 0 if it was not looked up */
	bool asked_for;                    /* by the key mask */
	VEC(struct host_entry) neighbours; /* of a file: its directory's entries, itself among them; or none */
};

/* A path whose mount or mask an item of --no-mount has dropped. */
struct host_skip {
	const char *item;
	char *path;
	bool drops_mask;
};

struct facts {
	/* Borrowed. */
	const struct user *user;
	const struct policy *policy;
	const struct strv *projects;
	char *const *environment;
	const char *stand_in; /* the empty directory that is shown in the project's place; or NULL */

	const struct image_root *root;          /* NULL for the host's */
	const struct image_root *sidecar_roots; /* one for each of the policy's sidecars; or NULL */

	const char *kept; /* where work beside the projects goes (state/kept.h); NULL if it is dropped */

	const char *session; /* which holds the agents' stores; or NULL */

	VEC(struct host_mount) kept_entries; /* what is kept elsewhere than there, and is to be shown too */
	struct strv image_dirs;              /* those above a project in which the image has something */
	struct strv git_dirs;                /* of the projects, where they lie outside */
	struct host_configs configs;
	VEC(struct host_mount) mounts;
	VEC(struct host_link) links;
	VEC(struct host_secret) secrets;
	VEC(const struct agent *) agents; /* that the run is for */
	VEC(struct host_state) states;
	struct strv withheld; /* the names of the variables and files whose secrets stay out */
	char *passwd;         /* NULL if the host's will do */
	char *group;
	char *shell_profile;
	char *program; /* the command's first word, in a form that works inside; or NULL */
	bool profile_has_code;
	bool lacks_bash;
	VEC(struct host_skip) skips;
	struct home_rules home_rules;
	struct written written;
	struct checked_files checked_files;
	struct strv mount_points;     /* the host's; read for the first store */
	struct pairs store_variables; /* each with the store that it names; a later one wins */
	bool is_sidecar;              /* which has no layers of its own */
	char *cwd;                    /* as the user spells it */
};

/* Fills in facts, whose borrowed fields the caller has set. Changes nothing on the host. */
int facts_gather(struct facts *facts, struct report *report, struct error *err);
void facts_free(struct facts *facts);

/* For the files that gather. */
void secret_free(struct host_secret *secret);
void facts_add_mount(struct facts *facts, struct host_mount mount);
void facts_add_link(struct facts *facts, const struct link *link, const char *reason);
void facts_add_links(struct facts *facts, const struct resolved *resolved, const char *reason);

/* Whether --no-mount names path, or a directory that holds it. Notes the items that do. */
bool facts_try_skip(struct facts *facts, const char *path);

/* Whether the user keeps path out, by --no-mount or by a mask. */
bool facts_withholds(const struct facts *facts, const char *path);

/* A mount of this kind that is or holds the real path; or NULL. */
const struct host_mount *facts_mount_over(const struct facts *facts, const char *path, enum mount_kind kind);

/* The secret that hides path in a mount of source; or NULL. */
const struct host_secret *facts_hides(const struct facts *facts, const char *path, const char *source);

/* The project or read-write mount that is or holds path, where a sandbox may have planted anything; or NULL. */
const char *facts_writable_root(const struct facts *facts, const char *path);

/* A link on the way that a sandbox, also of another project, could have planted and that leads out of its reach; or
 * NULL. */
const char *facts_planted_link(const struct facts *facts, const struct resolved *resolved);
