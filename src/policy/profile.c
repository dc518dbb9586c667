#include "policy/profile.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/config.h"
#include "policy/ini.h"
#include "policy/shipped.h"
#include "sys/file.h"

enum { PROFILE_LIMIT = 100 };

static char *shipped_text(const char *name, const char *path, struct error *err)
{
	AUTO(buf) names = { 0 };
	for (const struct shipped_profile *profile = shipped_profiles; profile->name; profile++) {
		if (streq(profile->name, name))
			return xstrdup((const char *)profile->text);
		buf_printf(&names, "%s%s", names.len ? ", " : "", profile->name);
	}
	error_set(err, "there is no profile %s; write %s, or use one of %s", name, path, buf_text(&names));
	return NULL;
}

static int read_profile(struct policy *policy, const char *name, const char *dir, struct strv *seen,
			struct error *err)
{
	if (strv_has(seen, name))
		return 0;
	if (seen->len == PROFILE_LIMIT)
		return fail(err, "a run can have %d profiles; merge some", PROFILE_LIMIT);
	strv_add(seen, name);

	AUTO_FREE char *path = xasprintf("%s/%s.ini", dir, name);
	AUTO_FREE char *shown = path_abbreviate(path, policy->home);
	bool own = file_exists(AT_FDCWD, path);
	AUTO_FREE char *text = own ? settings_read(path, shown, err) : shipped_text(name, shown, err);
	AUTO_FREE char *label = own ? xstrdup(shown) : xasprintf("profile %s", name);
	if (own)
		strv_add(&policy->profile_files, path);

	AUTO(policy) alone = { .home = policy->home, .cwd = policy->cwd };
	if (!text || policy_read_ini(&alone, text, label, RANK_PROFILE, err) < 0)
		return -1;
	vec_each(included, &alone.profiles)
		if (read_profile(policy, *included, dir, seen, err) < 0)
			return -1;
	return policy_read_ini(policy, text, label, RANK_PROFILE, err);
}

int policy_read_profiles(struct policy *policy, const struct strv *names, const char *dir, struct error *err)
{
	AUTO(strv) seen = { 0 };
	vec_each(name, names)
		if (read_profile(policy, *name, dir, &seen, err) < 0)
			return -1;
	return 0;
}
