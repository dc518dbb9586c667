#include "config/profile.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/words.h"
#include "config/config_file.h"
#include "config/embedded.h"
#include "config/ini.h"
#include "config/setters.h"

enum { PROFILE_LIMIT = 100 };

struct reading {
	struct policy *policy;
	const char *dir;
	struct strv seen; /* labels */
	struct strv open; /* names, from the outermost to the one being read */
};

static void reading_free(struct reading *reading)
{
	strv_free(&reading->seen);
	strv_free(&reading->open);
}

char *profiles_dir(const char *state)
{
	return path_join(state, "profiles");
}

static const char *profile_shipped_text(const char *name)
{
	for (const struct shipped_file *profile = shipped_profiles; profile->name; profile++)
		if (streq(profile->name, name))
			return (const char *)profile->text;
	return NULL;
}

void profiles_list_own(const char *dir, struct strv *names)
{
	AUTO(strv) files = { 0 };
	AUTO_FD int own = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (own < 0 || dir_list(own, &files) < 0)
		return;
	vec_each(file, &files) {
		AUTO_FREE char *name =
			text_ends_with(*file, ".ini") ? xstrndup(*file, strlen(*file) - strlen(".ini")) : NULL;
		if (name && is_profile_name(name))
			strv_add(names, name);
	}
}

void profiles_list(const char *dir, struct strv *names)
{
	profiles_list_own(dir, names);
	for (const struct shipped_file *profile = shipped_profiles; profile->name; profile++)
		if (!strv_has(names, profile->name))
			strv_add(names, profile->name);
	strv_sort(names);
}

char *profile_summary(const char *name, const char *dir)
{
	AUTO_FREE char *path = xasprintf("%s/%s.ini", dir, name);
	AUTO(error) unreadable = { 0 };
	AUTO_FREE char *own = file_exists(AT_FDCWD, path) ? settings_read(path, path, &unreadable) : NULL;
	const char *text = own ? own : profile_shipped_text(name);
	if (!text || !*text || !strchr("#;", *text))
		return xstrdup("");
	text += strspn(text, "#; \t");
	char *line = xstrndup(text, strcspn(text, "\n"));
	char *stop = strstr(line, ". ");
	if (stop)
		stop[1] = '\0';
	return line;
}

static int fail_unknown(const struct reading *reading, const char *name, const char *path, struct error *err)
{
	AUTO(strv) names = { 0 };
	profiles_list(reading->dir, &names);
	AUTO_FREE char *all = words_join(&names, ", ");
	return fail(err, "there is no profile %s; write %s, or use one of %s", name, path, all);
}

static int fail_cycle(const struct reading *reading, const char *name, struct error *err)
{
	AUTO_FREE char *chain = words_join(&reading->open, " -> ");
	return fail(err, "profiles include each other (%s -> %s); delete one of those lines", chain, name);
}

static int read_profile(struct reading *reading, const struct name_rule *wanted, bool shadowed, struct error *err);

/* A first reading learns the includes, which have to be applied before the rest. */
static int read_text(struct reading *reading, const char *name, const char *text, const char *label, bool own,
		     struct error *err)
{
	struct policy *policy = reading->policy;
	AUTO(policy) alone = { .home = policy->home, .cwd = policy->cwd };
	struct ini_source includes = { label, RANK_PROFILE, name, ARGV("profile") };
	if (policy_read_ini(&alone, text, includes, err) < 0)
		return -1;
	strv_add(&reading->open, name);
	vec_each(included, &alone.profiles)
		if (read_profile(reading, included,
				 own && streq(included->name, name) && profile_shipped_text(name), err) < 0)
			return -1;
	strv_remove(&reading->open, reading->open.len - 1);
	return policy_read_ini(policy, text, (struct ini_source){ label, RANK_PROFILE, name }, err);
}

/* shadowed asks for the shipped one. */
static int read_profile(struct reading *reading, const struct name_rule *wanted, bool shadowed, struct error *err)
{
	const char *name = wanted->name;
	AUTO_FREE char *path = xasprintf("%s/%s.ini", reading->dir, name);
	AUTO_FREE char *shown = path_abbreviate(path, reading->policy->home);
	bool own = !shadowed && file_exists(AT_FDCWD, path);
	AUTO_FREE char *label = own ? xstrdup(shown) : xasprintf("profile %s", name);

	if (!shadowed && strv_has(&reading->open, name))
		fail_cycle(reading, name, err);
	else if (strv_has(&reading->seen, label))
		return 0;
	else if (reading->seen.len == PROFILE_LIMIT)
		error_set(err, "a run can have %d profiles; merge some", PROFILE_LIMIT);
	else if (!own && !profile_shipped_text(name))
		fail_unknown(reading, name, shown, err);
	if (err->text)
		return wanted->origin.label ? fail_context(err, "%s", wanted->origin.label) : -1;

	strv_add(&reading->seen, label);
	if (own)
		strv_add(&reading->policy->profile_files, path);
	AUTO_FREE char *text = own ? settings_read(path, shown, err) : xstrdup(profile_shipped_text(name));
	return text ? read_text(reading, name, text, label, own, err) : -1;
}

int policy_read_profiles(struct policy *policy, const struct name_rules *names, const char *dir, struct error *err)
{
	AUTO(reading) reading = { policy, dir };
	vec_each(name, names)
		if (read_profile(&reading, name, false, err) < 0)
			return -1;
	return 0;
}

int policy_read_profile(struct policy *policy, const char *name, const char *dir, struct error *err)
{
	struct name_rule wanted = { (char *)name };
	return policy_read_profiles(policy, &(struct name_rules){ &wanted, 1 }, dir, err);
}

void policy_read_profile_keys(struct policy *policy, const char *name, const char *dir, const char *const *only)
{
	AUTO(error) ignored = { 0 };
	AUTO_FREE char *label = dir ? xasprintf("%s/%s.ini", dir, name) : xasprintf("profile %s", name);
	AUTO_FREE char *own = dir ? settings_read(label, label, &ignored) : NULL;
	const char *text = dir ? own : profile_shipped_text(name);
	if (text)
		policy_read_ini(policy, text, (struct ini_source){ label, RANK_PROFILE, name, only, true },
				&ignored);
}
