#include "sandbox/helper_fds.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/path.h"
#include "base/sys/mount.h"
#include "sandbox/message.h"

/* Prevents a socket from being made among the host's files, or where a later run would find it. */
static int bind_path(int fd, const char *path, const struct mount_table *mounts)
{
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FD int dir = mountpoint_open(mounts, parent, S_IFDIR);
	if (dir < 0)
		return -1;
	if (!mount_table_in_tmpfs(mounts, dir)) {
		errno = EROFS;
		return -1;
	}
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path_name(path));
	return fchdir(dir) < 0 ? -1 : bind(fd, (struct sockaddr *)&address, sizeof(address));
}

static int bind_listener(int fd, const struct listener *listener, const struct mount_table *mounts)
{
	struct sockaddr_in four = { AF_INET, htons(listener->port), listener->address };
	struct sockaddr_in6 six = { AF_INET6, htons(listener->port), .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	if (!four.sin_addr.s_addr)
		four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	if (listener->family == AF_UNIX)
		return bind_path(fd, listener->path, mounts);
	/* The connections of a grant that was revoked may still be closing. */
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0)
		return -1;
	return listener->family == AF_INET ? bind(fd, (struct sockaddr *)&four, sizeof(four))
					   : bind(fd, (struct sockaddr *)&six, sizeof(six));
}

static int pass_out(int socket, int fd, struct error *err)
{
	if (message_send(socket, (struct message){ .type = MESSAGE_LISTENER }, &fd, fd >= 0) < 0)
		return fail_errno(err, "cannot reach agentwrap");
	return 0;
}

static int open_listener(const struct listener *listener, const struct mount_table *mounts, int socket_out,
			 struct error *err)
{
	AUTO_FD int fd = socket(listener->family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd >= 0 && bind_listener(fd, listener, mounts) == 0 && listen(fd, SOMAXCONN) == 0)
		return pass_out(socket_out, fd, err);
	if (listener->family == AF_INET6 && (errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL))
		return pass_out(socket_out, -1, err);
	if (listener->family == AF_UNIX) {
		error_set_errno(err, "cannot listen at %s in the sandbox", listener->path);
		return fail_advice(err, "mount nothing at or above it");
	}
	error_set_errno(err, "cannot listen on port %u in the sandbox", listener->port);
	return fail_advice(err, "give that port to one grant only");
}

int helper_fds_send_network(const struct plan *plan, const struct mount_table *mounts, int network, int socket,
			    struct error *err)
{
	vec_each(helper, &plan->helpers) {
		if (helper->takes_network && pass_out(socket, network, err) < 0)
			return -1;
		vec_each(listener, &helper->listeners)
			if (open_listener(listener, mounts, socket, err) < 0)
				return fail_context(err, "%s", helper->origin.label);
	}
	return 0;
}

int helper_fds_send_mounts(const struct plan *plan, const struct mount_table *mounts, int socket, struct error *err)
{
	vec_each(helper, &plan->helpers) {
		AUTO_FD int userns = helper->takes_userns ? open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC) : -1;
		if (helper->takes_userns && userns < 0)
			return fail_errno(err, "%s: cannot share the user namespace", helper->origin.label);
		if (helper->takes_userns && pass_out(socket, userns, err) < 0)
			return -1;
		vec_each(path, &helper->shared) {
			AUTO_FD int place = mountpoint_open(mounts, *path, 0);
			AUTO_FD int tree = place < 0 ? -1 : mount_clone(place, "", MOUNT_ATTR_NOSUID);
			if (tree < 0)
				return fail_errno(err, "%s: cannot share %s", helper->origin.label, *path);
			if (pass_out(socket, tree, err) < 0)
				return -1;
		}
	}
	return 0;
}
