/*
 * What a supervisor or an attached client asks of init. Each line is "TYPE JOB VALUE FLAGS DESCRIPTORS STRINGS",
 * with the strings of the first descriptor parted by "|". No process starts: a job is a pid above any that the
 * kernel gives.
 */
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/strv.h"
#include "fuzz.h"
#include "run/init/attach.h"
#include "run/init/jobs.h"
#include "sandbox/message.h"

enum { FIRST_PID = 1 << 23, MOST_REQUESTS = 16 };

static int started;
static int report; /* the end of the latest pair that a child would have */

/* These three take the place of the C library's. */
int socketpair(int domain, int type, int protocol, int pair[2])
{
	int result = (int)syscall(SYS_socketpair, domain, type, protocol, pair);
	report = pair[1];
	return result;
}

pid_t fork(void)
{
	message_send(report, (struct message){ .type = MESSAGE_STARTED }, NULL, 0);
	return FIRST_PID + started++;
}

/* A pid of 0 or -1 would reach init itself, or everyone. */
int kill(pid_t pid, int signal)
{
	assert(abs(pid) >= FIRST_PID && abs(pid) < FIRST_PID + started);
	return signal % 2 ? 0 : -1;
}

/* These two take the place of run/init/attach.c, which would find the fuzzer's own children. */
int attach_kill_all(pid_t job)
{
	kill(-job, SIGKILL);
	return SIGKILL;
}

pid_t attach_fork(int client, int moves)
{
	return -1;
}

/* Returns whether it asks for a job that has a directory and all its words. */
static bool ask(int socket, char *at)
{
	struct message message;
	message.type = (uint32_t)strtoul(at, &at, 10);
	message.job = (uint32_t)strtoul(at, &at, 10);
	message.value = (int32_t)strtol(at, &at, 10);
	message.flags = (uint32_t)strtoul(at, &at, 10);
	size_t count = strtoul(at, &at, 10) % (PACKET_MAX_FDS + 1);
	if (message.type == MESSAGE_OPEN_TERMINAL) /* It has no arguments, and would give us a terminal. */
		return false;

	AUTO(strv) strings = { 0 };
	AUTO(buf) packed = { 0 };
	AUTO(envelope) sent = ENVELOPE_INIT;
	strv_split(&strings, at, strlen(at), '|');
	strv_pack(&strings, '\0', &packed);
	for (size_t i = 0; i < count; i++)
		sent.fds[i] = memory_file(packed.data, packed.len);
	if (message_send(socket, message, sent.fds, count) < 0)
		abort();
	return message.type == MESSAGE_SPAWN && count && message.value > 0 && (size_t)message.value < strings.len;
}

static void check_answers(int socket)
{
	AUTO(envelope) answer = ENVELOPE_INIT;
	AUTO(error) err = { 0 };
	int starts = 0;
	int exits = 0;
	while (message_receive(socket, &answer, &err) > 0) {
		starts += answer.message.type == MESSAGE_STARTED;
		exits += answer.message.type == MESSAGE_EXITED;
		assert(exits <= starts);
	}
	assert(!err.text && starts == started);
}

static void try_requests(const struct strv *lines)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) < 0)
		abort();
	AUTO_FD int ours = pair[0];
	AUTO_FD int theirs = pair[1];
	int sound = 0;
	for (size_t i = 0; i < lines->len && i < MOST_REQUESTS; i++)
		sound += ask(ours, lines->items[i]);
	shutdown(ours, SHUT_WR);

	AUTO(error) err = { 0 };
	started = 0;
	bool obeyed = succeeded(jobs_serve(theirs, -1, &err), &err);
	assert(obeyed ? started == sound : started <= sound);
	shutdown(theirs, SHUT_WR);
	check_answers(ours);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	AUTO_FREE char *text = input_text(data, len);
	AUTO(strv) lines = { 0 };
	strv_split(&lines, text, strlen(text), '\n');
	int before = count_descriptors();
	try_requests(&lines);
	assert(count_descriptors() == before);
	return 0;
}
