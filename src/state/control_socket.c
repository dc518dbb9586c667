#include "state/control_socket.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/sys/fd.h"
#include "base/sys/file.h"

#define SOCKET_NAME "entrance"

/* By descriptor, since an address has no room for most paths. */
static struct sockaddr_un address_in(const struct sandbox *sandbox)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	AUTO_FREE char *dir = fd_path(sandbox->dir);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/" SOCKET_NAME, dir);
	return address;
}

int control_socket_open(const struct sandbox *sandbox)
{
	struct sockaddr_un address = address_in(sandbox);
	AUTO_FD int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	control_socket_remove(sandbox);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    fchmodat(sandbox->dir, SOCKET_NAME, 0600, 0) < 0 || listen(fd, SOMAXCONN) < 0)
		return -1;
	return take_fd(&fd);
}

int control_socket_share(const struct sandbox *from, const struct sandbox *to)
{
	control_socket_remove(to);
	return linkat(from->dir, SOCKET_NAME, to->dir, SOCKET_NAME, 0);
}

void control_socket_remove(const struct sandbox *sandbox)
{
	file_remove(sandbox->dir, SOCKET_NAME);
}

int control_socket_connect(const struct sandbox *sandbox, int milliseconds)
{
	struct sockaddr_un address = address_in(sandbox);
	AUTO_FD int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct timeval limit = { milliseconds / 1000, milliseconds % 1000 * 1000L };
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) < 0 ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return -1;
	return take_fd(&fd);
}
