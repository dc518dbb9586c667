#include "config/setters.h"

#include "base/path.h"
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

int64_t size_parse(const char *text, struct error *err)
{
	static const char *const units[] = { "",   "K",  "M", "G",   "T",   "B",   "KB",  "MB",
					     "GB", "TB", "B", "KiB", "MiB", "GiB", "TiB", NULL };
	enum { POWERS = 5 };
	AUTO_FREE char *digits = xstrndup(text, strspn(text, "0123456789."));
	const char *unit = text + strlen(digits);
	int power = text_index(units, unit + strspn(unit, " ")) % POWERS;
	char *end;
	double size = strtod(digits, &end);
	for (int i = 0; i < power; i++)
		size *= 1024;
	if (*end || power < 0 || size < 1 || size >= (double)INT64_MAX)
		return fail(err, "'%s' is not a size; write one like 500M or 8G", text);
	return (int64_t)size;
}

int set_size(struct policy *policy, const struct setting *setting, struct error *err)
{
	return (*(int64_t *)setting_field(policy, setting) = size_parse(setting->value, err)) < 0 ? -1 : 0;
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

/* The shell has seen a command line already, but does not expand the "~" in "SRC:~/dest". */
static char *expand(const struct policy *policy, const char *text, struct origin origin)
{
	return origin.rank == RANK_COMMAND_LINE ? expand_home(text, policy->home) : expand_path(text, policy->home);
}

static char *mount_path(const struct policy *policy, const char *text, struct origin origin, struct error *err)
{
	AUTO_FREE char *path = expand(policy, text, origin);
	if (!path)
		return xasprintf("%s (a variable in it is not set)", text + strspn(text, "/"));
	if (*path == '/' || (*path && origin.rank == RANK_COMMAND_LINE))
		return path_absolute(policy->cwd, path);
	error_set(err, "'%s' is not a full path; start it with / or ~/", text);
	return NULL;
}

/* A file skips what is missing, so a list that was read as one path would go unnoticed. */
static int refuse_list(const struct setting *setting, struct error *err)
{
	static const char *const joints[] = { " ~/", ",~/", " /", ",/", ", .", " $HOME/" };
	if (setting->origin.rank != RANK_COMMAND_LINE && strstr(setting->value, " -> "))
		return fail(err, "only to-ro and to-rw take '->'; write SRC:DEST");
	for (size_t i = 0; i < ARRAY_LEN(joints) && setting->origin.rank != RANK_COMMAND_LINE; i++)
		if (strstr(setting->value, joints[i]))
			return fail(err, "'%s' looks like a list; give each its own line, with the same key",
				    setting->value);
	return 0;
}

/* Not the one in ${VAR:-DEFAULT}. */
static char *find_colon(char *text)
{
	for (; *text && *text != ':'; text++)
		if (text_after(text, "${") && strchr(text, '}'))
			text = strchr(text, '}');
	return *text ? text : NULL;
}

int add_mount(struct policy *policy, const struct setting *setting, struct error *err)
{
	const struct option *option = setting->option;
	if (refuse_list(setting, err) < 0)
		return -1;
	AUTO_FREE char *first = xstrdup(setting->value);
	const char *second = setting->second;
	char *colon = second || option->detail == MOUNT_MASK ? NULL : find_colon(first);
	if (colon) {
		*colon = '\0';
		second = colon + 1;
	}
	if (colon && (!*first || !*second))
		return fail(err, "'%s' lacks a path on one side of the colon; write SRC or SRC:DEST",
			    setting->value);
	if (colon && text_index(ARGV("ro", "rw"), second) >= 0)
		return fail(err, "'%s' would be the DEST, since the option sets the mode; drop it, or write ./%s",
			    second, second);
	if (colon && find_colon(colon + 1))
		return fail(err, "'%s' has more than one colon; use --mount-to-ro or --mount-to-rw for such paths",
			    setting->value);

	AUTO_FREE char *source = mount_path(policy, first, setting->origin, err);
	AUTO_FREE char *dest = source ? mount_path(policy, second ? second : first, setting->origin, err) : NULL;
	if (!dest)
		return -1;
	if (*source == '/' && *dest != '/')
		return fail(err, "'%s' names a variable that is not set; set it, or write the path out", second);
	if (streq(dest, "/"))
		return fail(err, "nothing can be mounted over /; give another DEST, such as /:/host");

	bool typed = setting->origin.rank == RANK_COMMAND_LINE;
	struct sidecar *sidecar = setting->section;
	struct mount_rules *mounts = sidecar ? &sidecar->mounts : &policy->mounts;
	vec_push(mounts, (struct mount_rule){ .kind = (enum mount_kind)option->detail,
					      .if_missing = typed ? MISSING_FAIL : option->if_missing,
					      .source = take_ptr(&source),
					      .dest = take_ptr(&dest),
					      .origin = setting->origin });
	return 0;
}

int add_skipped_mount(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (refuse_list(setting, err) < 0)
		return -1;
	AUTO_FREE char *item = expand(policy, setting->value, setting->origin);
	if (!item)
		return 0;
	/* A path stays absolute; a name loses only its stray slashes. */
	AUTO_FREE char *clean = path_absolute("/", item);
	strv_add(&policy->skipped_mounts, *item == '/' ? clean : clean + 1);
	if (setting->origin.rank == RANK_COMMAND_LINE)
		strv_add(&policy->typed_skips, *vec_last(&policy->skipped_mounts));
	return 0;
}

/* As in PATH=$PATH:/more. */
static bool extends_itself(const char *name, const char *value)
{
	AUTO_FREE char *bare = xasprintf("$%s:", name);
	AUTO_FREE char *braced = xasprintf("${%s}", name);
	AUTO_FREE char *list = xasprintf("%s:", value);
	return strstr(list, bare) || strstr(list, braced);
}

static void push_variable(struct policy *policy, const struct setting *setting, enum env_verb verb, char *text)
{
	struct sidecar *sidecar = setting->section;
	struct env_rules *rules = sidecar ? &sidecar->env : &policy->env;
	vec_push(rules, (struct env_rule){ verb, text, setting->origin });
}

int add_variable(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (!*setting->value || strpbrk(setting->value, "= \t"))
		return fail(err, "'%s' is not a variable's name; give the name and the value apart",
			    setting->value);
	if (setting->origin.rank != RANK_COMMAND_LINE && extends_itself(setting->value, setting->second))
		return fail(err, "$%s is not expanded here; write the value out, or extend it in sandbox_profile",
			    setting->value);
	push_variable(policy, setting, ENV_SET, xasprintf("%s=%s", setting->value, setting->second));
	return 0;
}

int add_variable_glob(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (strpbrk(setting->value, "=, "))
		return fail(err, "'%s' is not one name or glob; give each on its own, without a value",
			    setting->value);
	push_variable(policy, setting, (enum env_verb)setting->option->detail, xstrdup(setting->value));
	return 0;
}
