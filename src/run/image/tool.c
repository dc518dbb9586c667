#include "run/image/tool.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/sys/process.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "plan/environment.h"
#include "plan/host/image_root.h"
#include "plan/host/kernel.h"

enum { LINE_LIMIT = 1000 };

int tool_plan(struct jail *jail, const struct tool_context *tools, const char *name, enum network network,
	      const char *input, struct error *err)
{
	struct origin origin = { RANK_BUILT_IN, name };
	struct stat status;
	if (jail_plan(jail, tools->user, name, network, err) < 0)
		return -1;
	if (input && stat(input, &status) < 0)
		return fail_errno(err, "cannot read %s", input);
	if (input)
		plan_add(&jail->plan, STEP_RO, TOOL_INPUT, input, origin)->mode = status.st_mode & S_IFMT;
	plan_add(&jail->plan, STEP_RW, TOOL_WORK, tools->work_dir, origin)->mode = S_IFDIR;
	AUTO_FREE char *temporary = path_join(tools->work_dir, path_name(TOOL_TEMPORARY));
	if (dir_make_path(temporary) < 0)
		return fail_errno(err, "cannot create %s", temporary);
	plan_set_variable(&jail->plan, "TMPDIR", TOOL_TEMPORARY, name);
	plan_set_variable(&jail->plan, "HOME", "/tmp", name);
	plan_set_variable(&jail->plan, "USER", "user", name);
	plan_set_variable(&jail->plan, "PATH", USUAL_PATH, name);
	return 0;
}

/* A program's fatal message is not shown here, since the error will quote it. */
static void end_line(struct buf *line, char **last, struct report *report)
{
	if (!line->len)
		return;
	if (!strstr(line->data, "level=fatal") && !text_after(line->data, "Error: "))
		report_note(report, "  %s", line->data);
	replace_text(last, xstrdup(text_trim(line->data)));
	buf_truncate(line, 0);
}

/* Until the output ends, or has nothing more once done is readable. The caller frees the result, its last line. */
static char *relay_output(int output, int done, struct report *report)
{
	char chunk[4096];
	char *last = xstrdup("it gave no reason");
	AUTO(buf) line = { 0 };
	struct pollfd watched[] = { { output, POLLIN }, { done, POLLIN } };
	for (ssize_t got; TEMP_FAILURE_RETRY(poll(watched, 2, -1)) > 0 && watched[0].revents &&
			  (got = read(output, chunk, sizeof(chunk))) > 0;)
		for (ssize_t i = 0; i < got; i++) {
			if (chunk[i] == '\n' || chunk[i] == '\r')
				end_line(&line, &last, report);
			else if (line.len < LINE_LIMIT)
				buf_add(&line, chunk[i] == '\t' ? " " : &chunk[i], 1);
		}
	end_line(&line, &last, report);
	return last;
}

static int check_exit_code(const char *program, int code, const char *last, struct error *err)
{
	if (code <= 0)
		return code;
	return fail(err, "%s failed: %s", path_name(program),
		    strstr(last, " msg=") ? strstr(last, " msg=") + strlen(" msg=") : last);
}

int tool_run_jailed(struct jail *jail, struct report *report, const char *const *args, struct error *err)
{
	int ends[2];
	if (jail_start(jail, err) < 0)
		return -1;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "cannot run %s", jail->program);
	AUTO_FD int output = ends[0];
	AUTO_FD int theirs = ends[1];
	if (jail_spawn(jail, args, (int[]){ -1, theirs, theirs }, err) < 0)
		return -1;
	close_fd(&theirs);
	AUTO_FREE char *last = relay_output(output, jail->instance.socket, report);
	int code = jail_wait(jail, err);
	instance_free(&jail->instance);
	return check_exit_code(jail->program, code, last, err);
}

int tool_run_on_host(const char *name, struct report *report, const char *const *args, struct error *err)
{
	int ends[2];
	AUTO(strv) argv = { 0 };
	AUTO_FREE char *program = kernel_find_program(name, err);
	if (!program || pipe2(ends, O_CLOEXEC) < 0)
		return program ? fail_errno(err, "cannot run %s", name) : -1;
	AUTO_FD int output = ends[0];
	AUTO_FD int theirs = ends[1];
	AUTO_FD int nothing = memory_file("", 0);
	strv_add(&argv, program);
	strv_add_all(&argv, args);
	pid_t pid = process_start((const char *const *)argv.items, NULL, (int[]){ nothing, theirs, theirs }, err);
	if (pid < 0)
		return -1;
	close_fd(&theirs);
	AUTO_FREE char *last = relay_output(output, -1, report);
	return check_exit_code(name, process_wait(pid) != 0, last, err);
}
