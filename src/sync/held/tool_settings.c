#include "sync/held/tool_settings.h"

#include <glob.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/words.h"
#include "config/expand.h"
#include "config/tools/command_files.h"
#include "plan/host/resolve.h"
#include "sync/files/content.h"
#include "sync/held/editor_tasks.h"
#include "sync/held/list.h"
#include "sync/ignored/host_path.h"

struct source {
	struct held_rules *rules;
	const struct held_row *row;
	const char *dir; /* where the tool is started */
	const char *file;
};

static char *short_name(const struct held_rules *rules, const char *file)
{
	const char *rest = path_below(file, rules->project);
	return rest ? xstrdup(rest) : path_abbreviate(file, rules->home);
}

static void fill_globs(const struct source *source, const struct strv *globs, struct strv *filled)
{
	AUTO_FREE char *project = pattern_escape(source->dir);
	vec_each(glob, globs)
		strv_take(filled, words_fill(*glob, ARGV("@PROJECT@", project)));
}

static bool matches_any(const struct strv *globs, const char *key)
{
	return globs->len && text_matches_any(key, (const char *const *)globs->items, 0);
}

/* The value of "command" in the table that has this "args", or NULL. */
static const char *command_beside(const struct settings *settings, const struct key_value *args)
{
	const char *own = strstr(args->place, "4:args");
	AUTO_FREE char *wanted = own ? xasprintf("%.*s7:command", (int)(own - args->place), args->place) : NULL;
	vec_each(setting, settings)
		if (wanted && streq(setting->place, wanted))
			return setting->value;
	return NULL;
}

static void read_command(struct command_reading *reading, const struct settings *settings,
			 const struct key_value *setting)
{
	bool continues = setting > settings->items && streq(setting[-1].place, setting->place);
	bool is_argument = text_ends_with(setting->key, "args");
	const char *command = is_argument && !continues ? command_beside(settings, setting) : NULL;
	if (command)
		command_files_read(reading, command);
	if (command || (continues && is_argument))
		command_files_read_argument(reading, setting->value);
	else
		command_files_read(reading, setting->value);
}

/* Relative paths start where the tool does, beside its settings, or where those say that a command is run. */
static void list_directories(const struct source *source, const struct settings *settings,
			     struct command_reading *reading)
{
	strv_add(&reading->dirs, source->dir);
	AUTO_FREE char *parent = path_parent(source->file);
	if (path_inside(parent, source->dir))
		strv_add(&reading->dirs, parent);
	vec_each(setting, settings) {
		if (!text_matches_any(setting->key, ARGV("*.cwd", "cwd", "*.root"), 0))
			continue;
		AUTO_FREE char *command = xasprintf("cd \"%s\"", setting->value);
		command_files_read(reading, command);
	}
}

/* An expansion before a slash stands for the project, as in $PWD/bin or {{config_root}}/bin. */
static char *expand_start(const char *value, const char *home)
{
	const char *slash = strchr(value, '/');
	if (!slash || !strchr("${", *value))
		return expand_home(value, home);
	return xasprintf("%s%s", memmem(value, (size_t)(slash - value), "HOME", strlen("HOME")) ? home : ".",
			 slash);
}

/* Directories among installed packages, such as node_modules/.bin, change with each ordinary install. */
static void add_loaded(const struct source *source, const struct command_reading *reading, const char *value,
		       const char *reason)
{
	AUTO_FREE char *named = expand_start(value, reading->home);
	vec_each(dir, &reading->dirs) {
		AUTO_FREE char *path = path_absolute(*dir, named);
		const char *rest = path_below(path, source->rules->project);
		bool is_installed =
			rest && text_ends_with(rest, "bin") && held_list_is_in_package(source->rules->list, rest);
		if (!path_within(source->dir, path) && !is_installed)
			held_rules_add_path(source->rules, path, reason);
	}
}

/* The first argument if words start with the command, or else NULL. */
static char *const *arguments_of(const char *command, char *const *words)
{
	AUTO_FREE char *two = words[1] ? xasprintf("%s_%s", words[0], words[1]) : NULL;
	return streq(words[0], command) ? words + 1 : same_text(two, command) ? words + 2 : NULL;
}

static void add_loaded_by_line(const struct source *source, const struct command_reading *reading, const char *line,
			       const char *reason)
{
	AUTO(strv) words = { 0 };
	AUTO_FREE char *spaced = words_fill(line, ARGV(";", " ; "));
	words_split(&words, spaced);
	vec_each(load, &source->row->loads) {
		AUTO_FREE char *command = xstrndup(*load, strcspn(*load, "="));
		vec_each(word, &words) {
			char *const *argument = arguments_of(command, word);
			if (argument && strchr(*load, '='))
				add_loaded(source, reading, strchr(*load, '=') + 1, reason);
			for (; argument && *argument && !strchr(";&|#", **argument); argument++)
				add_loaded(source, reading, *argument, reason);
		}
	}
}

