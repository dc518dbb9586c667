/* The system call filters. libseccomp compiles them; they travel to init as files and are loaded there. */
#pragma once

#include "base/error.h"

enum filter {
	FILTER_CALLS,     /* the allow list */
	FILTER_ARGUMENTS, /* what the allowed calls must not be asked for */
	FILTER_RENAMES,   /* hands the rename calls to a listener */
	FILTER_COUNT,
};

/* Returns a file that holds the program. */
int seccomp_compile(enum filter filter, struct error *err);

/* Loads a compiled filter; no_new_privs must be set. */
int seccomp_install(int program, struct error *err);

/* Loads FILTER_RENAMES and returns its listener; -1 with errno set, which is EBUSY under another listener. */
int seccomp_listen(int program);

/* For a helper outside the sandbox: no sockets, no namespaces, none of the refused calls. */
int seccomp_confine_helper(struct error *err);
