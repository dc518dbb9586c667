/*
 * The half of the proxy that talks to the sandbox: CONNECT, plain HTTP and SOCKS5. It can open no file and make no
 * connection, and gets each server from the connector. A plain HTTP connection carries one request.
 */
#pragma once

#include "base/error.h"

enum { REQUEST_SECONDS = 30, IDLE_SECONDS = 2 * 60 * 60 };

/*
 * Confines the process, and once the connector has done so too, takes the door and serves it. Returns only on
 * failure, and then the process must exit. err stays empty if the connector has failed, which says why itself.
 */
void proxy_frontend_serve(size_t limit, int channel, int link, struct error *err);
