/*
 * agentwrap-init SOCKET CONFIG VERSION
 * Process 1 of a sandbox; only agentwrap starts it. It confines itself, and only then runs jobs, so the files in
 * this folder have no more power than a command. When it exits, the kernel ends all that is left in the sandbox.
 */
#include <stdio.h>

#include "base/text.h"
#include "run/init/jobs.h"
#include "sandbox/confine.h"
#include "sandbox/message.h"

static int read_config(struct init_config *config, int fd, const char *version, struct error *err)
{
	AUTO_FD int file = fd;
	AUTO(codec) codec = { .unpacking = true };
	if (read_all(file, SIZE_MAX, &codec.bytes) < 0)
		return fail_errno(err, "cannot read the sandbox's plan");
	if (streq(version, VERSION))
		init_config_carry(&codec, config);
	if (codec.failed || codec.offset != codec.bytes.len)
		return fail(err, INIT_PROGRAM
			    " is of another build than agentwrap; after an upgrade, start agentwrap again");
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
	if (argc != 4 || getpid() != 1) {
		fputs(INIT_PROGRAM " is part of agentwrap, which starts it\n", stderr);
		return 2;
	}
	struct error err = { 0 };
	struct init_config config = { &(struct plan){ 0 }, &(struct overlays){ 0 }, &(struct trees){ 0 },
				      .socket = (int)strtol(argv[1], NULL, 10) };
	if (read_config(&config, (int)strtol(argv[2], NULL, 10), argv[3], &err) == 0 && serve(&config, &err) == 0)
		_exit(0);
	message_send_error(config.socket, &err);
	_exit(1);
}
