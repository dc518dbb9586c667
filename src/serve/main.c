/* agentwrap-serve: --mcp and --serve. agentwrap has checked the command line, and becomes this program. */
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/sys/fd.h"
#include "cmd/project/policy.h"
#include "config/argv.h"
#include "config/serving.h"
#include "serve/http.h"
#include "serve/tools.h"

/* Before any thread. Returns a descriptor that is readable once the server is to end. */
static int catch_signals(struct error *err)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN) { /* as under nohup */
		signal(SIGHUP, SIG_DFL);
		sigaddset(&signals, SIGHUP);
	}
	AUTO_FD int stop = signalfd(-1, &signals, SFD_CLOEXEC);
	sigaddset(&signals, SIGPIPE);
	return stop < 0 || sigprocmask(SIG_BLOCK, &signals, NULL) < 0 ? fail_errno(err, "cannot catch signals")
								      : take_fd(&stop);
}

/* Each sandbox takes four, and each call as many again. The zygote keeps the limit that commands expect. */
static void allow_more_descriptors(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

/* Without its zygote a server can start no sandbox, and had better be started anew. */
static int watch_for_end(int signals, const struct zygote *zygote, struct error *err)
{
	struct epoll_event event = { EPOLLIN };
	AUTO_FD int both = epoll_create1(EPOLL_CLOEXEC);
	if (both < 0 || epoll_ctl(both, EPOLL_CTL_ADD, signals, &event) < 0 ||
	    epoll_ctl(both, EPOLL_CTL_ADD, zygote->socket, &event) < 0)
		return fail_errno(err, "cannot wait for signals");
	return take_fd(&both);
}

static int show_plan(struct context *context, struct policy *policy, struct error *err)
{
	AUTO_FREE char *project = policy->projects.len ? realpath(policy->projects.items[0], NULL) : NULL;
	policy->action = ACTION_RUN;
	if (policy->mode.value == MODE_NONE)
		serving_drop_project(policy, project);
	return cmd_run(context, err);
}

static int serve(struct context *context, struct auth *auth, struct error *err)
{
	const struct policy *policy = context->policy;
	bool over_http = policy->serving.address;
	if (over_http && auth_read_address(auth, policy->serving.address, &policy->serving.hosts, err) < 0)
		return -1;
	AUTO(pool) pool = POOL_INIT(context);
	AUTO_FD int signals = catch_signals(err);
	AUTO_FD int stop =
		signals < 0 || pool_open(&pool, err) < 0 ? -1 : watch_for_end(signals, &pool.zygote, err);
	if (stop < 0)
		return -1;
	allow_more_descriptors();
	if (!over_http && isatty(STDIN_FILENO))
		report_note(context->report, "waiting for an MCP client on standard input; Ctrl-D ends this");
	if ((over_http ? http_serve(&pool, auth, stop, err) : tools_serve(&pool, stop, err)) < 0)
		return -1;
	return fd_is_ready(pool.zygote.socket, 0)
		       ? fail(err, "the process that starts the sandboxes has died; start the server again")
		       : 0;
}

static int dispatch(const char *const *words, struct report *report, struct error *err)
{
	AUTO(auth) auth = { 0 };
	AUTO(user) user = { 0 };
	auth_take_token(&auth);
	if (user_probe(&user, err) < 0)
		return -1;
	AUTO(policy) typed = { .home = user.home, .cwd = user.cwd };
	AUTO(policy) policy = { 0 };
	if (policy_read_argv(&typed, words, err) < 0)
		return -1;
	if (!action_of(&typed)->serves)
		return fail_usage(err,
				  "this program is a part of agentwrap; use agentwrap --mcp or agentwrap --serve");
	if (policy_load(&policy, &typed, words, &user, err) < 0)
		return -1;

	AUTO(context) context = context_for(&policy, &user, report);
	context.view.color = false;
	return policy.dry_run ? show_plan(&context, &policy, err) : serve(&context, &auth, err);
}

int main(int argc, char **argv)
{
	struct report report = { 0 };
	AUTO(error) err = { 0 };
	if (argc < 1)
		return EXIT_OWN_FAILURE;
	return dispatch((const char *const *)argv + 1, &report, &err) < 0 ? action_exit_code(-1, &report, &err) : 0;
}
