/* --list=docs: those that a section names, and those that were fetched. */
#include "base/text.h"
#include "cmd/actions.h"
#include "cmd/ui/json.h"
#include "cmd/ui/view.h"
#include "config/docs_store.h"
#include "docs/sources.h"
#include "docs/staging.h"

static const char *text_of(const json_t *entry, const char *key)
{
	const char *text = json_string_value(json_object_get(entry, key));
	return text ? text : "";
}

static json_t *describe(const char *state, const char *name, const struct docs_source *source)
{
	AUTO_FREE char *docs = docs_path(state, name);
	AUTO_FREE char *described = source ? docs_source_describe(source) : NULL;
	AUTO(error) problem = { 0 };
	json_auto_t *wanted = json_text(described);
	json_auto_t *record = docs_check_format(docs, &problem) == 0 ? docs_read_record(docs) : NULL;

	const char *word = "fetched";
	if (!record)
		word = problem.text || docs_are_fetched(docs) ? "unreadable" : "missing";
	else if (!source)
		word = "orphaned";
	else if (!json_equal(wanted, json_object_get(record, "source")))
		word = "changed";

	json_t *entry = json_pack("{ss ss sO sn sn sn so}", "name", name, "state", word, "source", wanted,
				  "revision", "fetched", "pages", "error", json_text(problem.text));
	json_object_update(entry, record);
	if (source)
		json_object_set(entry, "source", wanted);
	return entry;
}

static void show(const struct view *view, const json_t *entry)
{
	const json_t *fetched = json_object_get(entry, "fetched");
	size_t count = (size_t)json_integer_value(json_object_get(entry, "pages"));
	AUTO_FREE char *age = json_is_integer(fetched) ? describe_age(json_integer_value(fetched)) : xstrdup("-");
	AUTO_FREE char *pages = count ? xasprintf("%zu page%s", count, plural(count)) : xstrdup("-");
	const char *state = text_of(entry, "state");
	const char *error = text_of(entry, "error");
	view_printf(view, STYLE_BOLD, "%-12s", text_of(entry, "name"));
	view_printf(view, streq(state, "fetched") ? STYLE_PLAIN : STYLE_YELLOW, " %-10s", state);
	view_printf(view, STYLE_PLAIN, " %-14s %11s  %s", age, pages, *error ? error : text_of(entry, "source"));
	view_end_line(view);
}

int cmd_list_docs(struct context *context, struct error *err)
{
	const char *state = context->user->state;
	AUTO(docs_sources) all = { 0 };
	AUTO(strv) names = { 0 };
	docs_sources_read(&all, context->policy, state, context->report);
	docs_list_fetched(state, &names);
	vec_each(source, &all.sources)
		if (!strv_has(&names, (*source)->name))
			strv_add(&names, (*source)->name);
	strv_sort(&names);

	json_auto_t *list = json_array();
	vec_each(name, &names) {
		json_t *entry = describe(state, *name, docs_sources_find(&all, *name));
		if (!context->policy->json)
			show(&context->view, entry);
		json_array_append_new(list, entry);
	}
	if (context->policy->json)
		json_print(&context->view, json_pack("{sO}", "docs", list));
	return 0;
}
