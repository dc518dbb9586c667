#include "config/sandbox_setters.h"

#include <ctype.h>

#include "base/text.h"
#include "config/expand.h"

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

static int store_label(struct policy *policy, const struct setting *setting, const char *label, struct error *err)
{
	replace_text(&policy->label, label ? xstrdup(label) : NULL);
	if (label && check_word(label, "snapshot", err) < 0)
		return -1;
	return setting->option->group == GROUP_ACTIONS ? set_action(policy, setting, err) : 0;
}

int set_label(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (setting->value && strchr(setting->value, ':'))
		return fail(err, "'%s' cannot name a snapshot; give its sandbox with --name", setting->value);
	return store_label(policy, setting, setting->value, err);
}

int set_source_label(struct policy *policy, const struct setting *setting, struct error *err)
{
	const char *colon = strchr(setting->value, ':');
	replace_text(&policy->label_owner,
		     colon ? xstrndup(setting->value, (size_t)(colon - setting->value)) : NULL);
	if (colon && check_word(policy->label_owner, "sandbox", err) < 0)
		return -1;
	return store_label(policy, setting, colon ? colon + 1 : setting->value, err);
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

/* Reads one number and its unit. Only a number that stands alone needs none. */
static bool read_span(const char **text, bool alone, double *seconds)
{
	static const char units[] = "smhd";
	static const int scales[] = { 1, 60, 3600, 86400 };
	AUTO_FREE char *digits = xstrndup(*text, strspn(*text, "0123456789."));
	char *end;
	double count = strtod(digits, &end);
	*text += strlen(digits);
	const char *unit = **text ? strchr(units, tolower((unsigned char)*(*text)++)) : alone ? units : NULL;
	if (!*digits || *end || !unit)
		return false;
	*seconds += count * scales[unit - units];
	return true;
}

int set_duration(struct policy *policy, const struct setting *setting, struct error *err)
{
	enum { YEAR = 365 * 86400 };
	double seconds = 0;
	bool valid = true;
	for (const char *text = setting->value; valid && *text;)
		valid = read_span(&text, text == setting->value, &seconds);
	if (!valid || seconds < 0.001 || seconds > YEAR)
		return fail(err, "'%s' is not a duration; write one like 90s, 20m or 1h30m, of up to 365d",
			    setting->value);
	*(int64_t *)setting_field(policy, setting) = (int64_t)(seconds * 1000);
	return 0;
}

static int set_limit(struct policy *policy, const struct setting *setting, int64_t value)
{
	*(struct limit *)setting_field(policy, setting) = (struct limit){ value, setting->origin };
	return 0;
}

int set_memory(struct policy *policy, const struct setting *setting, struct error *err)
{
	enum { LEAST = 8 << 20 };
	int64_t bytes = size_parse(setting->value, err);
	if (bytes >= 0 && bytes < LEAST)
		return fail(err, "no program starts in %s bytes; give at least 8M, with its unit", setting->value);
	return bytes < 0 ? -1 : set_limit(policy, setting, bytes);
}

/* 0 unless text is a number made of these characters. */
static double plain_number(const char *text, const char *characters)
{
	char *end;
	double number = strtod(text, &end);
	return *end || text[strspn(text, characters)] ? 0 : number;
}

int set_cpus(struct policy *policy, const struct setting *setting, struct error *err)
{
	enum { MOST = 8192 };
	double count = plain_number(setting->value, "0123456789.");
	if (count < 0.01 || count > MOST)
		return fail(err, "'%s' is not a number of processors; write one like 2 or 0.5, from 0.01 to %d",
			    setting->value, MOST);
	return set_limit(policy, setting, (int64_t)(count * 1000 + 0.5));
}

int set_pids(struct policy *policy, const struct setting *setting, struct error *err)
{
	enum { MOST = 4000000 };
	double count = plain_number(setting->value, "0123456789");
	if (count < 1 || count > MOST)
		return fail(err, "'%s' is not a number of processes; write one from 1 to %d", setting->value, MOST);
	return set_limit(policy, setting, (int64_t)count);
}

/* By variables, which win over any config of the repository's and change none. */
static int set_identity(struct policy *policy, const struct setting *setting, const char *part, struct error *err)
{
	if (strpbrk(setting->value, "<>\n"))
		return fail(err, "git drops < > and line ends; give the name and the address apart, without them");
	for (const char *const *role = ARGV("AUTHOR", "COMMITTER"); *role; role++)
		vec_push(&policy->env,
			 (struct env_rule){ ENV_SET, xasprintf("GIT_%s_%s=%s", *role, part, setting->value),
					    setting->origin });
	return 0;
}

int set_git_name(struct policy *policy, const struct setting *setting, struct error *err)
{
	return set_identity(policy, setting, "NAME", err);
}

int set_git_email(struct policy *policy, const struct setting *setting, struct error *err)
{
	return set_identity(policy, setting, "EMAIL", err);
}

int set_replay(struct policy *policy, const struct setting *setting, struct error *err)
{
	replace_text(&policy->log, setting->value ? xstrdup(setting->value) : NULL);
	return set_action(policy, setting, err);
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
