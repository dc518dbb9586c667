/* The command-line front end: reads the policy, calls one action, and turns its result into an exit code. */
#include <errno.h>
#include <signal.h>

#include "cmd/actions.h"
#include "cmd/project/policy.h"
#include "config/argv.h"
#include "run/agent/sidecar_stdio.h"

/* Otherwise the next file opened would take a closed stream's number, and get its output. */
static int fill_standard_streams(void)
{
	for (int stream = 0; stream < 3; stream++)
		if (fcntl(stream, F_GETFD) < 0 && errno == EBADF && open("/dev/null", O_RDWR) != stream)
			return -1;
	return 0;
}

/* A shell gives up its loop or script only if the command dies of SIGINT, and not if it exits with 130. */
static void pass_on_interrupt(enum interrupt interrupt)
{
	if (interrupt == INTERRUPT_NONE)
		return;
	fflush(stdout);
	kill(interrupt == INTERRUPT_GROUP ? 0 : getpid(), SIGINT);
}

static int act(const struct policy *policy, const struct user *user, struct report *report, struct error *err)
{
#define ACTION_FUNCTION(id, function, ...) function,
	static action_function *const functions[] = { ACTION_TABLE(ACTION_FUNCTION) };
	struct context context = context_for(policy, user, report);

	int code = functions[policy->action](&context, err);
	context_free(&context);
	if (code >= 0)
		pass_on_interrupt(context.outcome.interrupt);
	return code;
}

static int execute_program(const char *name, const char *const *words, struct error *err)
{
	AUTO(strv) argv = { 0 };
	AUTO_FREE char *program = libexec_find(name, err);
	if (!program)
		return -1;
	strv_add(&argv, program);
	strv_add_all(&argv, words);
	execv(program, argv.items);
	return fail_errno(err, "cannot run %s", program);
}

static int dispatch(const char *const *words, struct report *report, struct error *err)
{
	AUTO(user) user = { 0 };
	if (user_probe(&user, err) < 0)
		return -1;

	/* The command line is read alone first, so that its mistakes and --help do not depend on the config. */
	AUTO(policy) typed = { .home = user.home, .cwd = user.cwd };
	if (policy_read_argv(&typed, words, err) < 0)
		return -1;
	const struct action_info *action = action_of(&typed);
	if (action->describes_agentwrap)
		return act(&typed, &user, report, err);
	const char *active = getenv("AGENTWRAP_ACTIVE");
	if (active && *active)
		return fail(
			err,
			"this is already a sandbox, and agentwrap does not nest; leave it and run this on the host");
	if (action->program)
		return execute_program(action->program, words, err);
	if (action->skips_config)
		return act(&typed, &user, report, err);

	AUTO(policy) policy = { 0 };
	if (policy_load(&policy, &typed, words, &user, err) < 0)
		return -1;
	return act(&policy, &user, report, err);
}

int main(int argc, char **argv)
{
	/* A caller that ignores SIGCHLD would leave us nothing to wait for. */
	if (argc < 1 || fill_standard_streams() < 0 || signal(SIGCHLD, SIG_DFL) == SIG_ERR)
		return EXIT_OWN_FAILURE;

	struct report report = { 0 };
	AUTO(error) err = { 0 };
	const char *sidecar = sidecar_stdio_called_for(argv);
	int code =
		sidecar ? sidecar_stdio_run(sidecar, &err) : dispatch((const char *const *)argv + 1, &report, &err);
	return action_exit_code(code, &report, &err);
}
