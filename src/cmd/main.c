/* The command-line front end: reads the policy, calls one action, and turns its result into an exit code. */
#include <errno.h>
#include <signal.h>

#include "base/sys/fd.h"
#include "base/text.h"
#include "cmd/actions.h"
#include "cmd/ui/help.h"
#include "cmd/ui/json.h"
#include "config/argv.h"
#include "config/embedded.h"
#include "config/libexec.h"
#include "config/load.h"
#include "run/agent/sidecar_stdio.h"

/* Otherwise the next file opened would take a closed stream's number, and get its output. */
static int fill_standard_streams(void)
{
	for (int stream = 0; stream < 3; stream++)
		if (fcntl(stream, F_GETFD) < 0 && errno == EBADF && open("/dev/null", O_RDWR) != stream)
			return -1;
	return 0;
}

static bool wants_color(const struct policy *policy)
{
	const char *refusal = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");
	if (policy->color.value != COLOR_AUTO)
		return policy->color.value == COLOR_ALWAYS;
	return isatty(STDOUT_FILENO) && !(refusal && *refusal) && !(terminal && streq(terminal, "dumb"));
}

static int describe_self(const struct policy *policy)
{
	struct view view = { stdout, wants_color(policy) };
	if (policy->action == ACTION_HELP)
		render_help(&view, policy->help_all);
	else if (policy->action == ACTION_PRINT_CONFIG)
		fputs(shipped_config, stdout);
	else if (policy->json)
		json_print(&view, json_pack("{ss}", "version", VERSION));
	else
		puts("agentwrap " VERSION);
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
	static operation *const operations[] = {
		[ACTION_RUN] = op_run,
		[ACTION_CHECK_DIFF] = op_check_diff,
		[ACTION_SYNC_OUT] = op_sync_out,
		[ACTION_SYNC_IN] = op_sync_in,
		[ACTION_UNDO] = op_undo,
		[ACTION_UNLOCK] = op_unlock,
		[ACTION_IMPORT] = op_import,
		[ACTION_DOCTOR] = op_doctor,
		[ACTION_DEMO] = op_demo,
		[ACTION_LIST] = op_list,
		[ACTION_ABORT] = op_abort,
		[ACTION_REMOVE] = op_remove,
		[ACTION_SNAPSHOT] = op_snapshot,
		[ACTION_RESTORE] = op_restore,
		[ACTION_REMOVE_SNAPSHOT] = op_snapshot,
		[ACTION_BUILD] = op_build,
		[ACTION_INIT] = op_init,
		[ACTION_REPLAY] = op_replay,
		[ACTION_PRUNE] = op_prune,
		[ACTION_SETUP] = op_setup,
		[ACTION_UPDATE_DOCS] = op_update_docs,
	};
	report->verbosity = policy->verbosity;
	struct context context = { .policy = policy,
				   .user = user,
				   .report = report,
				   .view = { stdout, wants_color(policy) },
				   .state = STATE_INIT };
	if (policy->name)
		context.state.name = policy->name;
	bool on_box = policy_names_box(policy) && action_is_in(policy->action, ACTIONS_ON_BOXES);
	int code = (on_box ? op_on_box : operations[policy->action])(&context, err);
	context_free(&context);
	if (code >= 0)
		pass_on_interrupt(context.interrupt);
	return code;
}

static int become_server(const char *const *words, struct error *err)
{
	AUTO(strv) argv = { 0 };
	AUTO_FREE char *program = libexec_find(SERVE_PROGRAM, err);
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
	if (action_is_in(typed.action, ACTIONS_ON_SELF))
		return describe_self(&typed);
	const char *active = getenv("AGENTWRAP_ACTIVE");
	if (active && *active)
		return fail(
			err,
			"this is already a sandbox, and agentwrap does not nest; leave it and run this on the host");
	if (action_is_in(typed.action, ACTIONS_THAT_SERVE))
		return become_server(words, err);
	if (action_is_in(typed.action, ACTIONS_WITHOUT_CONFIG))
		return act(&typed, &user, report, err);

	AUTO(policy) policy = { .home = user.home, .cwd = user.cwd };
	if (policy_read_all(&policy, &typed, words, user.state, err) < 0)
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
	if (code >= 0 && (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
		code = fail_errno(&err, "cannot write to standard output");
	if (code >= 0)
		return code;
	report_error(&report, &err);
	return err.usage ? EXIT_USAGE : EXIT_OWN_FAILURE;
}
