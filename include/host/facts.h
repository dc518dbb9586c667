/* All that a plan needs to know about this machine, gathered once so that planning itself is pure. */
#pragma once

#include <sys/types.h>

#include "host/resolve.h"
#include "host/user.h"
#include "policy/policy.h"

/* A mount whose source was found. */
struct host_mount {
	enum mount_kind kind;
	char *source; /* without links */
	char *dest;
	mode_t type; /* 0 for a directory that the run has yet to create */
	bool system; /* one of the machine's own directories */
	struct origin origin;
	bool linked; /* dest is the host's own link to source */
};

/* A host symlink to repeat inside, so that a path works as the user spells it. */
struct host_link {
	char *path;
	char *target;
	const char *reason;
};

/* A host path to mask wherever a mount would show it. */
struct host_secret {
	char *path;
	bool absolute; /* not even a mount of the path itself shows it */
	struct origin origin;
};

struct facts {
	/* Borrowed. */
	const struct user *user;
	const struct policy *policy;
	const struct strv *projects;
	char *const *environment;

	struct strv git_dirs; /* of the projects, where they lie outside */
	VEC(struct host_mount) mounts;
	VEC(struct host_link) links;
	VEC(struct host_secret) secrets;
	char *passwd; /* NULL if the host's will do */
	char *group;
	char *shell_profile;
	char *program;    /* the command's first word, in a form that works inside; or NULL */
	bool needs_shell; /* as the command, or to read the profile before it */
	struct strv used_skips;
	char *cwd; /* as the user spells it */
};

/* Fills in facts, whose borrowed fields the caller has set. Changes nothing on the host. */
int facts_gather(struct facts *facts, struct report *report, struct error *err);
void facts_free(struct facts *facts);

/* For the files that gather. */
void facts_add_mount(struct facts *facts, struct host_mount mount);
void facts_add_links(struct facts *facts, const struct resolved *resolved, const char *reason);
void facts_add_secret(struct facts *facts, const char *path, bool absolute, struct origin origin);

/* Whether --no-mount names path, or a directory that holds it. Notes the items that do. */
bool facts_skips(struct facts *facts, const char *path);

/* The project or read-write mount that holds path, in which a sandbox may have planted anything; or NULL. */
const char *facts_writable_root(const struct facts *facts, const char *path);

/* A link on the way that a sandbox could have planted and that leads out of its reach; or NULL. */
const char *facts_planted_link(const struct facts *facts, const struct resolved *resolved);
