#include "grants/helper/relay.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "grants/helper/confine.h"
#include "grants/net/thread.h"
#include "sandbox/helper_ipc.h"

enum { SCRATCH_SIZE = 256 << 10, STEPS_AT_ONCE = 8, PAUSE_MILLISECONDS = 10 };

/* It belongs to its thread until that writes its address to the loop's pipe. */
struct entry {
	struct connection connection;
	const struct relay *relay;
	int connected;
	int64_t deadline;
	TAILQ_ENTRY(entry) queue;
};

struct loop {
	const struct relay *relay;
	int listeners; /* an epoll set of the listeners, within the main one */
	int epoll;
	int connected[2];
	TAILQ_HEAD(, entry) queue; /* longest silent first */
	size_t count;
	bool warned;
	struct pump_buffers buffers;
};

size_t relay_make_room(void)
{
	/* A connection has a third descriptor while it is being connected, and may keep it as a lease. */
	enum { EACH = 3, SPARE = 16 + 2 * PUMP_PIPES };
	rlim_t files = helper_raise_fd_limit();
	return MIN((MAX(files, SPARE) - SPARE) / EACH, RELAY_CONNECTION_LIMIT);
}

static void reset_on_close(int fd)
{
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 }, sizeof(struct linger));
}

/* The ends have decided when to send; holding their bytes back again would only add delay. */
static void set_no_delay(int fd)
{
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
}

static void discard(struct loop *loop, struct entry *entry)
{
	pump_free(&entry->connection.up);
	pump_free(&entry->connection.down);
	close_fd(&entry->connection.client);
	close_fd(&entry->connection.server);
	close_fd(&entry->connection.lease);
	free(entry);
	loop->count--;
}

/* Another process may not yet have closed its copy of the server, which would keep that in the set. */
static void finish(struct loop *loop, struct entry *entry, bool broken)
{
	if (broken) {
		reset_on_close(entry->connection.client);
		reset_on_close(entry->connection.server);
	}
	epoll_ctl(loop->epoll, EPOLL_CTL_DEL, entry->connection.server, NULL);
	TAILQ_REMOVE(&loop->queue, entry, queue);
	discard(loop, entry);
}

static void enqueue(struct loop *loop, struct entry *entry)
{
	int64_t seconds = loop->relay->idle_seconds;
	entry->deadline = seconds ? clock_milliseconds() + seconds * 1000 : 0;
	TAILQ_INSERT_TAIL(&loop->queue, entry, queue);
}

static int watch(struct loop *loop, int operation, int fd, struct entry *entry)
{
	return epoll_ctl(loop->epoll, operation, fd,
			 &(struct epoll_event){ EPOLLIN | EPOLLOUT | EPOLLET, { entry } });
}

/* Returns whether there is more to move. */
static bool pump_some(struct loop *loop, struct pump *pump, int from, int to)
{
	for (int i = 0; i < STEPS_AT_ONCE; i++)
		if (pump_step(pump, from, to, &loop->buffers) != PUMP_MOVED)
			return false;
	return true;
}

static void pump_both(struct loop *loop, struct entry *entry)
{
	struct connection *connection = &entry->connection;
	bool more_up = pump_some(loop, &connection->up, connection->client, connection->server);
	bool more_down = pump_some(loop, &connection->down, connection->server, connection->client);
	bool broken = connection->up.state == PUMP_BROKEN || connection->down.state == PUMP_BROKEN;
	if (broken || (connection->up.state == PUMP_ENDED && connection->down.state == PUMP_ENDED)) {
		finish(loop, entry, broken);
		return;
	}
	TAILQ_REMOVE(&loop->queue, entry, queue);
	enqueue(loop, entry);
	/* A socket that is watched anew is reported again, after the others. */
	if (more_up || more_down)
		watch(loop, EPOLL_CTL_MOD, more_up ? connection->client : connection->server, entry);
}

static void *connect_entry(void *argument)
{
	struct entry *entry = argument;
	set_no_delay(entry->connection.client);
	entry->relay->connect(entry->relay->data, &entry->connection);
	write_all(entry->connected, &entry, sizeof(entry));
	return NULL;
}

