#include "grants/net/helper/abstract_socket.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/sys/file.h"
#include "grants/helper/confine.h"
#include "grants/net/thread.h"
#include "sandbox/helper_ipc.h"

enum {
	TABLE_LIMIT = 64 << 20,
	CONNECTION_LIMIT = 256, /* further callers wait */
	CHUNK_SIZE = 32 << 10,
	RIGHTS_LIMIT = 253, /* the kernel's, for one message */
};

struct target {
	struct sockaddr_un address;
	socklen_t address_len;
	sem_t room;
};

struct notified_call {
	struct target *target;
	int inside;
	int outside;
};

bool abstract_is_bound(const char *name)
{
	AUTO(buf) table = { 0 };
	AUTO_FREE char *line_end = xasprintf(" %s\n", name);
	return strlen(name) <= sizeof((struct sockaddr_un){ 0 }.sun_path) &&
	       file_read(AT_FDCWD, "/proc/net/unix", TABLE_LIMIT, &table) == 0 &&
	       strstr(buf_text(&table), line_end);
}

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
	const struct notified_call *call = argument;
	pass_all(call->outside, call->inside);
	return NULL;
}

static void hang_up(struct notified_call *call)
{
	close_fd(&call->inside);
	close_fd(&call->outside);
	sem_post(&call->target->room);
	free(call);
}

static void *converse(void *argument)
{
	struct notified_call *call = argument;
	const struct target *target = call->target;
	pthread_t inwards;
	call->outside = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (call->outside >= 0 &&
	    connect(call->outside, (const struct sockaddr *)&target->address, target->address_len) == 0 &&
	    pthread_create(&inwards, NULL, pass_inwards, call) == 0) {
		pass_all(call->inside, call->outside);
		pthread_join(inwards, NULL);
	}
	hang_up(call);
	return NULL;
}

static int admit(struct target *target, int door)
{
	if (TEMP_FAILURE_RETRY(sem_wait(&target->room)) < 0)
		return -1;
	int caller = (int)TEMP_FAILURE_RETRY(accept4(door, NULL, NULL, SOCK_CLOEXEC));
	if (caller < 0)
		return -1;
	struct notified_call *call = xcalloc(1, sizeof(*call));
	*call = (struct notified_call){ target, caller, -1 };
	if (thread_start(converse, call) < 0)
		hang_up(call);
	return 0;
}

static int serve(void *data, int link, struct error *err)
{
	struct target *target = data;
	AUTO_FD int door = helper_ipc_receive_fd(link, err);
	if (door < 0)
		return -1;
	if (fcntl(door, F_SETFL, 0) < 0 || sem_init(&target->room, 0, CONNECTION_LIMIT) < 0)
		return fail_errno(err, "cannot start a relay");
	if (net_confine(FILTER_DIALER, err) < 0 || helper_ipc_ready(link, err) < 0)
		return -1;
	while (admit(target, door) == 0)
		continue;
	return fail_errno(err, "the relay cannot accept a connection");
}

struct helper abstract_helper(const char *name, const char *place, struct origin origin)
{
	struct target *target = xcalloc(1, sizeof(*target));
	size_t len = strnlen(name, sizeof(target->address.sun_path));
	target->address.sun_family = AF_UNIX;
	memcpy(target->address.sun_path + 1, name + 1, len - 1);
	target->address_len = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + len);

	struct helper helper = {
		.name = "the relay", .origin = origin, .serve = serve, .data = target, .release = free
	};
	vec_push(&helper.listeners, (struct listener){ .family = AF_UNIX, .path = xstrdup(place) });
	return helper;
}
