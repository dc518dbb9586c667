#include "plan/host/config_names.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "config/expand.h"
#include "plan/host/ca_certs.h"
#include "plan/host/home.h"
#include "plan/host/script_dirs.h"
#include "plan/host/tools.h"
#include "plan/host/unasked.h"

/* A URL may come after a word of the tool's own, as in sparse+https://... and NAME=https://... */
void config_names_add_registries(struct facts *facts, const struct tool_rules *tool, const char *urls)
{
	AUTO(strv) words = { 0 };
	strv_split_words(&words, urls ? urls : "", " \t\n,|");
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

void config_names_follow(struct facts *facts, const struct tool_rules *tool, const struct named_value *named,
			 const char *file, struct report *report)
{
	enum tool_rule_kind kind = named->rule->kind;
	if (kind == TOOL_REGISTRY) {
		config_names_add_registries(facts, tool, named->value);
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

bool config_names_stay_in(const struct facts *facts, const struct tool_rules *tool, const struct named_value *named,
			  const char *file, const char *root)
{
	AUTO_FREE char *path = named->rule->kind == TOOL_REGISTRY ? NULL : named_path(facts, tool, named, file);
	AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;
	return real && path_within(real, root) && !facts_writable_root(facts, real);
}

static bool has_copy(const struct facts *facts, const char *path)
{
	vec_each(file, &facts->configs.files)
		if (streq(file->path, path))
			return true;
	return false;
}

void config_names_refuse(struct facts *facts, const struct tool_rules *tool, const struct named_value *named,
			 const char *file, struct report *report)
{
	AUTO(resolved) found = { 0 };
	AUTO_FREE char *path = named->rule->kind == TOOL_REGISTRY ? NULL : named_path(facts, tool, named, file);
	if (!path || resolve(path, &found) < 0 || found.type == S_IFCHR || unasked_is_shown(facts, found.real) ||
	    path_within_any(found.real, &facts->git_dirs) || has_copy(facts, path) ||
	    unasked_is_declined(facts, path, found.real))
		return;
	unasked_warn(facts, path, tool->label, "is named by a file that a sandbox can change", report);
}
