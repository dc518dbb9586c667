#include "base/sys/fd.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

void close_fd(int *fd)
{
	int saved = errno;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

int replace_fd(int *place, int fd)
{
	close_fd(place);
	return *place = fd;
}

int dup_fd(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, 3);
}

bool fd_same_file(int a, int b)
{
	struct stat first;
	struct stat second;
	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

bool fd_is_ready(int fd, int milliseconds)
{
	return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, milliseconds)) > 0;
}

int write_all(int fd, const void *data, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t written = write(fd, (const char *)data + done, len - done);
		if (written >= 0)
			done += (size_t)written;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -1;
	}
	return 0;
}

int read_all(int fd, size_t limit, struct buf *out)
{
	char chunk[16384];
	for (size_t total = 0;;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)));
		if (got < 0)
			return -1;
		total += (size_t)got;
		if (total > limit) {
			errno = EFBIG;
			return -1;
		}
		buf_add(out, chunk, (size_t)got);
		if (got == 0)
			return 0;
	}
}

int copy_all(int from, int to)
{
	char chunk[65536];
	ssize_t got;
	while ((got = TEMP_FAILURE_RETRY(read(from, chunk, sizeof(chunk)))) > 0)
		if (write_all(to, chunk, (size_t)got) < 0)
			return -1;
	return (int)got;
}

int memory_file(const void *data, size_t len)
{
	AUTO_FD int fd = memfd_create("agentwrap", MFD_CLOEXEC);
	if (fd < 0 || write_all(fd, data, len) < 0 || lseek(fd, 0, SEEK_SET) < 0)
		return -1;
	return take_fd(&fd);
}

char *fd_path(int fd)
{
	return xasprintf("/proc/self/fd/%d", fd);
}

int close_all_except(const int *keep, size_t count)
{
	for (unsigned from = 3;;) {
		unsigned next = ~0U;
		for (size_t i = 0; i < count; i++)
			if (keep[i] >= (int)from && (unsigned)keep[i] < next)
				next = (unsigned)keep[i];
		if (next > from && close_range(from, next - 1, 0) < 0)
			return -1;
		if (next == ~0U)
			return 0;
		from = next + 1;
	}
}

int packet_pair(int *one, int *other)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -1;
	*one = pair[0];
	*other = pair[1];
	return 0;
}

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(PACKET_MAX_FDS * sizeof(int))];
};

int packet_send(int socket, const void *data, size_t len, const int *fds, size_t count)
{
	union rights rights = { .space = { 0 } };
	struct iovec body = { .iov_base = (void *)data, .iov_len = len };
	struct msghdr packet = { .msg_iov = &body, .msg_iovlen = 1 };
	if (count) {
		rights.header.cmsg_len = CMSG_LEN(count * sizeof(int));
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		memcpy(rights.space + CMSG_LEN(0), fds, count * sizeof(int));
		packet.msg_control = &rights;
		packet.msg_controllen = CMSG_SPACE(count * sizeof(int));
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL)) < 0 ? -1 : 0;
}

ssize_t packet_receive(int socket, void *data, size_t size, int fds[PACKET_MAX_FDS])
{
	union rights rights = { .space = { 0 } };
	struct iovec body = { .iov_base = data, .iov_len = size };
	struct msghdr packet = {
		.msg_iov = &body, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof(rights)
	};
	for (size_t i = 0; i < PACKET_MAX_FDS; i++)
		fds[i] = -1;

	/* A peer that left with unread mail is reported once, ahead of whatever it sent last. */
	ssize_t got;
	do
		got = recvmsg(socket, &packet, MSG_CMSG_CLOEXEC);
	while (got < 0 && (errno == EINTR || errno == ECONNRESET));

	if (got >= 0 && packet.msg_controllen >= CMSG_LEN(0) && rights.header.cmsg_type == SCM_RIGHTS)
		memcpy(fds, rights.space + CMSG_LEN(0), rights.header.cmsg_len - CMSG_LEN(0));
	return got;
}

int null_streams(void)
{
	AUTO_FD int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	for (int stream = 0; stream < 3; stream++)
		if (null < 0 || dup2(null, stream) < 0)
			return -1;
	return 0;
}

ssize_t packet_receive_one(int socket, void *data, size_t size, int *fd)
{
	int fds[PACKET_MAX_FDS];
	ssize_t len = packet_receive(socket, data, size, fds);
	for (size_t i = 1; i < PACKET_MAX_FDS; i++)
		close_fd(&fds[i]);
	*fd = fds[0];
	return len;
}