/* Whoever starts a task by hand to run the application or its tests means to run what was synced. */
static void drop_sources(const struct held_row *row, struct strv *paths, size_t first)
{
	for (size_t i = first; i < paths->len; i++)
		if (matches_any(&row->sources, paths->items[i]) && access(paths->items[i], X_OK) < 0)
			*paths->items[i] = '\0';
}

/* Settings often name a package's program or a virtualenv's interpreter, and installing those is ordinary work. */
static bool is_yet_to_be_installed(const struct held_rules *rules, const char *path)
{
	const char *rest = path_below(path, rules->project);
	struct held_match match = held_list_match(rules->list, rest ? rest : "", false);
	return (match.in_package || (match.row && match.row->kind == HELD_INTERPRETER)) &&
	       !file_exists(AT_FDCWD, path);
}

/* The pattern of the row that has a table of scripts. */
static const struct held_pattern *find_scripts(const struct held_list *list)
{
	vec_each(pattern, &list->patterns)
		if (list->rows.items[pattern->row].scripts.len)
			return pattern;
	return NULL;
}

static void add_named(const struct source *source);

/* Holds these scripts, those that run before and after each, and whatever they name in turn. */
static void add_scripts(const struct source *source, const struct held_pattern *pattern,
			const struct command_reading *reading)
{
	struct held_row *row = &source->rules->list->rows.items[pattern->row];
	struct held_row named = { .format = row->format };
	vec_each(name, &reading->names)
		for (const char *const *prefix = ARGV("", "pre", "post"); *prefix; prefix++) {
			AUTO_FREE char *key = xasprintf("%s.%s%s", row->scripts.items[0], *prefix, *name);
			if (held_row_hold_script(row, key))
				strv_add(&named.commands, key);
		}
	vec_each(dir, &reading->dirs) {
		AUTO_FREE char *file = path_join(*dir, pattern->spelled);
		add_named(&(struct source){ source->rules, &named, *dir, file });
	}
	strv_free(&named.commands);
}

static void add_named(const struct source *source)
{
	const struct held_row *row = source->row;
	AUTO(buf) text = { 0 };
	if ((!row->commands.len && !row->paths.len) ||
	    file_read(AT_FDCWD, source->file, TEXT_SIZE_LIMIT, &text) < 0 ||
	    (row->format != FORMAT_LINES && !row->paths.len &&
	     !settings_may_have_key(&row->commands, buf_text(&text))))
		return;

	AUTO(settings) settings = { 0 };
	AUTO(strv) commands = { 0 };
	AUTO(command_reading) reading = { source->rules->home, .programs_only = true };
	AUTO_FREE char *name = short_name(source->rules, source->file);
	AUTO_FREE char *reason = xasprintf("%s names it as something to run", name);
	const struct held_pattern *scripts = find_scripts(source->rules->list);
	if (scripts)
		reading.runners =
			(const char *const *)source->rules->list->rows.items[scripts->row].scripts.items + 1;
	settings_parse(&settings, row->format, &text);
	fill_globs(source, &row->commands, &commands);
	list_directories(source, &settings, &reading);
	AUTO(strv) unasked = { 0 };
	editor_tasks_list_unasked(row, &settings, &unasked);
	vec_each(setting, &settings) {
		size_t first = reading.paths.len;
		size_t names = reading.names.len;
		if (matches_any(&row->paths, setting->key))
			add_loaded(source, &reading, setting->value, reason);
		else if (matches_any(&commands, setting->key))
			read_command(&reading, &settings, setting);
		if (row->loads.len)
			add_loaded_by_line(source, &reading, setting->value, reason);
		if (!row->sources.len || !editor_tasks_is_manual(&unasked, setting))
			continue;
		drop_sources(row, &reading.paths, first);
		while (reading.names.len > names)
			strv_remove(&reading.names, reading.names.len - 1);
	}
	if (scripts)
		add_scripts(source, scripts, &reading);
	strv_sort_unique(&reading.paths);
	vec_each(path, &reading.paths)
		if (**path && !path_inside(*path, "/dev") && !is_yet_to_be_installed(source->rules, *path))
			held_rules_add_path(source->rules, *path, reason);
}

void held_tool_settings_add_hook(struct held_rules *rules, const char *top, const char *hook)
{
	struct held_row row = { .format = FORMAT_LINES };
	strv_add(&row.commands, "line");
	add_named(&(struct source){ rules, &row, top, hook });
	strv_free(&row.commands);
}

/* Adds the paths below dir that match. Without wildcards, the path need not exist. */
static void list_matches(const char *dir, const char *pattern, struct strv *paths)
{
	if (!strchr(pattern, '*')) {
		strv_take(paths, path_absolute(dir, pattern));
		return;
	}
	glob_t found = { 0 };
	AUTO_FREE char *literal = pattern_escape(dir);
	AUTO_FREE char *whole = path_absolute(literal, pattern);
	if (glob(whole, GLOB_NOSORT, NULL, &found) == 0)
		strv_add_all(paths, (const char *const *)found.gl_pathv);
	globfree(&found);
}

