#include "config/mounts.h"

#include "base/path.h"
#include "base/text.h"
#include "config/expand.h"
#include "config/setters.h"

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

void mount_rules_free(struct mount_rules *rules)
{
	vec_each(rule, rules) {
		free(rule->source);
		free(rule->dest);
	}
	free(rules->items);
}
