/*
 * Lets an ordinary user read and replace their own files whatever the modes, with no chmod that a crash or a
 * running sandbox could catch half done. The process enters a user namespace for good, where the user's other
 * groups have no name; a child stays outside to give files those groups.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct owner {
	bool entered;
	pid_t outside_pid;
	int socket; /* valid while there is such a child */
};

/* Where namespaces are closed nothing changes, and a forbidding mode fails the call that meets it. */
void owner_override_modes(struct owner *owner);

/* Gives the file to the owner, group and extended attributes of from, as far as the user may. */
int owner_copy(const struct owner *owner, int from, int to);
/* If root made the entry, gives it to the owner and group of its directory, so that the user can go on there. */
int owner_inherit(int dir, const char *name);
void owner_free(struct owner *owner);
