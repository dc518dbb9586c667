#include "sync/git/command.h"

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/process.h"
#include "base/text.h"
#include "plan/host/kernel.h"

struct git git_at(const char *dir, const char *top)
{
	return (struct git){ .dir = xstrdup(dir), .top = top ? xstrdup(top) : NULL };
}

/* Replaces any variable of the same name, since getenv() would take the first of two. */
static void put_variable(struct strv *variables, const char *variable)
{
	size_t start = strcspn(variable, "=") + 1;
	for (size_t i = variables->len; i > 0; i--)
		if (strncmp(variables->items[i - 1], variable, start) == 0)
			strv_remove(variables, i - 1);
	strv_add(variables, variable);
}

void git_set(struct git *git, const char *name, const char *value)
{
	AUTO_FREE char *variable = xasprintf("%s=%s", name, value);
	put_variable(&git->variables, variable);
}

struct git git_with(const struct git *git, const char *name, const char *value)
{
	struct git copy = git_at(git->dir, git->top);
	strv_extend(&copy.variables, &git->variables);
	git_set(&copy, name, value);
	return copy;
}

void git_free(struct git *git)
{
	replace_text(&git->dir, NULL);
	replace_text(&git->top, NULL);
	strv_free(&git->variables);
}

/* The caller may be a git hook, whose variables point at some other repository or index. */
static bool is_inherited(const char *variable)
{
	return !text_after(variable, "GIT_") || text_after(variable, "GIT_CONFIG_") ||
	       text_after(variable, "GIT_EXEC_PATH=") || text_after(variable, "GIT_COMMITTER_NAME=") ||
	       text_after(variable, "GIT_COMMITTER_EMAIL=");
}

static void build_environment(const struct git *git, struct strv *env)
{
	for (char **variable = environ; *variable; variable++)
		if (is_inherited(*variable))
			strv_add(env, *variable);
	strv_take(env, xasprintf("GIT_DIR=%s", git->dir));
	if (git->top)
		strv_take(env, xasprintf("GIT_WORK_TREE=%s", git->top));
	vec_each(variable, &git->variables)
		put_variable(env, *variable);
	strv_add_all(env, ARGV("GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1", "GIT_OPTIONAL_LOCKS=0",
			       "GIT_ALLOW_PROTOCOL=none"));
	if (!strv_has(env, "GIT_LITERAL_PATHSPECS=0"))
		strv_add(env, "GIT_LITERAL_PATHSPECS=1");
}

static int execute(const struct git *git, const char *const *args, int input, struct capture *capture,
		   struct error *err)
{
	static const char *const settings[] = {
		"core.hooksPath=/dev/null",  "core.fsmonitor=false",         "gc.auto=0",
		"maintenance.auto=false",    "log.showSignature=false",      "submodule.recurse=false",
		"i18n.commitEncoding=UTF-8", "i18n.logOutputEncoding=UTF-8",
	};
	AUTO_FREE char *program = kernel_find_program("git", err);
	if (!program)
		return -1;

	AUTO(strv) argv = { 0 };
	AUTO(strv) env = { 0 };
	strv_add_all(&argv, ARGV(program, "--no-pager", "-C", git->top ? git->top : git->dir));
	for (size_t i = 0; i < ARRAY_LEN(settings); i++)
		strv_add_all(&argv, ARGV("-c", settings[i]));
	strv_add_all(&argv, args);
	build_environment(git, &env);

	/* Root runs git as the repository's owner, since files of root's would stop that user's next commit. */
	struct stat owner;
	bool is_foreign = geteuid() == 0 && stat(git->dir, &owner) == 0 && owner.st_uid != 0;
	return process_capture_as(is_foreign ? &owner : NULL, (const char *const *)argv.items, env.items, input,
				  capture, err);
}

static int fail_git(const char *const *args, int code, struct capture *capture, struct error *err)
{
	return code < 0 ? -1 : fail(err, "git %s failed: %s", args[0], capture_complaint(capture));
}

