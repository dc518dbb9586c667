/* The HTTP server: a thread for each connection, which checks who asks, takes the body and calls a route. */
#pragma once

#include "serve/auth.h"
#include "serve/pool.h"

/* Returns once stop is readable and no request is left. */
int http_serve(struct pool *pool, struct auth *auth, int stop, struct error *err);
