/* Loads the system call filters. no_new_privs must be set. */
#pragma once

#include "base/error.h"
#include "sandbox/filters/filters.h"

int seccomp_install(enum filter filter, struct error *err);

/* Loads the filter and returns its listener; -1 with errno set, which is EBUSY under another listener. */
int seccomp_listen(enum filter filter);
