#include "run/control.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/sys/clock.h"
#include "base/sys/file.h"

/* The init of 0.1.0 owned the socket and spoke first, with a message of type 8. Its --enter reads a FAILED. */
_Static_assert(MESSAGE_FAILED == 14 && MESSAGE_REQUEST == 19 && MESSAGE_REPLY == 20,
	       "other releases know these messages by their numbers");

enum { CLIENT_LIMIT = 64, REQUEST_MILLISECONDS = 5000, PAUSE_MILLISECONDS = 20 };

#define USE_SAME_RELEASE "use the agentwrap that started it, or end it with --abort and start it again"

struct control_client {
	struct control *control;
	int socket;
	int64_t due;
};

int control_list_file(const struct strv *list)
{
	AUTO(buf) packed = { 0 };
	strv_pack(list, '\0', &packed);
	return memory_file(packed.data, packed.len);
}

/* Only a file in memory has seals to ask for. Any other could keep us waiting. */
int control_read_list(int file, struct strv *list)
{
	enum { LIST_LIMIT = 64 << 20 };
	AUTO(buf) packed = { 0 };
	if (fcntl(file, F_GET_SEALS) < 0 || read_all(file, LIST_LIMIT, &packed) < 0)
		return -1;
	strv_split(list, packed.data, packed.len, '\0');
	return 0;
}

int control_request(int connection, enum request_type type, struct envelope *reply, struct error *err)
{
	return control_request_with(connection, type, NULL, reply, err);
}

int control_request_with(int connection, enum request_type type, const struct strv *words, struct envelope *reply,
			 struct error *err)
{
	AUTO_FD int file = words ? control_list_file(words) : -1;
	if (words && file < 0)
		return fail_errno(err, "cannot reach the run");
	/* If this fails the peer has gone, and what it sent before says why. */
	message_send(connection, (struct message){ MESSAGE_REQUEST, CONTROL_VERSION, type }, &file, file >= 0);
	int received = message_receive(connection, reply, err);
	if (received <= 0)
		return received < 0 ? -1 : fail(err, "the run has just ended; try again");
	if (reply->message.type != MESSAGE_REPLY)
		return fail(err, "the run was started by an older release of agentwrap; " USE_SAME_RELEASE);
	return 0;
}

/* As the first message on its socket, it cannot block. */
int control_reply(int client, const int *fds, size_t count)
{
	return message_send(client, (struct message){ .type = MESSAGE_REPLY }, fds, count);
}

/* How deep a process lies in pid namespaces; 0 if it has gone or cannot be seen. */
static int pid_namespace_depth(pid_t pid)
{
	AUTO_FD int process = (int)syscall(SYS_pidfd_open, pid, 0);
	AUTO_FREE char *path = xasprintf("/proc/self/fdinfo/%d", process);
	AUTO_FREE char *text = file_read_text(AT_FDCWD, path);
	const char *at = text ? strstr(text, "\nNSpid:") : NULL;
	int depth = 0;
	while (at && *++at && *at != '\n')
		depth += at[0] == '\t' && at[1] != '-';
	return depth;
}

/*
 * No sandbox shows the socket, but fuse-overlayfs runs as the user and has the directory that holds it. Like all
 * that a run confines, it lies in a pid namespace below the supervisor's.
 */
static bool is_owner(int client)
{
	struct ucred peer;
	if (getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) < 0 ||
	    peer.uid != geteuid())
		return false;
	int depth = pid_namespace_depth(peer.pid);
	return depth && depth == pid_namespace_depth(getpid());
}

static int answer(struct control *control, int client, struct error *err)
{
	AUTO(envelope) request = ENVELOPE_INIT;
	AUTO(error) malformed = { 0 };
	bool is_request = message_expect(client, MESSAGE_REQUEST, &request, &malformed) == 0;
	uint32_t type = (uint32_t)request.message.value;
	if (!is_owner(client))
		return fail(err, "only the run's own user may reach it, from where it was started; ask there");
	if (!is_request || request.message.job != CONTROL_VERSION || type >= REQUEST_TYPES)
		return fail(err, "the run was started by agentwrap " VERSION
				 ", which does not know this request; " USE_SAME_RELEASE);
	if (control->is_suspended && !control->handlers[type].works_suspended)
		return fail(err, "the run is suspended; continue it with fg or bg");
	strv_free(&control->words);
	if (request.fds[0] >= 0 && control_read_list(request.fds[0], &control->words) < 0)
		return fail_errno(err, "cannot read the request");
	return control->handlers[type].call(control->data, client, err);
}

static void client_delete(struct control_client *client)
{
	close_fd(&client->socket);
	free(client);
}

static void on_request(void *data, struct event event)
{
	struct control_client *client = data;
	struct control *control = client->control;
	AUTO(error) err = { 0 };
	if (!event.revents)
		error_set(&err,
			  "the run was started by agentwrap " VERSION ", and got no request; " USE_SAME_RELEASE);
	if (!event.revents || answer(control, client->socket, &err) < 0)
		message_send_error(client->socket, &err);

	loop_remove(event.loop, on_request, client);
	vec_each(listed, &control->clients)
		if (*listed == client)
			*listed = control->clients.items[--control->clients.len];
	client_delete(client);
}

static bool is_accepting(const void *data)
{
	const struct control *control = data;
	return !control->paused_until && control->clients.len < CLIENT_LIMIT;
}

/*
 * Clients stay in the kernel's queue while descriptors are short, or while init lags: once its socket was full, the
 * supervisor would block. A socket that polls as writable has room for a message from each accepted client.
 */
static void on_connection(void *data, struct event event)
{
	struct control *control = data;
	if (!event.revents)
		return;
	bool init_has_room = poll(&(struct pollfd){ *control->init, POLLOUT }, 1, 0) > 0;
	int socket = init_has_room ? accept4(control->listener, NULL, NULL, SOCK_CLOEXEC) : -1;
	if (socket < 0) {
		control->paused_until = clock_milliseconds() + PAUSE_MILLISECONDS;
		return;
	}
	struct control_client *client = xcalloc(1, sizeof(*client));
	*client = (struct control_client){ control, socket, clock_milliseconds() + REQUEST_MILLISECONDS };
	vec_push(&control->clients, client);
	loop_add(event.loop, (struct handler){ on_request, client, &client->socket, &client->due });
}

void control_register(struct control *control, struct loop *loop)
{
	loop_add(loop, (struct handler){ on_connection, control, &control->listener, &control->paused_until,
					 .is_enabled = is_accepting });
}

pid_t control_fork_while_suspended(const struct control *control)
{
	pid_t supervisor = getpid();
	pid_t pid = fork();
	if (pid > 0)
		setpgid(pid, pid); /* The stop is for the supervisor's whole group. */
	if (pid)
		return pid;

	struct control own = { control->handlers, control->data, control->listener, control->init,
			       .is_suspended = true };
	struct loop loop = { &(struct error){ 0 } };
	control_register(&own, &loop);
	own.kept = control->kept;
	vec_push(&own.kept, own.listener);
	vec_push(&own.kept, *own.init);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0 && getppid() == supervisor &&
	    close_all_except(own.kept.items, own.kept.len) == 0)
		loop_run(&loop);
	_exit(1);
}

void control_free(struct control *control)
{
	vec_each(client, &control->clients)
		client_delete(*client);
	free(control->clients.items);
	free(control->kept.items);
	strv_free(&control->words);
}
