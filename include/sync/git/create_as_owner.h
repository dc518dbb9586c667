/*
 * Creates files and directories in the host's git directory as its owner's git would: with the umask's modes and,
 * when root does it, owned like the parent directory. Failure is -1 with errno set.
 */
#pragma once

/* Opens a directory below dir, making what is missing. */
int create_as_owner_directory(int dir, const char *path);
/* Opens a file for writing, with O_CREAT and these flags. */
int create_as_owner_file(int dir, const char *name, int flags);
