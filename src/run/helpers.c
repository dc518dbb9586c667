#include "run/helpers.h"

#include <signal.h>
#include <sys/socket.h>

#include "base/escape.h"
#include "base/sys/clock.h"
#include "base/sys/process.h"
#include "sandbox/helper_ipc.h"
#include "sandbox/message.h"

/* A helper that handles hostile bytes may itself turn hostile. */
enum { LINE_LIMIT = 1000 };

static int detach(const struct helper *helper, int link, struct error *err)
{
	int keep[] = { link, helper->kept ? *helper->kept : -1 };
	if (close_all_except(keep, ARRAY_LEN(keep)) < 0 || setsid() < 0 || null_streams() < 0)
		return fail_errno(err, "cannot detach a helper");
	signal(SIGPIPE, SIG_IGN);
	return helper_ipc_open(link, err);
}

static _Noreturn void become_helper(const struct helper *helper, int link)
{
	struct error err = { 0 };
	if (detach(helper, link, &err) == 0 && helper->serve(helper->data, link, &err) == 0)
		_exit(0);
	message_send_error(link, &err);
	_exit(1);
}

static int launch(struct helpers *helpers, const struct helper *helper, struct error *err)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno(err, "cannot start %s", helper->name);
	AUTO_FD int theirs = pair[1];
	pid_t pid = fork();
	if (pid == 0)
		become_helper(helper, theirs);
	vec_push(&helpers->all, (struct live_helper){ helper, pid, pair[0] });
	return pid < 0 ? fail_errno(err, "cannot start %s", helper->name) : 0;
}

/* A helper that cannot take a door has failed, and will say why. */
static int pass_on(const struct live_helper *live, size_t count, int init, struct error *err)
{
	for (; count; count--) {
		AUTO(envelope) door = ENVELOPE_INIT;
		if (message_expect(init, MESSAGE_LISTENER, &door, err) < 0)
			return -1;
		message_send(live->link, door.message, door.fds, door.fds[0] >= 0);
	}
	return 0;
}

void helpers_show(struct helpers *helpers)
{
	while (helpers->shown < helpers->said.len)
		report_warning(helpers->report, "%s", helpers->said.items[helpers->shown++]);
}

void helpers_say(struct helpers *helpers, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *line = xvasprintf(format, args);
	va_end(args);
	if (helpers->said.len == LINE_LIMIT || strv_has(&helpers->said, line))
		return;
	strv_add(&helpers->said, line);

	AUTO_FREE char *safe = escape_text(line);
	AUTO_FREE char *logged = xasprintf("agentwrap: %s\n", safe);
	run_log_add(helpers->record, logged, strlen(logged));
	if (!helpers->patient)
		helpers_show(helpers);
}

/* Returns the type of the message. */
static int hear(struct helpers *helpers, const struct live_helper *live, struct error *err)
{
	AUTO(envelope) news = ENVELOPE_INIT;
	int received = message_receive(live->link, &news, err);
	if (received == 0)
		error_set(err, "%s has died; --doctor checks this machine", live->helper->name);
	if (received <= 0)
		return fail_context(err, "%s", live->helper->origin.label);
	if (news.message.type == MESSAGE_NOTICE)
		helpers_say(helpers, "%s", news.text);
	return (int)news.message.type;
}

int helpers_start(struct helpers *helpers, const struct plan *plan, struct report *report, struct error *err)
{
	helpers->report = report;
	vec_each(helper, &plan->helpers)
		if (helper->prepare && helper->prepare(helper->data, err) < 0)
			return fail_context(err, "%s", helper->origin.label);
	vec_each(helper, &plan->helpers)
		if (launch(helpers, helper, err) < 0)
			return -1;
	return 0;
}

int helpers_connect(struct helpers *helpers, int init, struct error *err)
{
	vec_each(live, &helpers->all)
		if (pass_on(live, live->helper->builds_beside + live->helper->shared.len, init, err) < 0)
			return -1;
	vec_each(live, &helpers->all)
		if (pass_on(live, live->helper->takes_network + live->helper->listeners.len, init, err) < 0)
			return -1;
	vec_each(live, &helpers->all)
		for (int type = 0; type != MESSAGE_READY;)
			if ((type = hear(helpers, live, err)) < 0)
				return -1;
	return 0;
}

void helpers_watch(const struct helpers *helpers, struct pollfd *watched)
{
	vec_each(live, &helpers->all)
		*watched++ = (struct pollfd){ .fd = live->link, .events = POLLIN };
}

/* Its listeners close with it, so the command loses a grant and gains nothing. Ending the run would lose more. */
void helpers_hear(struct helpers *helpers, const struct pollfd *watched)
{
	vec_each(live, &helpers->all) {
		AUTO(error) err = { 0 };
		if (!(watched++)->revents || hear(helpers, live, &err) >= 0)
			continue;
		helpers_say(helpers, "%s", err.text);
		close_fd(&live->link);
	}
}

static void kill_helper(struct live_helper *live)
{
	if (live->pid > 0)
		kill(-live->pid, SIGKILL);
	process_end(&live->pid);
}

static void end(struct helpers *helpers, struct live_helper *live)
{
	kill_helper(live);
	AUTO(error) silence = { 0 };
	if (live->link >= 0 && shutdown(live->link, SHUT_RDWR) == 0)
		while (hear(helpers, live, &silence) >= 0)
			continue;
	close_fd(&live->link);
}

void helpers_dismiss(struct helpers *helpers)
{
	enum { PATIENCE = 5000 };
	int64_t deadline = clock_milliseconds() + PATIENCE;
	vec_each(live, &helpers->all)
		if (live->helper->builds_beside)
			shutdown(live->link, SHUT_WR);
	vec_each(live, &helpers->all) {
		AUTO(error) silence = { 0 };
		while (live->helper->builds_beside && live->link >= 0 &&
		       fd_is_ready(live->link, clock_timeout(deadline)) && hear(helpers, live, &silence) >= 0)
			continue;
	}
	vec_each(live, &helpers->all)
		if (live->pid > 0)
			kill(-live->pid, SIGKILL);
}

void helpers_finish(struct helpers *helpers)
{
	vec_each(live, &helpers->all)
		end(helpers, live);
	helpers_show(helpers);
}

void helpers_free(struct helpers *helpers)
{
	vec_each(live, &helpers->all) {
		kill_helper(live);
		close_fd(&live->link);
	}
	strv_free(&helpers->said);
	free(helpers->all.items);
}
