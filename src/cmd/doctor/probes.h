/* Tries the facilities that agentwrap builds on, one at a time and for real. None leaves a trace. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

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
