#include "plan/host/configs.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "config/expand.h"
#include "config/formats/filter.h"
#include "config/formats/git_syntax.h"
#include "config/variables.h"
#include "plan/host/config_names.h"
#include "plan/host/secrets.h"
#include "plan/host/tools.h"
#include "plan/host/unasked.h"

enum { FILE_LIMIT = 200 };

struct gatherer {
	struct facts *facts;
	struct report *report;
	struct strv seen;
	struct strv unsure; /* paths that could not be looked up, and may lead to a file */
};

static void gatherer_free(struct gatherer *self)
{
	strv_free(&self->seen);
	strv_free(&self->unsure);
}

/* A file to look for. */
struct wanted {
	const struct tool_rules *tool;
	const char *format;
	const char *source;
	const char *path; /* inside, where the variable that moved it may be missing */
	bool is_only_cover;
	int depth; /* of includes */
};

static void add_file(struct gatherer *self, const struct wanted *wanted);

static void leave_out(const struct gatherer *self, const struct wanted *wanted, const char *why)
{
	AUTO_FREE char *label = path_abbreviate(wanted->source, self->facts->user->home);
	(wanted->is_only_cover ? report_detail : report_warning)(self->report, "%s: %s is left out: %s",
								 wanted->tool->label, label, why);
}

/* The mount that the user has put in the file's place; or NULL. */
static const struct host_mount *mount_at(const struct facts *facts, const char *path, const char *real)
{
	vec_each_reverse(mount, &facts->mounts)
		if (mount->origin.rank > RANK_BUILT_IN && (streq(mount->dest, path) || streq(mount->dest, real)))
			return mount;
	return NULL;
}

static bool is_in_mount(const struct facts *facts, const char *real)
{
	return facts_mount_over(facts, real, MOUNT_RO) || facts_mount_over(facts, real, MOUNT_OVERLAY);
}

/* A file that the list names is meant, but one that is included could be any. */
static const char *objection_to(struct facts *facts, const struct wanted *wanted, const struct resolved *found)
{
	if (found->type != S_IFREG)
		return "it is not a file";
	if (facts_planted_link(facts, found))
		return "a sandbox could have planted a link on the way to it";
	if (path_within(found->real, facts->user->real_state))
		return "it is in the state directory";
	if (wanted->depth && !facts_writable_root(facts, found->real) &&
	    unasked_objection(facts, found->real, S_IFREG))
		return "it is in a place for secrets";
	return wanted->depth > INCLUDE_DEPTH_LIMIT || facts->configs.files.len >= FILE_LIMIT
		       ? "there are too many includes"
		       : NULL;
}

/* Not made plain, since ".." after a link leads elsewhere than it seems. */
static char *included_path(const struct facts *facts, const char *includer, const char *named)
{
	AUTO_FREE char *path = expand_home(named, facts->user->home);
	AUTO_FREE char *dir = path_parent(includer);
	return *path == '/' ? take_ptr(&path) : path_join(dir, path);
}

/* What a sandbox could have written, in the directory writable, names nothing outside that. */
static void follow_include(struct gatherer *self, struct wanted wanted, const char *named, const char *writable)
{
	AUTO_FREE char *source = included_path(self->facts, wanted.source, named);
	AUTO_FREE char *path = included_path(self->facts, wanted.path, named);
	AUTO_FREE char *real = writable ? realpath(source, NULL) : NULL;
	wanted = (struct wanted){ wanted.tool, wanted.format, source, path, false, wanted.depth + 1 };
	if (!writable || (real && path_within(real, writable)))
		add_file(self, &wanted);
	else if (real)
		leave_out(self, &wanted, "the file that includes it is one that a sandbox can change");
}

static void follow_names(struct gatherer *self, const struct wanted *wanted, const struct filter *filter,
			 const char *writable)
{
	vec_each(named, &filter->named)
		if (named->rule->kind == TOOL_INCLUDE)
			follow_include(self, *wanted, named->value, writable);
		else if (writable &&
			 !config_names_stay_in(self->facts, wanted->tool, named, wanted->source, writable))
			config_names_refuse(self->facts, wanted->tool, named, wanted->source, self->report);
		else
			config_names_follow(self->facts, wanted->tool, named, wanted->source, self->report);
}

static void keep_copy(struct facts *facts, const struct wanted *wanted, struct resolved *found, struct buf *copy,
		      bool hides_original)
{
	vec_push(&facts->configs.files, (struct host_config){ xstrdup(wanted->path),
							      *found,
							      *copy,
							      { RANK_BUILT_IN, wanted->tool->label },
							      hides_original,
							      wanted->is_only_cover });
	*found = (struct resolved){ 0 };
	*copy = (struct buf){ 0 };
}

