#include "config/save.h"

#include <errno.h>
#include <sys/file.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "config/config_file.h"
#include "config/ini.h"
#include "config/legacy_script.h"
#include "config/live_grants.h"
#include "config/options.h"

/* An edit replaces the file, so whoever has waited may hold the lock on one that has gone. */
static int lock_file(const char *path)
{
	for (;;) {
		AUTO_FD int locked = open(path, O_RDONLY | O_CLOEXEC);
		if (locked < 0 || flock(locked, LOCK_EX) < 0)
			return -1;
		AUTO_FD int current = open(path, O_PATH | O_CLOEXEC);
		if (fd_same_file(locked, current))
			return take_fd(&locked);
	}
}

int config_edit_open(struct config_edit *edit, const char *path, const char *home, struct error *err)
{
	AUTO(buf) raw = { 0 };
	struct stat status;
	edit->name = path_abbreviate(path, home);
	edit->path = realpath(path, NULL);
	if (!edit->path || (edit->lock = lock_file(edit->path)) < 0 || fstat(edit->lock, &status) < 0 ||
	    read_all(edit->lock, SMALL_FILE_LIMIT, &raw) < 0)
		return fail_errno(err, "cannot read %s", edit->name);
	edit->text = buf_take(&raw);

	AUTO_FREE char *dir = path_parent(edit->path);
	AUTO_FREE char *plain = settings_plain_lines(edit->text);
	if (!(status.st_mode & S_IWUSR) || access(edit->path, W_OK) < 0 || access(dir, W_OK) < 0)
		return fail(err, "%s is read-only; drop --save, and add a [project] section where it comes from",
			    edit->name);
	if (is_script_config(plain))
		return fail(err, "%s is a script, which has no sections; start a new one from --print-config",
			    edit->name);
	return 0;
}

/* What the text grants that project by name, and the line of the last such key. */
static int read_section(const struct config_edit *edit, const char *home, const char *project, struct strv *words,
			struct error *err)
{
	const struct strv projects = { (char *[]){ (char *)project, NULL }, 1 };
	AUTO(policy) policy = { .home = home, .cwd = "/", .for_projects = &projects };
	AUTO_FREE char *plain = settings_plain_lines(edit->text);
	if (policy_read_ini(&policy, plain, (struct ini_source){ edit->name, RANK_CONFIG }, err) < 0)
		return -1;
	grant_words_list(&policy, RANK_PROJECT, words);
	vec_each(rule, &policy.profiles)
		if (rule->origin.rank == RANK_PROJECT)
			strv_take(words, xasprintf("--profile=%s", rule->name));
	return policy.project_line;
}

static const char *quote_for(const char *text)
{
	if (!strpbrk(text, "#;\"'") && !text_ends_with(text, " "))
		return "";
	return strchr(text, '"') ? "'" : "\"";
}

static void add_key(struct buf *out, const char *word, const char *home, const char *line_end)
{
	const char *equals = strchr(word, '=');
	AUTO_FREE char *flag = xstrndup(word + strlen("--"), (size_t)(equals - word) - strlen("--"));
	AUTO_FREE char *value = path_abbreviate(equals + 1, home);
	buf_printf(out, "%s = %s", strchr(option_by_flag(flag)->key, '.') + 1, quote_for(value));
	for (const char *at = value; *at; at++)
		buf_printf(out, "%s%c", *at == '$' ? "$" : "", *at);
	buf_printf(out, "%s%s", quote_for(value), line_end);
}

static size_t line_end_length(const char *at)
{
	return text_after(at, "\r\n") ? 2 : *at != '\0';
}

static void insert(struct config_edit *edit, int line, const char *home, const char *project,
		   const struct strv *words)
{
	const char *text = edit->text;
	const char *first_end = text + strcspn(text, "\r\n");
	AUTO_FREE char *line_end = *first_end ? xstrndup(first_end, line_end_length(first_end)) : xstrdup("\n");
	const char *at = line ? text : text + strlen(text);
	for (int passed = 0; passed < line; passed++) {
		at += strcspn(at, "\r\n");
		at += line_end_length(at);
	}

	struct buf out = { 0 };
	buf_add(&out, text, (size_t)(at - text));
	if (at > text && !strchr("\r\n", at[-1]))
		buf_printf(&out, "%s", line_end);
	AUTO_FREE char *title = path_abbreviate(project, home);
	if (!line)
		buf_printf(&out, "%s[project %s%s%s]%s", at > text ? line_end : "", quote_for(title), title,
			   quote_for(title), line_end);
	vec_each(word, words)
		add_key(&out, *word, home, line_end);
	buf_printf(&out, "%s", at);
	replace_text(&edit->text, buf_take(&out));
}

int config_edit_add(struct config_edit *edit, const char *home, const char *project, const struct strv *words,
		    struct error *err)
{
	AUTO(strv) before = { 0 };
	AUTO(strv) missing = { 0 };
	int line = read_section(edit, home, project, &before, err);
	if (line < 0)
		return -1;
	bool fits = !strpbrk(project, "\r\n");
	vec_each(word, words) {
		fits = fits && !strpbrk(*word, "\r\n");
		if (!strv_has(&before, *word))
			strv_add(&missing, *word);
	}
	if (!missing.len)
		return 0;
	insert(edit, line, home, project, &missing);

	AUTO(strv) after = { 0 };
	AUTO(error) misread = { 0 };
	fits = fits && strlen(edit->text) <= SMALL_FILE_LIMIT &&
	       read_section(edit, home, project, &after, &misread) > 0;
	vec_each(word, words)
		fits = fits && strv_has(&after, *word);
	return fits ? 0
		    : fail(err, "%s cannot hold these paths so that they read the same; drop --save", edit->name);
}

int config_edit_write(const struct config_edit *edit, struct error *err)
{
	struct stat status;
	AUTO_FREE char *parent = path_parent(edit->path);
	AUTO_FD int dir = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0 || fstat(edit->lock, &status) < 0 ||
	    file_replace(dir, path_name(edit->path), edit->text, strlen(edit->text), true) < 0 ||
	    fchmodat(dir, path_name(edit->path), status.st_mode & ACCESSPERMS, 0) < 0)
		return fail_errno(err, "cannot write %s", edit->name);
	return 0;
}

void config_edit_free(struct config_edit *edit)
{
	close_fd(&edit->lock);
	free(edit->path);
	free(edit->name);
	free(edit->text);
}
