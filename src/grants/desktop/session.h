/* What the grants of the desktop session share. */
#pragma once

#include "grants/grant.h"

/* A name in the host's XDG_RUNTIME_DIR, for the caller to free; NULL if that is not set. */
char *session_host_path(const char *name, struct error *err);

/* The same name in the sandbox's own XDG_RUNTIME_DIR, for the caller to free. Plans that directory. */
char *session_sandbox_path(struct grant_context *context, const char *name, struct origin origin);

/* Whether a path leads to a socket. */
bool session_has_socket(const char *path);

/* Whether the host has the abstract socket "@NAME". Connecting to find out could make a server reset or exit. */
bool abstract_is_bound(const char *name);

/* Shows one socket of the host's at dest. No mount can show an abstract one, so a helper relays to that. */
int session_show_socket(struct grant_context *context, const char *source, const char *dest, struct origin origin,
			struct error *err);

/*
 * For an error which says that the session lacks what was asked for. On the command line it stays one. A config
 * serves logins without a desktop too, so there it becomes a warning, and the result is 0.
 */
int session_unavailable(struct grant_context *context, struct origin origin, struct error *err);
