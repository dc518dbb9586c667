#include "plan/host/agent_settings.h"

#include <errno.h>
#include <fnmatch.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/words.h"
#include "config/expand.h"
#include "config/tools/command_files.h"
#include "config/tools/json_members.h"
#include "config/tools/settings.h"
#include "config/variables.h"
#include "plan/host/agent_dirs.h"
#include "plan/host/imports.h"
#include "plan/host/script_needs.h"
#include "plan/host/script_secrets.h"
#include "plan/host/tools.h"
#include "plan/host/unasked.h"

enum { SIZE_LIMIT = 64 << 20 };

#define REASON "an agent's settings name it"

struct reader {
	struct facts *facts;
	struct host_state *state;
	struct report *report;
	struct strv main_trees;
	struct strv done;
	struct strv scripts;
	struct strv key_scripts; /* which print the agent's own key, and so may hold it */
};

static void reader_free(struct reader *reader)
{
	strv_free(&reader->main_trees);
	strv_free(&reader->done);
	strv_free(&reader->scripts);
	strv_free(&reader->key_scripts);
}

static bool is_this_project(const char *path, const void *data)
{
	const struct reader *reader = data;
	return path_within_any(path, reader->facts->projects) || strv_has(&reader->main_trees, path);
}

/* The reader knows only $HOME, so a command with variables is read once more, with those that are set filled in. */
static void read_command(struct command_reading *reading, const char *command)
{
	AUTO(strv) words = { 0 };
	if (strchr(command, '$') && words_split(&words, command)) {
		vec_each(word, &words) {
			AUTO_FREE char *simpler = words_fill(*word, ARGV(":-$HOME", ":-~", ":-${HOME}", ":-~"));
			char *expanded = expand_path(simpler, reading->home);
			if (expanded)
				replace_text(word, expanded);
		}
		AUTO_FREE char *filled = words_quote(&words);
		command_files_read(reading, filled);
	}
	command_files_read(reading, command);
}

/* The place of the table that has the setting as a member, or as an element of one. */
static char *table_of(const struct key_value *setting, const char *name)
{
	AUTO_FREE char *last = xasprintf("%zu:%s", strlen(name), name);
	const char *end = setting->place + strlen(setting->place);
	for (const char *at = setting->place; (at = strstr(at, last)); at++)
		end = at;
	return xstrndup(setting->place, (size_t)(end - setting->place));
}

static const char *last_name(const struct key_value *setting)
{
	const char *dot = strrchr(setting->key, '.');
	return dot ? dot + 1 : setting->key;
}

/* The values of the members of this name, each after its table and its number, and so sorted. */
static void index_members(const struct settings *settings, const char *name, struct strv *index)
{
	vec_each(setting, settings) {
		AUTO_FREE char *table = streq(last_name(setting), name) ? table_of(setting, name) : NULL;
		if (table)
			strv_take(index, xasprintf("%s\n%012zu %s", table, index->len, setting->value));
	}
	strv_sort(index);
}

static void look_up(const struct strv *index, const struct key_value *neighbour, struct strv *values)
{
	AUTO_FREE char *table = table_of(neighbour, last_name(neighbour));
	AUTO_FREE char *start = xasprintf("%s\n", table);
	for (size_t i = strv_rank(index, start); i < index->len && text_after(index->items[i], start); i++)
		strv_add(values, strchr(index->items[i] + strlen(start), ' ') + 1);
}

/* A server's arguments are read after its command, which the file may have before or after them. */
static void list_scripts(const struct reader *reader, const struct strv *globs, const struct settings *settings,
			 struct strv *scripts)
{
	AUTO(strv) all_dirs = { 0 };
	AUTO(strv) all_arguments = { 0 };
	index_members(settings, "cwd", &all_dirs);
	index_members(settings, "args", &all_arguments);
	vec_each(setting, settings) {
		if (!globs->len || !text_matches_any(setting->key, (const char *const *)globs->items, 0))
			continue;
		AUTO(command_reading) reading = { reader->facts->user->home, .programs_only = true };
		AUTO(strv) dirs = { 0 };
		AUTO(strv) arguments = { 0 };
		look_up(&all_dirs, setting, &dirs);
		look_up(&all_arguments, setting, &arguments);
		strv_add(&reading.dirs, reader->facts->cwd);
		vec_each(dir, &dirs)
			strv_take(&reading.dirs, expand_home(*dir, reading.home));
		read_command(&reading, setting->value);
		vec_each(argument, &arguments) {
			AUTO_FREE char *expanded = expand_path(*argument, reading.home);
			command_files_read_argument(&reading, expanded ? expanded : *argument);
		}
		strv_extend(scripts, &reading.paths);
	}
	strv_sort_unique(scripts);
}

