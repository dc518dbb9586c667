/*
 * agentwrap-relay connects each client of a socket inside to one abstract socket of the host's. X11 and D-Bus pass
 * descriptors, and so does the relay.
 */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/sys/fd.h"
#include "grants/helper/confine.h"
#include "grants/helper/main.h"
#include "grants/net/thread.h"

enum {
	CONNECTION_LIMIT = 256, /* further clients wait */
	CHUNK_SIZE = 32 << 10,
	RIGHTS_LIMIT = 253, /* the kernel's, for one message */
};

struct target {
	struct sockaddr_un address;
	socklen_t address_len;
	sem_t free_slots;
};

struct connection {
	struct target *target;
	int inside;
	int outside;
};

static void close_rights(const struct msghdr *message)
{
	struct cmsghdr *header = CMSG_FIRSTHDR(message);
	if (!header || header->cmsg_type != SCM_RIGHTS)
		return;
	for (size_t at = 0; CMSG_LEN(at) < header->cmsg_len; at += sizeof(int)) {
		int fd;
		memcpy(&fd, CMSG_DATA(header) + at, sizeof(fd));
		close(fd);
	}
}

static bool pass_chunk(int from, int to)
{
	char data[CHUNK_SIZE];
	_Alignas(struct cmsghdr) char rights[CMSG_SPACE(RIGHTS_LIMIT * sizeof(int))];
	struct iovec chunk = { data, sizeof(data) };
	struct msghdr message = {
		.msg_iov = &chunk, .msg_iovlen = 1, .msg_control = rights, .msg_controllen = sizeof(rights)
	};
	ssize_t len = TEMP_FAILURE_RETRY(recvmsg(from, &message, MSG_CMSG_CLOEXEC));
	if (len <= 0)
		return false;
	chunk.iov_len = (size_t)len;
	ssize_t sent = message.msg_flags & MSG_CTRUNC ? -1 : TEMP_FAILURE_RETRY(sendmsg(to, &message, 0));
	close_rights(&message);
	return sent >= 0 && write_all(to, data + sent, (size_t)(len - sent)) == 0;
}

static void pass_all(int from, int to)
{
	while (pass_chunk(from, to))
		continue;
	shutdown(to, SHUT_WR);
	shutdown(from, SHUT_RD);
}

static void *pass_inwards(void *argument)
{
	const struct connection *connection = argument;
	pass_all(connection->outside, connection->inside);
	return NULL;
}

static void connection_end(struct connection *connection)
{
	close_fd(&connection->inside);
	close_fd(&connection->outside);
	sem_post(&connection->target->free_slots);
	free(connection);
}

static void *relay_connection(void *argument)
{
	struct connection *connection = argument;
	const struct target *target = connection->target;
	pthread_t inwards;
	connection->outside = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (connection->outside >= 0 &&
	    connect(connection->outside, (const struct sockaddr *)&target->address, target->address_len) == 0 &&
	    pthread_create(&inwards, NULL, pass_inwards, connection) == 0) {
		pass_all(connection->inside, connection->outside);
		pthread_join(inwards, NULL);
	}
	connection_end(connection);
	return NULL;
}

static int accept_client(struct target *target, int listener)
{
	if (TEMP_FAILURE_RETRY(sem_wait(&target->free_slots)) < 0)
		return -1;
	int client = (int)TEMP_FAILURE_RETRY(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
	if (client < 0)
		return -1;
	struct connection *connection = xcalloc(1, sizeof(*connection));
	*connection = (struct connection){ target, client, -1 };
	if (thread_start(relay_connection, connection) < 0)
		connection_end(connection);
	return 0;
}

void helper_run(struct error *err)
{
	char *name;
	if (helper_settings_receive(serialize_text, &name, NULL, err) < 0 || helper_confine(FILTER_DIALER, err) < 0)
		return;
	int listener = helper_ipc_receive_fd(HELPER_SOCKET, err);
	if (listener < 0)
		return;
	struct target *target = xcalloc(1, sizeof(*target));
	size_t len = strnlen(name, sizeof(target->address.sun_path) - 1);
	target->address.sun_family = AF_UNIX;
	memcpy(target->address.sun_path + 1, name, len);
	target->address_len = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + len);
	if (fcntl(listener, F_SETFL, 0) < 0 || sem_init(&target->free_slots, 0, CONNECTION_LIMIT) < 0) {
		error_set_errno(err, "cannot start a relay");
	} else if (helper_ipc_ready(HELPER_SOCKET, err) == 0) {
		while (accept_client(target, listener) == 0)
			continue;
		error_set_errno(err, "the relay cannot accept a connection");
	}
}
