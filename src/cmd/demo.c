/* --demo: a script of real commands, each checked against what the narration says. */
#include <unistd.h>

#include "base/escape.h"
#include "base/text.h"
#include "cmd/actions.h"
#include "cmd/doctor/temp_home.h"

enum { STEP_WORDS = 6 };

struct demo_step {
	const char *narration; /* NULL to go on under the last one */
	const char *argv[STEP_WORDS];
	const char *output; /* all of it; NULL if it does not matter */
};

static const struct temp_home_file files[] = {
	{ "app/greeting", "hello\n" },
	{ "app/notes", "keep this\n" },
	{ ".ssh/id_demo", "a private key\n" },
	{ 0 },
};

static const struct demo_step steps[] = {
	{ "Here is a project, in a temporary home that also holds a key.", { "ls" }, "greeting\nnotes\n" },
	{ NULL, { "cat", "../.ssh/id_demo" }, "a private key\n" },
	{ "In the sandbox the key does not exist, and there is no route to any network.",
	  { "agentwrap", "--quiet", "--", "sh", "-c", "test -e ../.ssh/id_demo || echo no such file" },
	  "no such file\n" },
	{ NULL,
	  { "agentwrap", "--quiet", "--", "sh", "-c", "echo routes: $(tail -n +2 /proc/net/route | wc -l)" },
	  "routes: 0\n" },
	{ "A command, standing in for an agent, edits one file, adds one and deletes one.",
	  { "agentwrap", "--", "sh", "-c", "echo hello, world >greeting; echo tests >todo; rm notes; ls" },
	  "greeting\ntodo\n" },
	{ "The project itself is untouched.", { "cat", "greeting", "notes" }, "hello\nkeep this\n" },
	{ "The changes wait for your review.", { "agentwrap", "--check-diff" }, "M greeting\nD notes\nA todo\n" },
	{ "Apply the ones that you want, and discard the rest.",
	  { "agentwrap", "--sync-out", "--sync-exclude", "notes" },
	  NULL },
	{ NULL, { "agentwrap", "--sync-in" }, NULL },
	{ "Only now has the project changed.",
	  { "cat", "greeting", "notes", "todo" },
	  "hello, world\nkeep this\ntests\n" },
	{ NULL, { "agentwrap", "--check-diff" }, "In sync.\n" },
};

static void build_command(const struct policy *policy, const struct demo_step *step, struct strv *argv)
{
	for (size_t i = 0; i < STEP_WORDS && step->argv[i]; i++) {
		if (streq(step->argv[i], "--") && policy->backend.value != BACKEND_AUTO)
			strv_take(argv, xasprintf("--backend=%s", backend_words[policy->backend.value]));
		strv_add(argv, step->argv[i]);
	}
}

static void print_command(const struct view *view, const struct demo_step *step, const struct strv *argv)
{
	if (step->narration) {
		fputs(step == steps ? "" : "\n", view->out);
		view_puts(view, STYLE_BOLD, step->narration);
		view_end_line(view);
	}
	view_puts(view, STYLE_CYAN, "  $");
	vec_each(word, argv) {
		AUTO_FREE char *quoted = escape_shell(*word);
		view_printf(view, STYLE_CYAN, " %s", quoted);
	}
	view_end_line(view);
	fflush(view->out);
}

static void print_output(const struct view *view, enum style style, const struct buf *output)
{
	AUTO(strv) lines = { 0 };
	strv_split(&lines, buf_text(output), output->len, '\n');
	vec_each(line, &lines) {
		view_printf(view, style, "  %s", *line);
		view_end_line(view);
	}
	fflush(view->out);
}

static int run_step(const struct context *context, const struct temp_home *temp, const struct demo_step *step,
		    struct error *err)
{
	AUTO(strv) argv = { 0 };
	AUTO(capture) capture = { 0 };
	build_command(context->policy, step, &argv);
	print_command(&context->view, step, &argv);
	int code = temp_home_run(temp, (const char *const *)argv.items, &capture, err);
	if (code < 0)
		return -1;
	print_output(&context->view, STYLE_PLAIN, &capture.out);
	print_output(&context->view, STYLE_FAINT, &capture.errors);

	if (code == 0 && (!step->output || streq(buf_text(&capture.out), step->output)))
		return 0;
	if (code)
		error_set(err, "the demo stopped: the last command failed with status %d", code);
	else
		error_set(err, "the demo stopped: the last command did not print what it should");
	return fail_advice(err, "agentwrap --doctor checks this machine");
}

int cmd_demo(struct context *context, struct error *err)
{
	const char *parent = getenv("TMPDIR");
	AUTO(temp_home) temp = { 0 };
	if (temp_home_create(&temp, parent && *parent ? parent : "/tmp", files, err) < 0)
		return fail_advice(err, "set TMPDIR to a directory that you can write");
	if (chdir(temp.project) < 0)
		return fail_errno(err, "cannot enter %s", temp.project);
	for (size_t i = 0; i < ARRAY_LEN(steps); i++)
		if (run_step(context, &temp, &steps[i], err) < 0)
			return -1;

	view_end_line(&context->view);
	view_puts(&context->view, STYLE_BOLD, "That was all. In a project of your own, run: agentwrap -- COMMAND");
	view_end_line(&context->view);
	return 0;
}
