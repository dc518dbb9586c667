#include "docs/sources.h"

#include "base/text.h"
#include "config/profile.h"

char *docs_source_describe(const struct docs_source *source)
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

const struct docs_source *docs_sources_find(const struct docs_sources *all, const char *name)
{
	vec_each(source, &all->sources)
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

static int add_source(struct docs_sources *all, struct docs_source *source, struct error *err)
{
	if (sections_check(&(struct sections){ .docs = { source, 1 } }, err) < 0)
		return -1;
	const struct docs_source *first = docs_sources_find(all, source->name);
	if (!first) {
		vec_push(&all->sources, source);
		return 0;
	}
	AUTO_FREE char *ours = docs_source_describe(source);
	AUTO_FREE char *theirs = docs_source_describe(first);
	if (streq(ours, theirs))
		return 0;
	return fail(err, "%s: docs %s are taken from %s instead; rename one, or choose with --profile",
		    source->origin.label, source->name, first->origin.label);
}

void docs_sources_read(struct docs_sources *all, const struct policy *policy, const char *state,
		       struct report *report)
{
	vec_each(source, &policy->sections.docs)
		vec_push(&all->sources, source);

	AUTO_FREE char *dir = profiles_dir(state);
	AUTO(strv) names = { 0 };
	profiles_list_own(dir, &names);
	vec_each(name, &names) {
		vec_push(&all->profiles, (struct policy){ .home = policy->home, .cwd = policy->cwd });
		struct policy *profile = vec_last(&all->profiles);
		AUTO(error) mistake = { 0 };
		if (policy_read_profile(profile, *name, dir, &mistake) < 0) {
			report_error(report, &mistake);
			continue;
		}
		vec_each(source, &profile->sections.docs)
			if (!is_in_policy(policy, source->name) && add_source(all, source, &mistake) < 0)
				report_error(report, &mistake);
	}
}

void docs_sources_free(struct docs_sources *all)
{
	vec_free(&all->profiles, policy_free);
	free(all->sources.items);
}
