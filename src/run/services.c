#include "run/services.h"

#include <errno.h>

#include "base/text.h"

enum { READY_SECONDS = 30 };

static int fail_service(const char *program, int errors, const char *what, struct error *err)
{
	AUTO(buf) words = { 0 };
	if (lseek(errors, 0, SEEK_SET) == 0)
		read_all(errors, MESSAGE_TEXT_LIMIT, &words);
	AUTO_FREE char *text = buf_take(&words);
	for (char *end = text; (end = strchr(end, '\n'));)
		*end = ' ';
	return fail(err, "%s %s: %s; try it on the host", program, what,
		    *text ? text_trim(text) : "it gave no reason");
}

static int start(struct instance *instance, const struct plan *plan, const struct service *service,
		 struct error *err)
{
	const char *program = service->argv.items[0];
	int ends[2];
	AUTO_FD int errors = memory_file("", 0);
	if (errors < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "cannot start %s", program);
	AUTO_FD int output = ends[0];
	AUTO_FD int theirs = ends[1];

	struct message answer;
	struct launch launch = { &service->argv,
				 (uint32_t)(service - plan->services.items) + 1,
				 { -1, theirs, errors } };
	if (instance_spawn(instance, plan, &launch, &answer, err) < 0)
		return -1;
	if (answer.type == MESSAGE_NOT_STARTED)
		return fail(err, "cannot run %s in the sandbox: %s; show it with --mount-ro", program,
			    strerror(answer.value));
	close_fd(&theirs);

	char last = 0;
	while (last != '\n') {
		if (!fd_is_ready(output, READY_SECONDS * 1000))
			return fail_service(program, errors, "takes too long to start", err);
		if (read(output, &last, 1) != 1)
			return fail_service(program, errors, "did not start", err);
	}
	return 0;
}

int services_start(struct instance *instance, const struct plan *plan, struct error *err)
{
	vec_each(service, &plan->services)
		if (start(instance, plan, service, err) < 0)
			return fail_context(err, "%s", service->origin.label);
	return 0;
}

void services_on_message(const struct plan *plan, struct message message, struct helpers *helpers)
{
	if (message.type != MESSAGE_EXITED || message.job > plan->services.len)
		return;
	const struct service *service = &plan->services.items[message.job - 1];
	helpers_warn(helpers, "%s: %s has ended with status %d; start the run again to get it back",
		     service->origin.label, service->argv.items[0], message.value);
}
