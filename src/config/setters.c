#include "config/setters.h"

#include <ctype.h>

#include "base/text.h"
#include "config/expand.h"

void *setting_field(struct policy *policy, const struct setting *setting)
{
	return (char *)(setting->section ? setting->section : policy) + setting->option->detail;
}

int set_action(struct policy *policy, const struct setting *setting, struct error *err)
{
	const struct option *option = setting->option;
	if (policy->action_flag && !streq(policy->action_flag, option->flag))
		return fail(err, "it cannot be combined with --%s; give one action at a time", policy->action_flag);
	policy->action = (enum action)option->detail;
	policy->action_flag = option->flag;
	return 0;
}

int set_help(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (setting->value && !streq(setting->value, "all"))
		return fail(err, "'%s' is not a topic; use --help or --help=all", setting->value);
	policy->help_all = setting->value != NULL;
	return set_action(policy, setting, err);
}

int set_switch(struct policy *policy, const struct setting *setting, struct error *err)
{
	*(bool *)setting_field(policy, setting) = setting->on;
	return 0;
}

/* The index of the setting's word among those of its option. */
static int find_word(const struct setting *setting, struct error *err)
{
	const struct option *option = setting->option;
	int index = text_index(option->words, setting->value ? setting->value : option->implied);
	return index < 0 ? fail(err, "'%s' is not a choice; use one of %s", setting->value, option->operand)
			 : index;
}

int set_choice(struct policy *policy, const struct setting *setting, struct error *err)
{
	int value = find_word(setting, err);
	if (value < 0)
		return -1;
	*(struct choice *)setting_field(policy, setting) = (struct choice){ value, setting->origin };
	return 0;
}

int clear_switch(struct policy *policy, const struct setting *setting, struct error *err)
{
	*(bool *)setting_field(policy, setting) = false;
	return 0;
}

int set_import(struct policy *policy, const struct setting *setting, struct error *err)
{
	return (policy->import.value = find_word(setting, err)) < 0 ? -1 : set_action(policy, setting, err);
}

int set_list(struct policy *policy, const struct setting *setting, struct error *err)
{
	int kind = find_word(setting, err);
	if (kind < 0 || set_action(policy, setting, err) < 0)
		return -1;
	policy->action = (enum action)(ACTION_LIST + kind);
	return 0;
}

static int switch_verbosity(struct policy *policy, enum verbosity level, bool on)
{
	if (on || policy->verbosity == level)
		policy->verbosity = on ? level : VERBOSITY_NORMAL;
	return 0;
}

int set_quiet(struct policy *policy, const struct setting *setting, struct error *err)
{
	return switch_verbosity(policy, VERBOSITY_QUIET, setting->on);
}

int set_verbose(struct policy *policy, const struct setting *setting, struct error *err)
{
	return switch_verbosity(policy, VERBOSITY_VERBOSE, setting->on);
}

int add_pattern(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (!setting->value[strspn(setting->value, "/")])
		return fail(err, "'%s' matches no path; use '*' for all of them", setting->value);
	strv_add(setting_field(policy, setting), setting->value);
	return 0;
}

bool is_profile_name(const char *name)
{
	return *name && *name != '.' && !strpbrk(name, "/, ") && !text_ends_with(name, ".ini");
}

static int check_profile_name(const char *name, struct error *err)
{
	if (is_profile_name(name))
		return 0;
	return fail(err,
		    "'%s' is not one profile's name; give one from --list=profiles, without a directory or .ini",
		    name);
}

int add_profile(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (check_profile_name(setting->value, err) < 0)
		return -1;
	vec_push(&policy->profiles, (struct name_rule){ xstrdup(setting->value), setting->origin });
	return 0;
}

int set_agent(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (setting->origin.rank == RANK_PROFILE)
		return fail(err, "a profile cannot choose the agent; move the line to the config");
	if (check_profile_name(setting->value, err) < 0)
		return -1;
	replace_text(&policy->agent.name, xstrdup(setting->value));
	policy->agent.origin = setting->origin;
	return 0;
}

int set_setup(struct policy *policy, const struct setting *setting, struct error *err)
{
	return set_agent(policy, setting, err) < 0 ? -1 : set_action(policy, setting, err);
}

int add_docs(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (!streq(setting->value, "*") && !is_section_name(setting->value))
		return fail(err, "'%s' is not one name of docs; give one from --list=docs, or '*' for all",
			    setting->value);
	vec_push(&policy->docs, (struct name_rule){ xstrdup(setting->value), setting->origin });
	return 0;
}

