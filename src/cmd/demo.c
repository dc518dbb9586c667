/* --demo: a script of real commands, each checked against what the narration claims. */
#include <unistd.h>

#include "base/escape.h"
#include "base/text.h"
#include "cmd/actions.h"
#include "cmd/doctor/temp_home.h"

enum { SCENE_WORDS = 6 };

struct scene {
	const char *narration; /* NULL to go on under the last one */
	const char *argv[SCENE_WORDS];
	const char *output; /* all of it; NULL if it does not matter */
};

static const struct scratch_file files[] = {
	{ "app/greeting", "hello\n" },
	{ "app/notes", "keep this\n" },
	{ ".ssh/id_demo", "a private key\n" },
	{ 0 },
};

static const struct scene scenes[] = {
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

static void build_command(const struct policy *policy, const struct scene *scene, struct strv *argv)
{
	for (size_t i = 0; i < SCENE_WORDS && scene->argv[i]; i++) {
		if (streq(scene->argv[i], "--") && policy->backend.value != BACKEND_AUTO)
			strv_take(argv, xasprintf("--backend=%s", backend_words[policy->backend.value]));
		strv_add(argv, scene->argv[i]);
	}
}

static void announce(const struct view *view, const struct scene *scene, const struct strv *argv)
{
	if (scene->narration) {
		fputs(scene == scenes ? "" : "\n", view->out);
		view_put(view, TINT_BOLD, scene->narration);
		view_end_line(view);
	}
	view_put(view, TINT_CYAN, "  $");
	vec_each(word, argv) {
		AUTO_FREE char *quoted = escape_shell(*word);
		view_say(view, TINT_CYAN, " %s", quoted);
	}
	view_end_line(view);
	fflush(view->out);
}

static void quote(const struct view *view, enum tint tint, const struct buf *output)
{
	AUTO(strv) lines = { 0 };
	strv_split(&lines, buf_text(output), output->len, '\n');
	vec_each(line, &lines) {
		view_say(view, tint, "  %s", *line);
		view_end_line(view);
	}
	fflush(view->out);
}

static int play(const struct context *context, const struct scratch *scratch, const struct scene *scene,
		struct error *err)
{
	AUTO(strv) argv = { 0 };
	AUTO(capture) capture = { 0 };
	build_command(context->policy, scene, &argv);
	announce(&context->view, scene, &argv);
	int code = scratch_run(scratch, (const char *const *)argv.items, &capture, err);
	if (code < 0)
		return -1;
	quote(&context->view, TINT_PLAIN, &capture.out);
	quote(&context->view, TINT_FAINT, &capture.errors);

	if (code == 0 && (!scene->output || streq(buf_text(&capture.out), scene->output)))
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
	AUTO(scratch) scratch = { 0 };
	if (scratch_create(&scratch, parent && *parent ? parent : "/tmp", files, err) < 0)
		return fail_advice(err, "set TMPDIR to a directory that you can write");
	if (chdir(scratch.project) < 0)
		return fail_errno(err, "cannot enter %s", scratch.project);
	for (size_t i = 0; i < ARRAY_LEN(scenes); i++)
		if (play(context, &scratch, &scenes[i], err) < 0)
			return -1;

	view_end_line(&context->view);
	view_put(&context->view, TINT_BOLD, "That was all. In a project of your own, run: agentwrap -- COMMAND");
	view_end_line(&context->view);
	return 0;
}