static int run_to_end(const struct git *git, const char *const *args, const struct buf *input, int highest_code,
		      struct buf *out, struct error *err)
{
	AUTO(capture) capture = { 0 };
	AUTO_FD int source = input ? memory_file(input->data, input->len) : -1;
	if (input && source < 0)
		return fail_errno(err, "cannot prepare to run git");
	int code = execute(git, args, source, &capture, err);
	if (code < 0 || code > highest_code)
		return fail_git(args, code, &capture, err);
	if (out) {
		buf_free(out);
		*out = capture.out;
		capture.out = (struct buf){ 0 };
	}
	return 0;
}

int git_run(const struct git *git, const char *const *args, const struct buf *input, struct buf *out,
	    struct error *err)
{
	return run_to_end(git, args, input, 0, out, err);
}

int git_filter(const struct git *git, const char *const *args, const struct buf *input, struct buf *out,
	       struct error *err)
{
	return run_to_end(git, args, input, 1, out, err);
}

int git_run_from(const struct git *git, const char *const *args, int input, struct error *err)
{
	AUTO(capture) capture = { 0 };
	int code = execute(git, args, input, &capture, err);
	return code == 0 ? 0 : fail_git(args, code, &capture, err);
}

int git_list(const struct git *git, const char *const *args, const struct buf *input, char separator,
	     struct strv *fields, struct error *err)
{
	AUTO(buf) out = { 0 };
	if (git_run(git, args, input, &out, err) < 0)
		return -1;
	strv_split(fields, out.data, out.len, separator);
	return 0;
}

int git_ask(const struct git *git, const char *const *args, char **line, struct error *err)
{
	AUTO(capture) capture = { 0 };
	int code = execute(git, args, -1, &capture, err);
	if (code != 0 && code != 1)
		return fail_git(args, code, &capture, err);
	const char *text = buf_text(&capture.out);
	if (line)
		replace_text(line, code == 0 && *text ? xstrndup(text, strcspn(text, "\n")) : NULL);
	return code == 0;
}

int git_contains(const struct git *git, const char *tip, const char *commit, struct error *err)
{
	if (!tip || !commit || streq(tip, commit))
		return tip || !commit;
	return git_ask(git, ARGV("merge-base", "--is-ancestor", commit, tip), NULL, err);
}

int git_resolve(const struct git *git, const char *name, char **id, struct error *err)
{
	return git_ask(git, ARGV("rev-parse", "--quiet", "--verify", name), id, err) < 0 ? -1 : 0;
}

int git_describe_objects(const struct git *git, const struct buf *ids, struct strv *answers, struct error *err)
{
	const char *const *describe = ARGV("cat-file", "--buffer", "--batch-check");
	AUTO(error) unfetched = { 0 };
	if (git_list(git, describe, ids, '\n', answers, &unfetched) == 0)
		return 0;

	/* In a partial clone it fails at an object that was never fetched. An empty line it merely calls missing.
	 */
	AUTO(strv) present = { 0 };
	AUTO(strv) wanted = { 0 };
	AUTO(buf) lines = { 0 };
	if (git_list(git,
		     ARGV("rev-list", "--objects", "--no-walk", "--missing=allow-any", "--ignore-missing",
			  "--no-object-names", "--stdin"),
		     ids, '\n', &present, err) < 0)
		return -1;
	strv_sort(&present);
	strv_split(&wanted, ids->data, ids->len, '\n');
	vec_each(id, &wanted)
		buf_printf(&lines, "%s\n", strv_has_sorted(&present, *id) ? *id : "");
	return git_list(git, describe, &lines, '\n', answers, err);
}

char *git_quote(const char *path)
{
	struct buf quoted = { 0 };
	buf_puts(&quoted, "\"");
	for (; *path; path++)
		if (strchr("\"\\\n", *path))
			buf_printf(&quoted, "\\%03o", *path);
		else
			buf_add(&quoted, path, 1);
	buf_puts(&quoted, "\"");
	return buf_take(&quoted);
}

bool git_is_id(const char *text)
{
	size_t len = strspn(text, "0123456789abcdef");
	return !text[len] && (len == 40 || len == 64);
}