/* The profile has decided how the sandbox gets these. */
static bool is_in_entry(const struct host_state *state, const char *real)
{
	vec_each(entry, &state->rule->entries) {
		AUTO_FREE char *place = path_join(state->real, entry->name);
		if (path_within(real, place))
			return true;
	}
	return false;
}

/* Settings that a sandbox could have changed, in the directory written, name nothing outside that. */
static void add_scripts(struct reader *reader, const struct strv *globs, const struct settings *settings,
			const char *written)
{
	AUTO(strv) scripts = { 0 };
	list_scripts(reader, globs, settings, &scripts);
	vec_each(script, &scripts) {
		AUTO_FREE char *real = written ? realpath(*script, NULL) : NULL;
		if (!written || (real && path_within(real, written)))
			strv_add(&reader->scripts, *script);
		else if (real && !unasked_is_shown(reader->facts, real) && !is_in_entry(reader->state, real))
			unasked_warn(reader->facts, *script, REASON, "is named by a file that a sandbox can change",
				     reader->report);
	}
}

static char *stamp_of(const struct facts *facts, const struct stat *status)
{
	AUTO_FREE char *projects = words_join(facts->projects, "\n");
	return xasprintf("%ju %jd %jd.%ld\n%s", (uintmax_t)status->st_ino, (intmax_t)status->st_size,
			 (intmax_t)status->st_ctime, status->st_ctim.tv_nsec, projects);
}

/* Spares reading a large file again. The sandbox cannot reach this part of its store. */
static bool read_given(const struct facts *facts, struct settings_copy *copy)
{
	AUTO(strv) names = { 0 };
	AUTO_FREE char *path = facts->session ? path_join(facts->session, STATE_STORES) : NULL;
	AUTO_FD int stores = path ? dir_open(AT_FDCWD, path) : -1;
	if (stores >= 0)
		dir_list(stores, &names);
	vec_each(store, &names) {
		AUTO_FREE char *given = xasprintf("%s/%s" STATE_GIVEN, *store, copy->name);
		AUTO_FREE char *stamp = xasprintf("%s/%s" STATE_STAMP, *store, copy->name);
		AUTO_FREE char *last = file_read_text(stores, stamp);
		if (same_text(last, copy->stamp) && file_read(stores, given, SIZE_LIMIT, &copy->text) == 0 &&
		    copy->text.len)
			return true;
		buf_free(&copy->text);
	}
	return false;
}

static bool is_passed(const char *name, const void *withheld)
{
	return !strv_has_sorted(withheld, name);
}

/* Returns false if there are secrets that it cannot take out. */
static bool withhold_variables(struct facts *facts, struct settings_copy *copy, const struct settings *settings)
{
	vec_each(member, &copy->entry->variables)
		vec_each(setting, settings) {
			const char *rest = text_after(setting->key, *member);
			if (rest && *rest == '.' && policy_withholds(facts->policy, rest + 1, setting->value))
				strv_add(&copy->withheld, rest + 1);
		}
	strv_sort_unique(&copy->withheld);
	strv_extend(&facts->withheld, &copy->withheld);
	return !copy->withheld.len ||
	       json_members_filter(&copy->text, &copy->entry->variables, is_passed, &copy->withheld);
}

/* Returns why the file is of no use, or NULL. */
static const char *read_copy(struct reader *reader, struct settings_copy *copy, const struct resolved *found)
{
	const struct state_entry *entry = copy->entry;
	AUTO_FD int file = file_open_regular(AT_FDCWD, found->real);
	struct stat status;
	if (file < 0 || fstat(file, &status) < 0)
		return strerror(errno);
	copy->changed = status.st_ctim;
	copy->stamp = entry->by_project.len ? stamp_of(reader->facts, &status) : NULL;
	bool is_cut = copy->stamp && read_given(reader->facts, copy);
	if (!is_cut && read_all(file, SIZE_LIMIT, &copy->text) < 0)
		return strerror(errno);
	if (copy->stamp && !is_cut &&
	    !json_members_filter(&copy->text, &entry->by_project, is_this_project, reader))
		return "it is not a JSON object";
	/* The check above is enough for a file of that kind, which is apt to be large. */
	if ((!entry->commands.len && !entry->variables.len) ||
	    (entry->by_project.len && !settings_may_have_key(&entry->commands, buf_text(&copy->text))))
		return NULL;

	AUTO(settings) settings = { 0 };
	bool is_toml = text_ends_with(copy->name, ".toml");
	if (!settings_parse(&settings, is_toml ? FORMAT_TOML : FORMAT_JSON, &copy->text) && !settings.len &&
	    !entry->by_project.len)
		return is_toml ? "it is not TOML" : "it is not a JSON object";
	if (!withhold_variables(reader->facts, copy, &settings))
		return "it is not a JSON object";
	if (facts_writable_root(reader->facts, found->real))
		return NULL;
	add_scripts(reader, &entry->commands, &settings, written_root(&reader->facts->written, found->real));
	list_scripts(reader, &entry->key_commands, &settings, &reader->key_scripts);
	return NULL;
}

