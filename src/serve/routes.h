/* --serve: the pool's operations as routes. contrib/openapi.yaml describes them. */
#pragma once

#include <microhttpd.h>

#include "serve/commands.h"

enum { JSON_BODY_LIMIT = 16 << 20 };

/* For which a client may neither send nor read. The time that a call takes does not count. */
enum { IDLE_SECONDS = 60 };

struct request {
	struct pool *pool;
	struct MHD_Connection *connection;
	const struct route *route;
	char *id;

	size_t received;
	struct buf body;
	int upload; /* the body, if it is a file */

	unsigned status; /* of the response, if that is not 200 */
};

struct route {
	const char *method;
	const char *pattern; /* in which {id} stands for one component */
	struct MHD_Response *(*respond)(struct request *request, struct error *err);
	bool takes_file;
	enum language language; /* of a route that runs a command */
	enum work work;         /* of one that shows the changes */
};

/* Sets the route and the id. If there is none, allowed gets the methods that the URL has. */
bool routes_find(struct request *request, const char *method, const char *url, struct strv *allowed);

/* Takes the value. */
struct MHD_Response *respond_json(json_t *value);

/* An unnamed file on the state's disk, so that the size of a body costs no memory. */
int spool_open(const struct pool *pool, struct error *err);
