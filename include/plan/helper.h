/* The processes that a grant adds to a run, and that end with it. */
#pragma once

#include <netinet/in.h>

#include "base/serialize.h"
#include "config/origin.h"

/* A stream socket that listens inside the sandbox, and whose connections a helper accepts outside. */
struct listener {
	int family;    /* AF_UNIX; or AF_INET or AF_INET6, on the loopback of a network of the sandbox's own */
	char *path;    /* for AF_UNIX: in a directory of the sandbox's own, such as one below /run */
	uint16_t port; /* for the others */
	struct in_addr address; /* for AF_INET: 0 for 127.0.0.1 */
};

/* A process beside the supervisor, in the host's namespaces until it leaves them. See sandbox/helper_ipc.h. */
struct helper {
	const char *name; /* as in "the proxy has died" */
	struct origin origin;

	char *word;         /* optional: the grant that it alone serves, as config/live_grants.h spells it */
	bool is_on_demand;  /* it starts with the first connection to its one listener, or its first update */
	bool takes_updates; /* in place of settings_fd it gets a socket for them, which its children do not */

	/* The descriptors that it receives from init, in this order. */
	bool takes_userns;  /* to build a second sandbox in, which it ends by itself once its socket is shut */
	struct strv shared; /* a copy of the mount at each of these paths */
	bool takes_network; /* the namespace, which must be the sandbox's own */
	VEC(struct listener) listeners;

	/* A program in libexec. It knows nothing of the run but its settings, which grants/helper_settings.h lists.
	 */
	const char *program;
	struct serializer settings;
	const int *settings_fd; /* optional: a descriptor that prepare() opens, which is sent with them */

	/* Optional, and not for a dry run. Runs in the supervisor before the sandbox, and may use the terminal. */
	int (*prepare)(struct helper *helper, struct error *err);

	/* Without a program, this runs in a fork of the supervisor, which exits when it returns. */
	int (*serve)(void *data, int socket, struct error *err);

	void *data;
	void (*release)(void *data); /* optional */
};

/* A program that starts inside before the command, as confined as it is. Its first line says that it is ready. */
struct service {
	struct strv argv;
	struct origin origin;
};