static void add_copy(struct reader *reader, const struct state_entry *entry, const char *name)
{
	AUTO_FREE char *source = state_entry_source(entry, name);
	AUTO(resolved) found = { 0 };
	if (!file_exists(AT_FDCWD, source) || facts_withholds(reader->facts, source))
		return;
	struct settings_copy copy = { entry, xstrdup(name) };
	const char *why = resolve(source, &found) < 0                 ? strerror(errno)
			  : facts_planted_link(reader->facts, &found) ? "a sandbox could have planted a link to it"
			  : found.type != S_IFREG                     ? "it is not a file"
								      : read_copy(reader, &copy, &found);
	if (!why) {
		copy.source = take_ptr(&source);
		vec_push(&reader->state->copies, copy);
		return;
	}
	AUTO_FREE char *label = path_abbreviate(source, reader->facts->user->home);
	report_warning(reader->report, "%s is left out: %s", label, why);
	free(copy.name);
	free(copy.stamp);
	strv_free(&copy.withheld);
	buf_free(&copy.text);
}

static void add_copies(struct reader *reader, const struct state_entry *entry)
{
	if (!strchr(entry->name, '*')) {
		add_copy(reader, entry, entry->name);
		return;
	}
	AUTO(strv) names = { 0 };
	AUTO_FD int dir = dir_open(AT_FDCWD, reader->state->real);
	if (dir >= 0)
		dir_list(dir, &names);
	vec_each(name, &names)
		if (fnmatch(entry->name, *name, 0) == 0)
			add_copy(reader, entry, *name);
}

static void show(struct reader *reader, const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);
	if (!real || is_in_entry(reader->state, real) || facts_withholds(reader->facts, path) ||
	    strv_has(&reader->done, path))
		return;
	strv_add(&reader->done, path);
	if (!unasked_is_shown(reader->facts, real) && !strv_has(&reader->key_scripts, path) &&
	    script_holds_secret(real))
		unasked_warn(reader->facts, path, REASON, "holds a secret", reader->report);
	else
		tools_show_named(reader->facts, path, REASON, reader->report);
}

/* A directory of hooks that is made of links, as by stow, has a link for each file of data too. */
static void show_linked_neighbours(struct reader *reader, const char *script)
{
	AUTO_FREE char *parent = path_parent(script);
	AUTO(strv) names = { 0 };
	bool is_shown = false;
	vec_each(entry, &reader->state->rule->entries)
		is_shown |= entry->kind == ENTRY_RO && path_within(parent, entry->source);
	AUTO_FD int dir = is_shown ? open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (dir >= 0)
		dir_list(dir, &names);
	vec_each(name, &names) {
		struct stat status;
		AUTO_FREE char *target = link_read(dir, *name);
		AUTO_FREE char *path = path_join(parent, *name);
		if (target && stat(path, &status) == 0 && S_ISREG(status.st_mode))
			show(reader, path);
	}
}

static void show_imports(struct reader *reader)
{
	AUTO(strv) paths = { 0 };
	vec_each(entry, &reader->state->rule->entries)
		if (entry->has_imports)
			imports_list(reader->facts, entry->source, &paths, reader->report);
	vec_each(path, &paths)
		show(reader, *path);
}

void agent_settings_gather(struct facts *facts, struct host_state *state, struct report *report)
{
	AUTO(reader) reader = { facts, state, report };
	agent_dirs_list_main_trees(facts, &reader.main_trees);
	vec_each(entry, &state->rule->entries)
		if (entry->kind == ENTRY_COPY)
			add_copies(&reader, entry);
	vec_each(script, &reader.scripts) {
		AUTO(strv) needs = { 0 };
		if (facts_writable_root(facts, *script))
			continue;
		show(&reader, *script);
		script_needs_list(facts, *script, &needs);
		vec_each(need, &needs)
			show(&reader, *need);
		show_linked_neighbours(&reader, *script);
	}
	show_imports(&reader);
}
