/* --update-docs: fetches and indexes the named docs, or all. One that fails does not stop the others. */
#include "base/text.h"
#include "cmd/actions.h"
#include "cmd/ui/json.h"
#include "config/docs_store.h"
#include "docs/sources.h"
#include "docs/update.h"

static int fail_unknown(const struct catalog *catalog, const char *name, struct error *err)
{
	struct suggestion suggestion = { name };
	if (!is_section_name(name))
		return fail_usage(err, "'%s' is not a name of docs; give one from --list=docs, or none for all",
				  name);
	vec_each(source, &catalog->sources)
		suggestion_offer(&suggestion, (*source)->name);
	if (suggestion.best)
		return fail(err, "there is no section [docs %s]; did you mean %s?", name, suggestion.best);
	return fail(err, "there is no section [docs %s]; add one with git, dir or url to the config or a profile",
		    name);
}

static int choose(const struct catalog *catalog, const struct strv *typed, struct strv *names, struct error *err)
{
	vec_each(name, typed) {
		if (!catalog_find(catalog, *name))
			return fail_unknown(catalog, *name, err);
		if (!strv_has(names, *name))
			strv_add(names, *name);
	}
	if (!typed->len)
		vec_each(source, &catalog->sources)
			strv_add(names, (*source)->name);
	return 0;
}

static void show_outcome(const struct context *context, const char *name, const char *from, const json_t *record)
{
	size_t pages = (size_t)json_integer_value(json_object_get(record, "pages"));
	if (record)
		view_say(&context->view, TINT_PLAIN, "Updated %s: %zu page%s.", name, pages, plural(pages));
	else
		view_say(&context->view, TINT_PLAIN, "Would update %s from %s.", name, from);
	view_end_line(&context->view);
	fflush(context->view.out);
}

static bool update_one(const struct context *context, const struct docs_source *source, json_t *list)
{
	const struct policy *policy = context->policy;
	AUTO_FREE char *from = source_describe(source);
	AUTO_FREE char *home = docs_home(context->user->state, source->name);
	AUTO(error) problem = { 0 };
	json_auto_t *record = NULL;
	if (docs_check_format(home, &problem) == 0 && !policy->dry_run) {
		report_note(context->report, "fetching %s from %s", source->name, from);
		record = docs_update(source, context->user, context->report, &problem);
	}

	if (problem.text) {
		error_prefix(&problem, "docs %s", source->name);
		report_error(context->report, &problem);
	} else if (!policy->json && (policy->dry_run || policy->verbosity > VERBOSITY_QUIET)) {
		show_outcome(context, source->name, from, record);
	}
	json_t *entry = json_pack("{ss so sb so}", "name", source->name, "source", json_text(from), "updated",
				  record != NULL, "error", json_text(problem.text));
	json_object_update(entry, record);
	json_array_append_new(list, entry);
	return !problem.text;
}

int cmd_update_docs(struct context *context, struct error *err)
{
	const struct policy *policy = context->policy;
	AUTO(catalog) catalog = { 0 };
	AUTO(strv) names = { 0 };
	catalog_read(&catalog, policy, context->user->state, context->report);
	if (choose(&catalog, &policy->projects, &names, err) < 0 ||
	    state_open(&context->state, context->user, !policy->dry_run, err) < 0)
		return -1;
	if (!names.len)
		report_note(context->report,
			    "there are no docs; add a section [docs NAME] with git, dir or url to %s/config",
			    context->user->state);

	json_auto_t *list = json_array();
	size_t done = 0;
	vec_each(name, &names)
		done += update_one(context, catalog_find(&catalog, *name), list);
	if (policy->json)
		json_print(&context->view, json_pack("{sO}", "docs", list));
	return done == names.len ? 0 : done ? EXIT_NOT_ALL_DONE : EXIT_OWN_FAILURE;
}