/* It becomes part of a directory's name, of a branch's, and of the commands that messages suggest. */
static int check_word(const char *word, const char *thing, struct error *err)
{
	size_t len = 0;
	while (isalnum((unsigned char)word[len]) || (len && word[len] && strchr("-_.", word[len])))
		len++;
	if (!len || word[len] || len > SANDBOX_NAME_LIMIT || strstr(word, "..") || text_ends_with(word, ".") ||
	    text_ends_with(word, ".lock"))
		return fail(err,
			    "'%s' cannot name a %s; use up to %d letters and digits, with - _ or . between them",
			    word, thing, SANDBOX_NAME_LIMIT);
	return 0;
}

/* For a label that is read from, which may name a checkpoint too. */
static int check_source(const char *label, struct error *err)
{
	if (!label_is_checkpoint(label))
		return check_word(label, "snapshot", err);
	struct moment moment = moment_parse(label);
	if (!moment.number && !moment.age)
		return fail(err,
			    "'%s' names no checkpoint; write a number from --history or an age, as in @3 or @10m",
			    label);
	return 0;
}

static int store_label(struct policy *policy, const struct setting *setting, const char *label, struct error *err)
{
	replace_text(&policy->label, label ? xstrdup(label) : NULL);
	return setting->option->group == GROUP_ACTIONS ? set_action(policy, setting, err) : 0;
}

int set_label(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (setting->value && strchr(setting->value, ':'))
		return fail(err, "'%s' cannot name a snapshot; give its sandbox with --name", setting->value);
	bool is_checkpoint = setting->option->detail == ACTION_REMOVE_SNAPSHOT &&
			     label_is_checkpoint(setting->value) && moment_parse(setting->value).number;
	if (setting->value && !is_checkpoint && check_word(setting->value, "snapshot", err) < 0)
		return -1;
	return store_label(policy, setting, setting->value, err);
}

int set_source_label(struct policy *policy, const struct setting *setting, struct error *err)
{
	const char *colon = strchr(setting->value, ':');
	replace_text(&policy->label_owner,
		     colon ? xstrndup(setting->value, (size_t)(colon - setting->value)) : NULL);
	if (colon && check_word(policy->label_owner, "sandbox", err) < 0)
		return -1;
	const char *label = colon ? colon + 1 : setting->value;
	return check_source(label, err) < 0 ? -1 : store_label(policy, setting, label, err);
}

int set_against(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (label_is_checkpoint(setting->value)) {
		replace_text(&policy->against, xstrdup(""));
		replace_text(&policy->against_label, xstrdup(setting->value));
		return check_source(setting->value, err);
	}
	const char *colon = strchrnul(setting->value, ':');
	replace_text(&policy->against, xstrndup(setting->value, (size_t)(colon - setting->value)));
	replace_text(&policy->against_label, *colon ? xstrdup(colon + 1) : NULL);
	if (check_word(policy->against, "sandbox", err) < 0)
		return -1;
	return *colon ? check_source(policy->against_label, err) : 0;
}

int set_name(struct policy *policy, const struct setting *setting, struct error *err)
{
	const char *name = setting->value;
	if (check_word(name, "sandbox", err) < 0)
		return -1;
	replace_text(&policy->name, xstrdup(name));
	policy->name_origin = setting->origin;
	return 0;
}

int set_replay(struct policy *policy, const struct setting *setting, struct error *err)
{
	replace_text(&policy->log, setting->value ? xstrdup(setting->value) : NULL);
	return set_action(policy, setting, err);
}

int set_tool(struct policy *policy, const struct setting *setting, struct error *err)
{
	replace_text(setting_field(policy, setting), xstrdup(setting->value ? setting->value : ""));
	return 0;
}

int add_hidden(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (strv_has(&policy->hide, setting->value))
		return 0;
	vec_push(&policy->hide_origins, setting->origin);
	return add_pattern(policy, setting, err);
}

int set_box(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (check_word(setting->value, "box", err) < 0)
		return -1;
	replace_text(&policy->box.name, xstrdup(setting->value));
	policy->box.origin = setting->origin;
	return 0;
}

int set_image(struct policy *policy, const struct setting *setting, struct error *err)
{
	struct name_rule *image = setting_field(policy, setting);
	replace_text(&image->name,
		     streq(setting->value, "host") ? NULL : expand_home(setting->value, policy->home));
	image->origin = setting->origin;
	return 0;
}
