/* The system calls that a sandbox may make, and those that it is refused outright. All lists end in NULL. */
#pragma once

extern const char *const allowed_syscalls[];
extern const char *const nesting_syscalls[];
extern const char *const refused_syscalls[];

/* All that FILTER_RELAY allows whatever the arguments, and what FILTER_DIALER adds. */
extern const char *const relay_syscalls[];
extern const char *const dialer_syscalls[];
