/* File descriptors: closing by scope, and whole reads and writes. Failure is -1 with errno set. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <sys/types.h>
#include <unistd.h>

#include "base/buf.h"

#define AUTO_FD __attribute__((cleanup(close_fd)))

/* Closes *fd unless it is negative, and sets it to -1. Keeps errno. */
void close_fd(int *fd);

/* Closes *place and stores fd there. Returns fd. */
int replace_fd(int *place, int fd);

static inline int take_fd(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

int dup_fd(int fd);

bool fd_same_file(int a, int b);

/* Whether fd can be read, or has hung up, within this time. For a pidfd, whether the process ends. */
bool fd_is_ready(int fd, int milliseconds);

/* Waits even if fd does not block. */
int write_all(int fd, const void *data, size_t len);

/* Appends all that is left in fd to out. Fails with EFBIG past limit bytes. */
int read_all(int fd, size_t limit, struct buf *out);

/* Copies until from ends. */
int copy_all(int from, int to);

/* An anonymous file that holds data, positioned at its start. */
int memory_file(const void *data, size_t len);

/* A name for fd, for calls that take only paths. The caller frees it. */
char *fd_path(int fd);

/* Closes every descriptor above 2 that is not in keep. */
int close_all_except(const int *keep, size_t count);

/* Makes /dev/null the three standard streams. */
int null_streams(void);

/* Two connected sockets for such datagrams as follow. */
int packet_pair(int *one, int *other);

/* One datagram, with up to PACKET_MAX_FDS descriptors. */
enum { PACKET_MAX_FDS = 4 };
int packet_send(int socket, const void *data, size_t len, const int *fds, size_t count);

/* Returns the length, or 0 once the peer is gone. Unused places in fds become -1. */
ssize_t packet_receive(int socket, void *data, size_t size, int fds[PACKET_MAX_FDS]);

/* The same for one descriptor, which is -1 if none came. Any further ones are closed. */
ssize_t packet_receive_one(int socket, void *data, size_t size, int *fd);
