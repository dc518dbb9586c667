/* Tries the facilities that agentwrap builds on, one at a time and for real. None leaves a trace. */
#pragma once

#include "cmd/actions.h"
#include "cmd/doctor/temp_home.h"

/* Either says in detail what it found, or fails with the fix for this machine. */
typedef int probe(struct buf *detail, struct error *err);

probe probe_user_namespace;
probe probe_other_namespaces;
probe probe_proc;
probe probe_seccomp;
probe probe_rename_listener;
probe probe_landlock_scopes;
probe probe_landlock_sockets;
probe probe_fuse;
probe probe_bash;
probe probe_git;
probe probe_libgit2;
probe probe_inotify;

/* Makes a temporary home in the state directory or where a first run would make that. */
int probe_state(struct context *context, struct temp_home *temp, struct error *err);

/*
 * An edit, a deletion and a directory made anew: all that a layer has to be able to store. hooks is optional, and
 * gets what the adapter has hooked if fuse-overlayfs started with it; the caller frees that.
 */
int probe_engine(struct context *context, enum engine engine, char **hooks, struct error *err);
