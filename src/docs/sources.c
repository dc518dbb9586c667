#include "docs/sources.h"

#include "base/path.h"
#include "base/text.h"
#include "config/profile.h"

char *source_describe(const struct docs_source *source)
{
	const char *place = source->git ? source->git : source->dir ? source->dir : source->url;
	const char *slashes = strstr(place, "://");
	const char *host = slashes ? slashes + strlen("://") : place;
	const char *login_end = slashes ? memrchr(host, '@', strcspn(host, "/")) : NULL;

	struct buf text = { 0 };
	buf_puts(&text, source->git ? "git " : source->dir ? "dir " : "url ");
	buf_add(&text, place, (size_t)(host - place));
	buf_puts(&text, login_end ? login_end + 1 : host);
	if (source->branch)
		buf_printf(&text, ", branch %s", source->branch);
	if (source->subdir)
		buf_printf(&text, ", subdir %s", source->subdir);
	return buf_take(&text);
}

const struct docs_source *catalog_find(const struct catalog *catalog, const char *name)
{
	vec_each(source, &catalog->sources)
		if (streq((*source)->name, name))
			return *source;
	return NULL;
}

static bool is_in_policy(const struct policy *policy, const char *name)
{
	vec_each(source, &policy->sections.docs)
		if (streq(source->name, name))
			return true;
	return false;
}

static int add_source(struct catalog *catalog, struct docs_source *source, struct error *err)
{
	if (sections_check(&(struct sections){ .docs = { source, 1 } }, err) < 0)
		return -1;
	const struct docs_source *first = catalog_find(catalog, source->name);
	if (!first) {
		vec_push(&catalog->sources, source);
		return 0;
	}
	AUTO_FREE char *ours = source_describe(source);
	AUTO_FREE char *theirs = source_describe(first);
	if (streq(ours, theirs))
		return 0;
	return fail(err, "%s: docs %s are taken from %s instead; rename one, or choose with --profile",
		    source->origin.label, source->name, first->origin.label);
}

void catalog_read(struct catalog *catalog, const struct policy *policy, const char *state, struct report *report)
{
	vec_each(source, &policy->sections.docs)
		vec_push(&catalog->sources, source);

	AUTO_FREE char *dir = profiles_dir(state);
	AUTO(strv) names = { 0 };
	profiles_list_own(dir, &names);
	vec_each(name, &names) {
		vec_push(&catalog->profiles, (struct policy){ .home = policy->home, .cwd = policy->cwd });
		struct policy *profile = vec_last(&catalog->profiles);
		AUTO(error) mistake = { 0 };
		if (policy_read_profile(profile, *name, dir, &mistake) < 0) {
			report_error(report, &mistake);
			continue;
		}
		vec_each(source, &profile->sections.docs)
			if (!is_in_policy(policy, source->name) && add_source(catalog, source, &mistake) < 0)
				report_error(report, &mistake);
	}
}

void catalog_free(struct catalog *catalog)
{
	vec_each(profile, &catalog->profiles)
		policy_free(profile);
	free(catalog->profiles.items);
	free(catalog->sources.items);
}
