/* Whole files, named by a directory descriptor and a name. Failure is -1, or NULL, with errno set. */
#pragma once

#include <sys/stat.h>

#include "base/strv.h"
#include "base/sys/fd.h"

/* The most that is read of a file of settings or state. */
enum { SMALL_FILE_LIMIT = 1 << 20 };

int file_read(int dir, const char *name, size_t limit, struct buf *out);

/* A small file as a string that the caller frees. */
char *file_read_text(int dir, const char *name);

/* Adds the NUL-ended strings that a file of ours holds. */
int file_read_list(int dir, const char *name, struct strv *list);
/* Writes such a file, as file_replace() does. */
int file_replace_list(int dir, const char *name, const struct strv *list, bool durable);
/* One write to an existing file, as /proc wants it. */
int file_poke(int dir, const char *name, const char *text);

/* Puts a file's contents on disk. */
int file_flush(int dir, const char *name);

/* Readers see the old contents or the new. With durable, so does a reader after a power loss. */
int file_replace(int dir, const char *name, const void *data, size_t len, bool durable);

/* Like file_replace(), but succeeds without a change if the file exists. */
int file_create(int dir, const char *name, const char *text);

/* A rename that fails with EEXIST rather than replace anything. */
int rename_to_vacant(int from_dir, const char *from, int to_dir, const char *to);

/* Succeeds if the name is gone afterwards. */
int file_remove(int dir, const char *name);
bool file_exists(int dir, const char *name);
bool file_exists_in(const char *dir, const char *name);

/* lstat in which a missing name, or a dir of -1, is no failure but leaves st_mode 0. */
int file_status(int dir, const char *name, struct stat *status);

/* If name is a directory, adds these permissions where it lacks them. */
int file_open_up(int dir, const char *name, mode_t needed);

/* A truncation sets the size first and the ctime last. This waits for one that is under way, and moves the offset.
 */
void file_await_truncation(int fd);

/*
 * Whether any process has the file open for writing, or mapped so; fd is open for reading. False if that cannot be
 * told, as for another user's file.
 */
bool file_is_being_written(int fd);

/* Opens for reading what must be a regular file: never a link's target, a device or a fifo's other end. */
int file_open_regular(int dir, const char *name);
char *link_read(int dir, const char *name);

/* Copies the contents to an empty file, keeping holes, and sharing blocks where the file system can. */
int file_copy_data(int from, int to);

/* 1 if the two hold the same bytes, else 0. */
int file_same_data(int a, int b);

/* Copies the extended attributes that the caller may. */
void file_copy_xattrs(int from, int to);

/* The same, and gives the copy the permissions and times in status. */
int file_copy_attributes(int from, const struct stat *status, int to);