/* No glob counts: whoever passes all variables has not asked to pass the login to a registry. */
static bool is_passed_whole(const struct facts *facts, const char *real)
{
	vec_each(rule, &facts->policy->env) {
		AUTO(resolved) found = { 0 };
		AUTO_FREE char *path = rule->verb == ENV_KEEP ? expand_home(rule->text, facts->user->home) : NULL;
		if (path && resolve(path, &found) == 0 && streq(found.real, real) &&
		    !facts_planted_link(facts, &found))
			return true;
	}
	return false;
}

/* An empty file takes its place where a mount would show it. code is errno, or 0 if it is malformed. */
static void cover_unread(struct gatherer *self, struct wanted wanted, struct resolved *found, int code)
{
	AUTO_FREE char *why =
		code ? xstrdup(strerror(code)) : xasprintf("it is not valid %s in UTF-8", wanted.format);
	leave_out(self, &wanted, why);
	wanted.is_only_cover = true;
	keep_copy(self->facts, &wanted, found, &(struct buf){ 0 }, true);
}

static void note_withheld(struct facts *facts, const char *source)
{
	AUTO_FREE char *label = path_abbreviate(source, facts->user->home);
	if (!strv_has(&facts->withheld, label))
		strv_add(&facts->withheld, label);
}

/* is_mounted says that the user has mounted the file itself, which then needs only what it names. */
static void copy_file(struct gatherer *self, const struct wanted *wanted, struct resolved *found, bool is_mounted)
{
	struct facts *facts = self->facts;
	const char *writable = facts_writable_root(facts, found->real);
	const char *written = written_root(&facts->written, found->real);
	bool is_whole = is_mounted || is_passed_whole(facts, found->real);
	AUTO(buf) text = { 0 };
	AUTO(filter) filter = { wanted->tool, facts->policy };
	int code = file_read(AT_FDCWD, found->real, CONFIG_SIZE_LIMIT, &text) < 0 ? errno : 0;
	if (code || (!filter_copy(&filter, wanted->format, &text) && !is_whole)) {
		if (!is_mounted)
			cover_unread(self, *wanted, found, code);
		return;
	}

	if (tool_rules_have(wanted->tool, TOOL_EXPANDS, NULL))
		buf_puts(&facts->configs.expanded, buf_text(is_whole || writable ? &text : &filter.out));

	/* Within a project or a read-write mount, the original is in view anyway. */
	bool hides = !is_whole && !writable &&
		     (filter.found_secret || (is_in_mount(facts, found->real) && filter_suspects(buf_text(&text))));
	if (hides)
		note_withheld(facts, wanted->source);
	/* Patterns that are being edited in a project count at once. */
	if (writable && streq(wanted->format, "text"))
		facts_add_links(facts, found, wanted->tool->label);
	else if (!is_mounted && (hides || !wanted->is_only_cover))
		keep_copy(facts, wanted, found, is_whole ? &text : &filter.out, hides);
	follow_names(self, wanted, &filter, writable ? writable : written);
}

static void add_file(struct gatherer *self, const struct wanted *wanted)
{
	struct facts *facts = self->facts;
	AUTO(resolved) found = { 0 };
	AUTO_FREE char *plain = path_absolute("/", wanted->path);
	/* Most are missing, and access() tells it soonest. */
	if (access(wanted->source, F_OK) < 0 || resolve(wanted->source, &found) < 0) {
		if (means_nothing_there(errno))
			return;
		report_warning(self->report, "%s: skipping %s: %s", wanted->tool->label, wanted->source,
			       strerror(errno));
		strv_add(&self->unsure, wanted->source);
		return;
	}
	if (strv_has(&self->seen, plain) || found.type == S_IFCHR ||
	    (wanted->is_only_cover && !is_in_mount(facts, found.real)))
		return;
	strv_add(&self->seen, plain);

	const struct host_mount *mount = mount_at(facts, plain, found.real);
	if (mount ? !streq(mount->source, found.real) : unasked_is_declined(facts, wanted->source, found.real))
		return;
	/* What the command can write could make a sidecar run anything. */
	if (facts->is_sidecar && facts_writable_root(facts, found.real))
		return;
	const char *objection = objection_to(facts, wanted, &found);
	if (!objection)
		copy_file(self, wanted, &found, mount);
	else if (!mount && (found.type != S_IFDIR || wanted->depth))
		leave_out(self, wanted, objection);
}

/* Whether the sandbox lacks a variable that the text names. */
static bool loses_variable(const struct gatherer *self, const char *text)
{
	AUTO(strv) names = { 0 };
	expand_list_variables(text, &names);
	vec_each(name, &names)
		if (!policy_value(self->facts->policy, *name))
			return true;
	return false;
}

