#include "config/tool_rules.h"

#include <fnmatch.h>

#include "base/strv.h"
#include "base/text.h"
#include "config/embedded.h"

static const char *const kind_words[] = { "file",   "system", "expands", "include", "show",  "show-file",
					  "hooks",  "ca",     "store",   "command", "files", "registry",
					  "secret", "plain",  "proxy",   "omit",    NULL };

static void add_rule(struct tool_rules *tool, const char *kind, char *rest, const char *format)
{
	const char *text = strsep(&rest, " ");
	vec_push(&tool->rules,
		 (struct tool_rule){ (enum tool_rule_kind)text_index(kind_words, kind), text, format, rest });
}

void tool_list_read(struct tool_list *list)
{
	const char *format = NULL;
	char *rest = list->text = xstrdup(shipped_configs);
	for (char *text; (text = strsep(&rest, "\n"));) {
		const char *kind = strsep(&text, "\t");
		if (!text)
			continue;
		if (streq(kind, "tool"))
			vec_push(&list->tools, (struct tool_rules){ text, xasprintf("%s's settings", text) });
		else if (streq(kind, "format"))
			format = text;
		else if (streq(kind, "profile"))
			vec_last(&list->tools)->profile = text;
		else if (streq(kind, "base"))
			vec_last(&list->tools)->base = text;
		else
			add_rule(vec_last(&list->tools), kind, text, format);
	}
}

void tool_list_free(struct tool_list *list)
{
	vec_each(tool, &list->tools) {
		free(tool->label);
		free(tool->rules.items);
	}
	free(list->tools.items);
	free(list->text);
}

const struct tool_rules *tool_list_find(const struct tool_list *list, const char *name)
{
	const struct tool_rules *tool = list->tools.items;
	while (!streq(tool->name, name))
		tool++;
	return tool;
}

static bool matches(const struct tool_rule *rule, const char *key)
{
	return strchr(rule->text, '*') || strchr(rule->text, '?') ? fnmatch(rule->text, key, FNM_CASEFOLD) == 0
								  : strcasecmp(rule->text, key) == 0;
}

bool tool_rule_names(const struct tool_rule *rule, const char *key)
{
	return rule->kind >= TOOL_INCLUDE && rule->kind <= TOOL_REGISTRY && matches(rule, key);
}

bool tool_rules_have(const struct tool_rules *tool, enum tool_rule_kind kind, const char *key)
{
	vec_each(rule, &tool->rules)
		if (rule->kind == kind && (!key || matches(rule, key)))
			return true;
	return false;
}
