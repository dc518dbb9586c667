#include "cmd/tool/tool.h"

#include <signal.h>

#include "base/sys/file.h"
#include "base/sys/process.h"
#include "base/text.h"
#include "cmd/ui/pager.h"
#include "config/embedded.h"

/* What the terminal sends is for the tool. Whoever waits for it has to live on, to keep what it saved. */
static const int terminal_signals[] = { SIGHUP, SIGINT, SIGQUIT };

/* Unlike SIG_IGN, a handler does not pass on to the tool. */
static void do_nothing(int signal)
{
}

static void outlive_terminal(struct sigaction before[])
{
	struct sigaction action = { .sa_handler = do_nothing, .sa_flags = SA_RESTART };
	for (size_t i = 0; i < ARRAY_LEN(terminal_signals); i++)
		sigaction(terminal_signals[i], &action, before ? &before[i] : NULL);
}

static int launch(int packed_argv, int output)
{
	AUTO(buf) packed = { 0 };
	AUTO(strv) argv = { 0 };
	AUTO(error) err = { 0 };
	if (read_all(packed_argv, SMALL_FILE_LIMIT, &packed) < 0)
		return -1;
	strv_split(&argv, packed.data, packed.len, '\0');
	pid_t pid = process_start((const char *const *)argv.items, NULL, (int[]){ -1, output, -1 }, &err);
	return pid < 0 ? -1 : process_wait(pid);
}

/* A request brings an argv, and the directory of the copies, which so stays locked even if the asker is killed. */
static _Noreturn void serve(int socket, int output)
{
	char request;
	int fds[PACKET_MAX_FDS];
	outlive_terminal(NULL);
	while (packet_receive(socket, &request, 1, fds) > 0) {
		int code = launch(fds[0], output);
		close_fd(&fds[0]);
		close_fd(&fds[1]);
		packet_send(socket, &code, sizeof(code), NULL, 0);
	}
	_exit(0);
}

int tool_prepare(struct tool *tool, const struct context *context, struct error *err)
{
	const struct policy *policy = context->policy;
	tool->mode = policy->mergetool ? "merge" : "diff";
	tool->wanted = policy->mergetool ? policy->mergetool : policy->difftool;
	AUTO_FD int theirs = -1;
	if (packet_pair(&tool->socket, &theirs) < 0 || (tool->launcher = fork()) < 0)
		return fail_errno(err, "cannot prepare to run the %s tool", tool->mode);
	if (tool->launcher > 0)
		return 0;
	close_fd(&tool->socket);
	serve(theirs, policy->json ? STDERR_FILENO : -1);
}

static void add_command(struct strv *argv, const struct tool *tool, const char *name)
{
	strv_add_all(argv, ARGV("/bin/sh", "-c", shipped_tool_script, "agentwrap", tool->mode, tool->search,
				tool->project, name));
}

int tool_choose(struct tool *tool, const struct project *project, struct error *err)
{
	if (same_text(tool->project, project->files.sandbox.project))
		return 0;
	AUTO(strv) argv = { 0 };
	AUTO(capture) answer = { 0 };
	tool->project = project->files.sandbox.project;
	add_command(&argv, tool, tool->wanted);
	int code = process_capture((const char *const *)argv.items, NULL, -1, &answer, err);
	if (code < 0)
		return -1;
	strv_free(&tool->settings);
	strv_split(&tool->settings, buf_text(&answer.out), answer.out.len, '\n');
	if (code == 0 && tool->settings.len == TOOL_SETTING_COUNT)
		return 0;
	error_set(err, "cannot use the %s tool: %s", tool->mode, capture_complaint(&answer));
	return fail_advice(err, "git %stool --tool-help lists those that there are", tool->mode);
}

int tool_check(struct tool *tool, const struct projects *projects, struct error *err)
{
	AUTO(strv) paths = { 0 };
	vec_each(project, projects)
		strv_add(&paths, project->files.sandbox.project);
	const char *search = getenv("PATH");
	replace_text(&tool->search, safe_search_path(search ? search : "", &paths));
	vec_each(project, projects)
		if (tool_choose(tool, project, err) < 0)
			return -1;
	return 0;
}

int tool_run(const struct tool *tool, const struct copies *copies, struct error *err)
{
	bool merges = copies_are_for_merge(copies);
	AUTO(strv) argv = { 0 };
	AUTO(buf) packed = { 0 };
	add_command(&argv, tool, tool->settings.items[TOOL_NAME]);
	strv_add(&argv, copies->path);
	strv_take(&argv, copies_path(copies, COPY_HOST));
	strv_take(&argv, copies_path(copies, COPY_SANDBOX));
	strv_take(&argv, copies_path(copies, merges ? COPY_MERGED : COPY_SANDBOX));
	if (merges)
		strv_take(&argv, copies_path(copies, COPY_BASE));
	strv_pack(&argv, '\0', &packed);

	int code = -1;
	struct sigaction before[ARRAY_LEN(terminal_signals)];
	AUTO_FD int request = memory_file(packed.data, packed.len);
	fflush(stdout);
	outlive_terminal(before);
	if (request >= 0 && packet_send(tool->socket, "", 1, (int[]){ request, copies->dir }, 2) >= 0 &&
	    read(tool->socket, &code, sizeof(code)) != sizeof(code))
		code = -1;
	for (size_t i = 0; i < ARRAY_LEN(terminal_signals); i++)
		sigaction(terminal_signals[i], &before[i], NULL);
	return code < 0 ? fail(err, "cannot run the %s tool", tool->mode) : code;
}

void tool_free(struct tool *tool)
{
	close_fd(&tool->socket);
	process_end(&tool->launcher);
	free(tool->search);
	strv_free(&tool->settings);
}
