#include "config/docs.h"

#include "base/path.h"
#include "base/text.h"
#include "config/docs_store.h"
#include "config/libexec.h"

#define SIDECAR "docs"

static void add_mount(struct mount_rules *mounts, const char *version, const char *part, const char *dest,
		      struct origin origin)
{
	vec_push(mounts, (struct mount_rule){ MOUNT_RO, MISSING_FAIL, path_join(version, part), xstrdup(dest),
					      origin, true });
}

/* The index holds the text too, so it is all that the sidecar sees. */
static int add_search(struct policy *policy, const char *version, const char *dest, struct origin origin,
		      struct error *err)
{
	struct sidecar *sidecar = sections_sidecar(&policy->sections, SIDECAR, origin);
	if (!sidecar->command.len) {
		char *program = libexec_find(DOCS_PROGRAM, err);
		if (!program)
			return -1;
		strv_take(&sidecar->command, program);
		strv_add(&sidecar->command, "serve");
	}
	strv_add(&sidecar->command, dest);
	add_mount(&sidecar->mounts, version, DOCS_INDEX, dest, origin);
	return 0;
}

static int show_docs(struct policy *policy, const char *state, const char *name, struct origin origin,
		     struct error *err)
{
	AUTO_FREE char *docs = docs_path(state, name);
	if (docs_check_format(docs, err) < 0)
		return -1;
	if (!docs_are_fetched(docs))
		return fail(err,
			    "docs %s were never fetched; if --list=docs has them, run: agentwrap --update-docs %s",
			    name, name);
	AUTO_FREE char *version = docs_hold_current(docs, err);
	if (!version)
		return -1;
	AUTO_FREE char *dest = path_join("/docs", name);
	add_mount(&policy->mounts, version, DOCS_PAGES, dest, origin);
	return policy->no_sidecars ? 0 : add_search(policy, version, dest, origin, err);
}

static int check_name_is_free(const struct policy *policy, struct error *err)
{
	vec_each(sidecar, &policy->sections.sidecars)
		if (!policy->no_sidecars && streq(sidecar->name, SIDECAR))
			return fail(err, "%s: the sidecar " SIDECAR " is the one that searches docs; rename yours",
				    sidecar->origin.label);
	return 0;
}

int docs_resolve(struct policy *policy, const char *state, struct error *err)
{
	AUTO(strv) shown = { 0 };
	vec_each(rule, &policy->docs) {
		AUTO(strv) names = { 0 };
		if (streq(rule->name, "*"))
			docs_list_fetched(state, &names);
		else
			strv_add(&names, rule->name);
		vec_each(name, &names) {
			if (strv_has(&shown, *name))
				continue;
			if ((!shown.len && check_name_is_free(policy, err) < 0) ||
			    show_docs(policy, state, *name, rule->origin, err) < 0)
				return -1;
			strv_add(&shown, *name);
		}
	}
	return 0;
}
