#include "plan/host/config_names.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/words.h"
#include "config/expand.h"
#include "config/tools/command_files.h"
#include "plan/host/ca_certs.h"
#include "plan/host/home.h"
#include "plan/host/script_dirs.h"
#include "plan/host/script_needs.h"
#include "plan/host/script_secrets.h"
#include "plan/host/tools.h"
#include "plan/host/unasked.h"

/* A URL may come after a word of the tool's own, as in sparse+https://... and NAME=https://... */
static void add_registries(struct facts *facts, const struct tool_rules *tool, const char *urls)
{
	AUTO(strv) words = { 0 };
	strv_split_words(&words, urls, " \t\n,|");
	vec_each(word, &words) {
		const char *start = strstr(*word, "://");
		while (start && start > *word && !strchr("+=", start[-1]))
			start--;
		if (start)
			vec_push(&facts->configs.registries, (struct host_registry){ xstrdup(start), tool });
	}
}

/* NULL for a path that is relative to the project, and so needs nothing. */
static char *named_path(const struct facts *facts, const struct tool_rules *tool, const struct named_value *named,
			const char *file)
{
	AUTO_FREE char *value = words_fill(named->value, ARGV("${user.home}", "~", "${env.", "${"));
	AUTO_FREE char *path = expand_path(value, facts->user->home);
	if (!path || (*path != '/' && !tool->base))
		return NULL;
	if (*path != '/') {
		AUTO_FREE char *dir = path_parent(file);
		AUTO_FREE char *base = path_absolute(dir, tool->base);
		replace_text(&path, path_absolute(base, path));
	}
	return named->rule->entry ? path_join(path, named->rule->entry) : take_ptr(&path);
}

/* The files in a command or a list. One that is relative to the project needs nothing, and is not found. */
static void list_files(const struct facts *facts, const struct named_value *named, struct strv *paths)
{
	AUTO(command_reading) reading = { facts->user->home, .programs_only = named->rule->kind == TOOL_COMMAND };
	strv_add(&reading.dirs, "/dev/null");
	if (strchr(named->value, '/'))
		command_files_read(&reading, named->value);
	vec_each(path, &reading.paths)
		if (!path_within(*path, "/dev") && !strv_has(paths, *path))
			strv_add(paths, *path);
}

static void show_files(struct facts *facts, const struct named_value *named, const char *reason,
		       struct report *report)
{
	AUTO(strv) paths = { 0 };
	list_files(facts, named, &paths);
	for (size_t i = 0, count = paths.len; i < count && named->rule->kind == TOOL_COMMAND; i++)
		script_needs_list(facts, paths.items[i], &paths);
	vec_each(path, &paths) {
		AUTO_FREE char *real = realpath(*path, NULL);
		if (real && !unasked_is_shown(facts, real) && script_holds_secret(real))
			unasked_warn(facts, *path, reason, "holds a secret", report);
		else
			tools_show_named(facts, *path, reason, report);
	}
}

void config_names_follow(struct facts *facts, const struct tool_rules *tool, const struct named_value *named,
			 const char *file, struct report *report)
{
	enum tool_rule_kind kind = named->rule->kind;
	if (kind == TOOL_REGISTRY) {
		add_registries(facts, tool, named->value);
		return;
	}
	if (kind == TOOL_COMMAND || kind == TOOL_FILES) {
		show_files(facts, named, tool->label, report);
		return;
	}
	AUTO_FREE char *path = named_path(facts, tool, named, file);
	if (!path)
		return;
	struct stat status;
	if (kind == TOOL_SHOW_FILE && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		unasked_warn(facts, path, tool->label, "is not a file", report);
	else if (kind == TOOL_CA)
		ca_certs_show(facts, path, report);
	else if (kind == TOOL_STORE)
		home_show_store(facts, path, report);
	else if (kind == TOOL_HOOKS)
		script_dirs_show_hooks(facts, path, tool->label, report);
	else
		tools_show_named(facts, path, tool->label, report);
}

static void list_named(const struct facts *facts, const struct tool_rules *tool, const struct named_value *named,
		       const char *file, struct strv *paths)
{
	enum tool_rule_kind kind = named->rule->kind;
	if (kind == TOOL_COMMAND || kind == TOOL_FILES) {
		list_files(facts, named, paths);
	} else if (kind != TOOL_REGISTRY) {
		char *path = named_path(facts, tool, named, file);
		if (path)
			strv_take(paths, path);
	}
}

bool config_names_stay_in(const struct facts *facts, const struct tool_rules *tool, const struct named_value *named,
			  const char *file, const char *root)
{
	AUTO(strv) paths = { 0 };
	list_named(facts, tool, named, file, &paths);
	vec_each(path, &paths) {
		AUTO_FREE char *real = realpath(*path, NULL);
		if (!real || !path_within(real, root) || facts_writable_root(facts, real))
			return false;
	}
	return paths.len;
}

static bool has_copy(const struct facts *facts, const char *path)
{
	vec_each(file, &facts->configs.files)
		if (streq(file->path, path))
			return true;
	return false;
}

static bool is_missing(struct facts *facts, const char *path)
{
	AUTO(resolved) found = { 0 };
	return resolve(path, &found) == 0 && found.type != S_IFCHR && !unasked_is_shown(facts, found.real) &&
	       !path_within_any(found.real, &facts->git_dirs) && !has_copy(facts, path) &&
	       !unasked_is_declined(facts, path, found.real);
}

void config_names_refuse(struct facts *facts, const struct tool_rules *tool, const struct named_value *named,
			 const char *file, struct report *report)
{
	AUTO(strv) paths = { 0 };
	list_named(facts, tool, named, file, &paths);
	vec_each(path, &paths)
		if (is_missing(facts, *path))
			unasked_warn(facts, *path, tool->label, "is named by a file that a sandbox can change",
				     report);
}

/* Returns whether path is a link to something that the sandbox lacks. */
static bool refuse_link(struct facts *facts, const char *path, struct report *report)
{
	AUTO_FREE char *target = link_read(AT_FDCWD, path);
	AUTO_FREE char *real = target && is_missing(facts, path) ? realpath(path, NULL) : NULL;
	if (real)
		unasked_warn(facts, real, "git's hooks", "is behind a link that a sandbox can change", report);
	return real;
}

void config_names_refuse_hooks(struct facts *facts, const char *path, struct report *report)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int dir = refuse_link(facts, path, report) ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir >= 0)
		dir_list(dir, &names);
	vec_each(name, &names) {
		/* No hook has a dot in its name, and git's samples do. */
		AUTO_FREE char *entry = strchr(*name, '.') ? NULL : path_join(path, *name);
		if (entry)
			refuse_link(facts, entry, report);
	}
}