static void add_if_linked(const struct source *source, const char *path)
{
	AUTO(resolved) found = { 0 };
	bool exists = resolve(path, &found) == 0;
	if (!found.links.len || (exists && path_within(source->dir, found.real)))
		return;
	AUTO_FREE char *name = short_name(source->rules, path);
	AUTO_FREE char *reason = xasprintf("%s links to it", name);
	held_rules_add_path(source->rules, path, reason);
}

/* Two levels are enough for a link to a hook, a plugin or a skill. */
static void add_links_below(const struct source *source, const char *path, int levels)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) others = { 0 };
	AUTO_FD int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0 || dir_list_apart(dir, &dirs, &others) < 0)
		return;
	vec_each(name, &others) {
		AUTO_FREE char *target = link_read(dir, *name);
		AUTO_FREE char *link = path_join(path, *name);
		if (target)
			add_if_linked(source, link);
	}
	for (size_t i = 0; levels > 1 && i < dirs.len; i++) {
		AUTO_FREE char *below = path_join(path, dirs.items[i]);
		add_links_below(source, below, levels - 1);
	}
}

static void add_files(struct held_rules *rules, const struct held_row *row, const char *dir, const char *pattern)
{
	AUTO(strv) paths = { 0 };
	list_matches(*pattern == '/' ? "/" : dir, pattern, &paths);
	vec_each(path, &paths) {
		struct source source = { rules, row, dir, *path };
		add_named(&source);
		/* The user's settings may be links into a project of dotfiles. */
		if (*pattern == '/' ? file_exists(AT_FDCWD, *path) : row->kind == HELD_ALWAYS)
			add_if_linked(&source, *path);
		if (row->kind == HELD_ALWAYS && text_ends_with(pattern, "/"))
			add_links_below(&source, *path, 2);
	}
}

static void add_for_name(struct held_rules *rules, const char *dir, const char *name)
{
	const struct held_list *list = rules->list;
	AUTO_FREE char *lower = text_lower(name);
	const char initials[] = { '*', *lower, '\0' };
	for (const char *at = list->initials.data; (at = strpbrk(at, initials)); at++) {
		const struct held_pattern *pattern = &list->patterns.items[at - list->initials.data];
		const struct held_row *row = &list->rows.items[pattern->row];
		if (row->kind == HELD_ALWAYS && held_pattern_starts(pattern, lower))
			add_files(rules, row, dir, pattern->spelled);
	}
}

enum { DIRECTORY_LIMIT = 64 };

/* Reads a directory's settings, once. False if there is no such directory. subdirs may be NULL. */
static bool add_directory(struct held_rules *rules, const char *path, struct strv *subdirs)
{
	if (set_find(&rules->read, path, (comparison_fn_t)strcmp))
		return true;
	AUTO(strv) dirs = { 0 };
	AUTO(strv) others = { 0 };
	AUTO_FD int dir = dir_open(AT_FDCWD, path);
	if (dir < 0 || dir_list_apart(dir, &dirs, &others) < 0)
		return false;
	set_add(&rules->read, xstrdup(path), (comparison_fn_t)strcmp);
	strv_sort(&dirs);
	strv_extend(&others, &dirs);
	vec_each(name, &others)
		add_for_name(rules, path, *name);
	vec_each(name, &dirs) {
		if (subdirs && subdirs->len < DIRECTORY_LIMIT && **name != '.' &&
		    !held_list_is_in_package(rules->list, *name))
			strv_take(subdirs, path_join(path, *name));
	}
	return true;
}

static bool is_ignored(const struct held_rules *rules, const char *dir)
{
	AUTO_FREE char *path = xasprintf("%s/", path_below(dir, rules->project));
	return rules->ignored && host_rules_match(rules->ignored, path);
}

/*
 * Settings in a subdirectory may name a script outside it. A review must not walk the project, so it looks for
 * those only near the top, where a monorepo has its packages.
 */
static void add_near_top(struct held_rules *rules)
{
	AUTO(strv) dirs = { 0 };
	add_directory(rules, rules->project, &dirs);
	for (size_t i = 0, first_level = dirs.len; i < dirs.len; i++)
		if (!is_ignored(rules, dirs.items[i]))
			add_directory(rules, dirs.items[i], i < first_level ? &dirs : NULL);
}

void held_tool_settings_add(struct held_rules *rules)
{
	add_near_top(rules);
	vec_each(file, &rules->list->user_files) {
		AUTO_FREE char *pattern = expand_path(file->spelled, rules->home);
		if (pattern)
			add_files(rules, &rules->list->rows.items[file->row], rules->project, pattern);
	}
	AUTO_FREE char *dir = path_parent(rules->project);
	for (; !path_within(rules->home, dir); replace_text(&dir, path_parent(dir)))
		add_directory(rules, dir, NULL);
}

void held_tool_settings_add_above(struct held_rules *rules, const char *path)
{
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		AUTO_FREE char *above = xstrndup(path, (size_t)(slash - path));
		AUTO_FREE char *whole = path_join(rules->project, above);
		if (streq(path_name(above), ".git") || held_list_is_in_package(rules->list, above) ||
		    !add_directory(rules, whole, NULL))
			return;
	}
}