/* pattern is where they are, and moved_to the same for where they go. */
static void add_matches(struct gatherer *self, struct wanted wanted, const char *pattern, const char *moved_to)
{
	AUTO(strv) sources = { 0 };
	AUTO_FREE char *plain = path_absolute("/", pattern);
	secrets_expand(self->facts, plain, &sources);
	vec_each(source, &sources) {
		AUTO_FREE char *dir = moved_to ? path_parent(moved_to) : NULL;
		AUTO_FREE char *path = dir && strchr(moved_to, '*') ? path_join(dir, path_name(*source)) : NULL;
		wanted.source = *source;
		wanted.path = path ? path : moved_to ? moved_to : *source;
		add_file(self, &wanted);
	}
}

static void add_listed(struct gatherer *self, const struct tool_rules *tool, const struct tool_rule *rule)
{
	const char *home = self->facts->user->home;
	AUTO_FREE char *path = expand_path(rule->text, home);
	AUTO_FREE char *usual = strstr(rule->text, ":-") ? expand_defaults(rule->text, home) : NULL;
	bool is_moved = usual && !same_text(path, usual);
	bool goes_back = is_moved && rule->kind == TOOL_FILE && loses_variable(self, rule->text);
	struct wanted wanted = { tool, rule->format, .is_only_cover = rule->kind == TOOL_SYSTEM };
	if (path && *path == '/')
		add_matches(self, wanted, path, goes_back ? usual : NULL);
	/* The tool no longer reads that one, but a mount may show it. */
	wanted.is_only_cover = true;
	if (is_moved)
		add_matches(self, wanted, usual, NULL);
}

/* A repository comes from anywhere, so of all that it names only the objects that it borrows come in. */
static void follow_repositories(struct facts *facts, struct report *report)
{
	const struct tool_rules *git = tool_list_find(&facts->configs.list, "git");
	vec_each(dir, &facts->configs.alternates)
		tools_show_named(facts, *dir, "git's alternates", report);
	vec_each(entry, &facts->configs.git_settings)
		vec_each(rule, &git->rules)
			if ((rule->kind == TOOL_COMMAND || strchr("/~", *entry->value)) &&
			    tool_rule_names(rule, entry->key))
				config_names_refuse(facts, git, &(struct named_value){ rule, entry->value }, NULL,
						    report);
	vec_each(dir, &facts->configs.hook_dirs)
		config_names_refuse_hooks(facts, *dir, report);
}

static void note_expanded(struct facts *facts, const char *name)
{
	vec_each(project, facts->projects) {
		AUTO_FREE char *path = path_join(*project, name);
		AUTO_FREE char *text = file_read_text(AT_FDCWD, path);
		if (text)
			buf_puts(&facts->configs.expanded, text);
	}
}

static void follow_variable(struct gatherer *self, const struct tool_rules *tool, const struct tool_rule *rule)
{
	const char *value = policy_value(self->facts->policy, rule->text + 1);
	if (value)
		config_names_follow(self->facts, tool, &(struct named_value){ rule, (char *)value }, NULL,
				    self->report);
}

int gather_configs(struct facts *facts, struct report *report, struct error *err)
{
	AUTO(gatherer) self = { facts, report };
	tool_list_read(&facts->configs.list);
	vec_each(tool, &facts->configs.list.tools)
		vec_each(rule, &tool->rules)
			if (rule->kind == TOOL_FILE || rule->kind == TOOL_SYSTEM)
				add_listed(&self, tool, rule);
			else if (rule->kind == TOOL_EXPANDS)
				note_expanded(facts, rule->text);
			else if (*rule->text == '$')
				follow_variable(&self, tool, rule);
	follow_repositories(facts, report);

	/* Last, since a mount that a file has named may show another. */
	vec_each(file, &facts->configs.files)
		if (file->hides_original && is_in_mount(facts, file->found.real) &&
		    secrets_add(facts, file->found.real, file->origin, err) < 0)
			return -1;
	vec_each(path, &self.unsure) {
		AUTO_FREE char *real = resolve_loosely(*path);
		if (is_in_mount(facts, real) &&
		    secrets_add(facts, *path, (struct origin){ RANK_BUILT_IN, "it may hold secrets" }, err) < 0)
			return -1;
	}
	return 0;
}

void host_configs_free(struct host_configs *configs)
{
	vec_each(file, &configs->files) {
		free(file->path);
		resolved_free(&file->found);
		buf_free(&file->copy);
	}
	vec_each(registry, &configs->registries)
		free(registry->url);
	free(configs->files.items);
	free(configs->registries.items);
	gitconfig_free(&configs->git_settings);
	strv_free(&configs->alternates);
	strv_free(&configs->hook_dirs);
	buf_free(&configs->expanded);
	tool_list_free(&configs->list);
}
