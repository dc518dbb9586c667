/*
 * Remembers which version of each of the project's files the sandbox has read, since what it writes in the place of
 * a file stems from that. The contents of some are kept, for a merge.
 */
#pragma once

#include "run/fuse_adapter/adapter.h"

struct version {
	struct stat_data was; /* a mode of 0: it is not known */
	struct buf *content;  /* optional */
};

struct read_file {
	const char *path; /* first, for compare_strings() */
	struct version last;
	struct version earlier; /* the one before, which some process may still go by */
	pid_t reader;           /* the thread that read the file last */
	ino_t newer;            /* the inode of a newer version that has been copied up and not read since; or 0 */
};

/* NULL if the sandbox has not read the file at path. */
struct read_file *reads_find(const char *path);

/* The file whose newer version was copied up with this inode, wherever the copy has moved; or NULL. */
struct read_file *reads_find_outdated(ino_t copy);

bool version_is(const struct version *version, const struct stat *status);

/* Reads all of file. Fails with ESTALE unless that is the version with this status from first to last. */
int version_load(int file, const struct stat *status, struct buf *content);

/* The project's file at path has been opened for reading, as file. */
void reads_note_open(const char *path, int file, const struct stat *status);

/* It has been closed. If the host wrote to it in between, there is no telling what was read. */
void reads_note_close(const char *path, const struct stat *status);

/* A version other than the one read last has been copied up. */
void reads_note_newer(struct read_file *read, ino_t copy);

/* The layer's file at path has been opened for reading. */
void reads_note_open_copy(const char *path, ino_t copy);
