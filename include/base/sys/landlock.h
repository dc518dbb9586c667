/* Landlock's system calls. Failure is -1 with errno set. */
#pragma once

#include <linux/landlock.h>
#include <stdint.h>

enum { LANDLOCK_ABI_SCOPES = 6, LANDLOCK_ABI_PATH_SOCKETS = 9 };

/* Newer than the headers of most distributions. */
enum {
	ACCESS_REFER = 1 << 13,
	ACCESS_RESOLVE_UNIX = 1 << 16,
	SCOPE_ABSTRACT_UNIX_SOCKET = 1 << 0,
	SCOPE_SIGNAL = 1 << 1,
};

/* 0 if there is no Landlock. */
int landlock_abi(void);

/* A ruleset that refuses these kinds of access to files, and these kinds of reach out of its domain. */
int landlock_ruleset(uint64_t access, uint64_t scopes);

/* Allows an access at and below the file that fd names, or that path does. */
int landlock_allow(int ruleset, int fd, uint64_t access);
int landlock_allow_path(int ruleset, const char *path, uint64_t access);

/* Sets no_new_privs, and binds the caller and its future children for good. */
int landlock_enforce(int ruleset);
