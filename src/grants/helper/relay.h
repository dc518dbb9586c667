/*
 * Accepts connections, connects each to a server, and copies their bytes. Connecting may block, so it gets a
 * thread. After that one epoll loop serves them all, and an idle connection costs only its descriptors and no
 * wake-up.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "grants/helper/pump.h"

enum { RELAY_CONNECTION_LIMIT = 4096 };

struct connection {
	size_t listener; /* the place in the relay's list of the one that accepted it */
	int client;
	int server; /* -1 until connected */
	int lease;  /* a further descriptor to close with the server; or -1 */
	struct pump up;
	struct pump down;
};

struct relay {
	const char *name;   /* as in "the proxy has too many connections" */
	VEC(int) listeners; /* which do not block; negative ones are skipped */
	int idle_seconds;   /* after which a silent connection is reset; 0 for never */
	size_t limit;       /* on connections */

	/* Sets the server, or leaves it to have the client closed. Many threads run it at once. */
	void (*connect)(void *data, struct connection *connection);
	void *data;
};

/* Raises the limit on descriptors, and returns how many connections fit. Call it before helper_confine(). */
size_t relay_make_room(void);

/* Returns only on failure, and then the process must exit: threads may still use the relay. */
int relay_run(const struct relay *relay, struct error *err);
