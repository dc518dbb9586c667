/* User namespaces and their id maps. Failure is -1 with errno set. */
#pragma once

#include <sys/types.h>

/* Maps as /proc/PID/uid_map takes them. */
struct id_maps {
	char *uids;
	char *gids;
};

/* Maps the caller's own ids, and no others, to uid and gid. */
struct id_maps id_maps_single(uid_t uid, gid_t gid);

/* Makes the caller root inside. Root keeps every id that it has, so that it can serve other users' files. */
struct id_maps id_maps_as_root(void);
void id_maps_free(struct id_maps *maps);

/* process is a descriptor for its directory in /proc. */
int id_maps_write(int process, const struct id_maps *maps);

/* Like fork(), into a new user namespace and those in CLONE_* flags. The child returns once it has its maps. */
pid_t userns_fork(int flags, const struct id_maps *maps);

/* A descriptor for a new namespace with no process in it. */
int userns_create(const struct id_maps *maps);
