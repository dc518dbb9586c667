/* The system calls that a sandbox may make, and those that it is refused outright. Both lists end in NULL. */
#pragma once

extern const char *const allowed_syscalls[];
extern const char *const refused_syscalls[];
