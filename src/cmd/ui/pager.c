#include "cmd/ui/pager.h"

#include <signal.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/process.h"
#include "base/text.h"
#include "plan/host/resolve.h"

/* What a shell returns for a command that it cannot run, or cannot find. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* The pager takes Ctrl-C as a key, and a reader that quits early closes the pipe. */
static const int pagers_signals[] = { SIGINT, SIGQUIT, SIGPIPE };

static const char *pager_command(void)
{
	const char *command = getenv("AGENTWRAP_PAGER");
	const char *terminal = getenv("TERM");
	if (command || (command = getenv("PAGER")))
		return *command && !streq(command, "cat") ? command : NULL;
	AUTO_FREE char *less = terminal && !streq(terminal, "dumb") ? process_find("less") : NULL;
	return less ? "less" : NULL;
}

static bool lies_in_project(const char *dir, const struct strv *projects)
{
	AUTO_FREE char *real = resolve_loosely(dir);
	return path_within_any(real, projects);
}

char *safe_search_path(const char *search, const struct strv *projects)
{
	AUTO(strv) dirs = { 0 };
	AUTO(buf) kept = { 0 };
	strv_split(&dirs, search, strlen(search), ':');
	vec_each(dir, &dirs)
		if (**dir == '/' && !lies_in_project(*dir, projects))
			buf_printf(&kept, "%s%s", kept.len ? ":" : "", *dir);
	return xasprintf("PATH=%s", kept.len ? kept.data : "/usr/bin:/bin");
}

static pid_t start_pager(const char *command, const struct strv *projects, int input, struct error *err)
{
	AUTO(strv) environment = { 0 };
	for (char **variable = environ; *variable; variable++) {
		const char *search = text_after(*variable, "PATH=");
		strv_take(&environment, search ? safe_search_path(search, projects) : xstrdup(*variable));
	}
	if (!getenv("LESS"))
		strv_add(&environment, "LESS=FRX");
	/* PAGER is a shell command by convention, and the user's own. The trap keeps the shell waiting for it. */
	const char *script = "cd / || exit 127; trap : INT QUIT; eval \"$1\"";
	return process_start(ARGV("/bin/sh", "-c", script, "agentwrap", command), environment.items,
			     (int[]){ input, -1, -1 }, err);
}

/* Closes the pipe. Returns once the pager has ended, with its exit code in *code. */
static int feed_pager(pid_t pager, FILE *pipe, const struct view *view, page_printer *print, const void *subject,
		      int *code, struct error *err)
{
	struct sigaction before[ARRAY_LEN(pagers_signals)];
	for (size_t i = 0; i < ARRAY_LEN(pagers_signals); i++)
		sigaction(pagers_signals[i], &(struct sigaction){ .sa_handler = SIG_IGN }, &before[i]);
	struct view paged = *view;
	paged.out = pipe;
	int result = print(&paged, subject, err);
	fclose(pipe);
	*code = process_wait(pager);
	for (size_t i = 0; i < ARRAY_LEN(pagers_signals); i++)
		sigaction(pagers_signals[i], &before[i], NULL);
	return result;
}

int page(const struct view *view, const struct strv *projects, page_printer *print, const void *subject,
	 struct error *err)
{
	const char *command = isatty(fileno(view->out)) ? pager_command() : NULL;
	int ends[2];
	if (!command || pipe2(ends, O_CLOEXEC) < 0)
		return print(view, subject, err);

	FILE *pipe = fdopen(ends[1], "w");
	AUTO(error) unstarted = { 0 };
	pid_t pager = pipe ? start_pager(command, projects, ends[0], &unstarted) : -1;
	close(ends[0]);
	int code = EXIT_CANNOT_RUN;
	if (pager > 0 && feed_pager(pager, pipe, view, print, subject, &code, err) < 0)
		return -1;
	if (pager <= 0)
		pipe ? fclose(pipe) : close(ends[1]);
	return code == EXIT_CANNOT_RUN || code == EXIT_NOT_FOUND ? print(view, subject, err) : 0;
}
