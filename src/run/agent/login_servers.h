/* A login file may also hold the tokens of MCP servers, for all projects. The sandbox gets those of this one's. */
#pragma once

#include "plan/host/facts.h"

/* The host's text without the others. The caller frees it; NULL stays NULL. */
char *login_servers_narrow(const struct host_state *state, const char *host);

/* A narrowed text that has changed, with all the host's servers in it again. The caller frees it. */
char *login_servers_restore(const struct agent *agent, const char *changed, const char *host);
