/*
 * agentwrap-init SOCKET
 * Process 1 of a sandbox; only agentwrap starts it. It confines itself, and only then runs jobs, so the files in
 * this folder have no more power than a command. When it exits, the kernel ends all that is left in the sandbox.
 */
#include <stdio.h>

#include "run/init/jobs.h"
#include "sandbox/confine.h"
#include "sandbox/message.h"

/* Replaces the descriptor's number in the supervisor by its number here. */
static int receive_fd(int *fd, int *received, struct error *err)
{
	if (*fd >= 0 && (*fd = take_fd(received)) < 0)
		return fail(err, "no descriptor is free in the sandbox; raise ulimit -n");
	return 0;
}

static int read_config(struct init_config *config, struct error *err)
{
	AUTO(envelope) received = ENVELOPE_INIT;
	if (message_expect(config->socket, MESSAGE_CONFIG, &received, err) < 0 ||
	    serializer_load(received.fds[0], init_config_serialize, config, err) < 0 ||
	    receive_fd(&config->renames, &received.fds[1], err) < 0)
		return -1;
	vec_each(tree, config->trees)
		if (*tree >= 0 && (message_expect(config->socket, MESSAGE_CONFIG, &received, err) < 0 ||
				   receive_fd(tree, &received.fds[0], err) < 0))
			return -1;
	return 0;
}

static int serve(struct init_config *config, struct error *err)
{
	if (confine(config, err) < 0)
		return -1;
	if (message_send(config->socket, (struct message){ .type = MESSAGE_READY }, NULL, 0) < 0)
		return fail_errno(err, "cannot reach agentwrap");
	return jobs_serve(config->socket, config->renames, err);
}

int main(int argc, char **argv)
{
	if (argc != 2 || getpid() != 1) {
		fputs(INIT_PROGRAM " is part of agentwrap, which starts it\n", stderr);
		return 2;
	}
	struct error err = { 0 };
	struct init_config config = { &(struct plan){ 0 }, &(struct overlays){ 0 }, &(struct trees){ 0 },
				      .socket = (int)strtol(argv[1], NULL, 10) };
	if (read_config(&config, &err) == 0 && serve(&config, &err) == 0)
		_exit(0);
	message_send_error(config.socket, &err);
	_exit(1);
}