static void add_connected(struct loop *loop)
{
	struct entry *entry;
	if (read(loop->connected[0], &entry, sizeof(entry)) != sizeof(entry))
		return;
	if (entry->connection.server < 0) {
		discard(loop, entry);
		return;
	}
	set_no_delay(entry->connection.server);
	enqueue(loop, entry);
	if (watch(loop, EPOLL_CTL_ADD, entry->connection.client, entry) < 0 ||
	    watch(loop, EPOLL_CTL_ADD, entry->connection.server, entry) < 0)
		finish(loop, entry, true);
}

static int accept_client(struct loop *loop, struct error *err)
{
	const struct relay *relay = loop->relay;
	struct epoll_event event;
	if (epoll_wait(loop->listeners, &event, 1, 0) != 1)
		return 0;
	int client = accept4(relay->listeners.items[event.data.u64], NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	/*
	 * Descriptors come back when the threads that hold them give up. Until then the client stays
	 * in the queue.
	 */
	if (client < 0 && (errno == EMFILE || errno == ENFILE))
		poll(NULL, 0, PAUSE_MILLISECONDS);
	if (client < 0)
		return errno == EINVAL ? fail_errno(err, "%s cannot accept connections", relay->name) : 0;

	struct entry *entry = xcalloc(1, sizeof(*entry));
	*entry = (struct entry){ { event.data.u64, client, -1, -1 }, relay, loop->connected[1] };
	if (loop->count++ < relay->limit && thread_start(connect_entry, entry) == 0)
		return 0;
	reset_on_close(client);
	discard(loop, entry);
	if (!loop->warned)
		helper_ipc_warn(HELPER_SOCKET,
				"%s has no room beyond %zu connections; have the command open fewer at once",
				relay->name, loop->count);
	loop->warned = true;
	return 0;
}

static int watch_input(int epoll, int fd, epoll_data_t data)
{
	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, data });
}

static int start(struct loop *loop)
{
	loop->listeners = epoll_create1(EPOLL_CLOEXEC);
	loop->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (loop->listeners < 0 || loop->epoll < 0 || pipe2(loop->connected, O_CLOEXEC) < 0)
		return -1;
	for (size_t i = 0; i < loop->relay->listeners.len; i++) {
		int listener = loop->relay->listeners.items[i];
		if (listener >= 0 && watch_input(loop->listeners, listener, (epoll_data_t){ .u64 = i }) < 0)
			return -1;
	}
	if (watch_input(loop->epoll, loop->listeners, (epoll_data_t){ &loop->listeners }) < 0)
		return -1;
	return watch_input(loop->epoll, loop->connected[0], (epoll_data_t){ loop->connected });
}

/* One event at a time: in a batch, a later one could name a connection that an earlier one has ended. */
static int handle_event(struct loop *loop, struct error *err)
{
	struct entry *oldest = TAILQ_FIRST(&loop->queue);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that TAILQ_REMOVE() changes the head */
	int timeout = oldest ? clock_timeout(oldest->deadline) : -1;
	if (timeout == 0) {
		finish(loop, oldest, true);
		return 0;
	}
	struct epoll_event event;
	int ready = epoll_wait(loop->epoll, &event, 1, timeout);
	if (ready <= 0)
		return ready < 0 && errno != EINTR ? fail_errno(err, "%s cannot wait", loop->relay->name) : 0;
	if (event.data.ptr == &loop->listeners)
		return accept_client(loop, err);
	if (event.data.ptr == loop->connected)
		add_connected(loop);
	else
		pump_both(loop, event.data.ptr);
	return 0;
}

int relay_run(const struct relay *relay, struct error *err)
{
	AUTO_FREE char *scratch = xreallocarray(NULL, 1, SCRATCH_SIZE);
	struct loop loop = { .relay = relay,
			     .queue = TAILQ_HEAD_INITIALIZER(loop.queue),
			     .buffers = { scratch, SCRATCH_SIZE } };
	if (start(&loop) < 0)
		return fail_errno(err, "cannot start %s", relay->name);
	while (handle_event(&loop, err) == 0)
		continue;
	return -1;
}
