/* --update-docs: fetches and indexes the named docs, or all. One that fails does not stop the others. */
#include "base/text.h"
#include "base/utf8.h"
#include "cmd/actions.h"
#include "cmd/ui/json.h"
#include "config/docs_store.h"
#include "config/libexec.h"
#include "docs/fetch/fetch.h"
#include "docs/index/index.h"
#include "docs/sources.h"
#include "docs/subprocess.h"

/* The program writes a byte for each page that it has indexed. Returns their number. */
static int index_pages(struct fetch *fetch, const char *program, struct error *err)
{
	enum { INDEX_SECONDS = 60 * 60, INDEX_GROWTH = 3 };
	struct subprocess_options options = { .argv = ARGV(program, INDEX_OPTION, fetch->staging->path),
					      .size_limit = (size_t)DOCS_TOTAL_LIMIT * INDEX_GROWTH,
					      .seconds = INDEX_SECONDS };
	AUTO(subprocess) subprocess = { 0 };
	AUTO(capture) capture = { 0 };
	fetch_begin_phase(fetch, "indexing", "pages");
	if (subprocess_start(&subprocess, &options, err) < 0)
		return -1;
	for (struct stat status; subprocess_is_busy(&subprocess) && fstat(subprocess.out, &status) == 0;)
		while (fetch->report->done < (size_t)status.st_size)
			progress_step(fetch->report);

	int code = subprocess_finish(&subprocess, &capture, err);
	if (code > 0 && capture.errors.len)
		error_set(err, "%s", capture_complaint(&capture));
	else if (code > 0)
		error_set(err, "%s ended with status %d; please report this", program, code);
	if (code != 0)
		return fail_context(err, "cannot index them");
	if (!capture.out.len)
		return fail(err,
			    "there is no page of Markdown, reST, text, man or HTML; check the source and subdir");
	return (int)capture.out.len;
}

static json_t *make_record(const struct fetch *fetch, int pages)
{
	AUTO_FREE char *described = docs_source_describe(fetch->source);
	AUTO_FREE char *source = utf8_repair(described);
	return json_pack("{ss ss? sI si sI sI sI}", "source", source, "revision", fetch->revision, "fetched",
			 (json_int_t)time(NULL), "pages", pages, "files", (json_int_t)fetch->files, "bytes",
			 (json_int_t)fetch->bytes, "left_out", (json_int_t)fetch->left_out);
}

/*
 * Returns the record of the new version, for the caller to release. After a failure the old one is still current.
 */
static json_t *fetch_and_index(const struct docs_source *source, const struct user *user, struct report *report,
			       struct error *err)
{
	AUTO_FREE char *docs = docs_path(user->real_state, source->name);
	AUTO_FREE char *program = libexec_find(SETUP_PROGRAM, err);
	AUTO(staging) staging = STAGING_INIT;
	AUTO(fetch) fetch = { source, &staging, report, user->home, user->real_state, .pages = CURSOR(-1) };
	if (!program || staging_begin(&staging, docs, err) < 0 || fetch_source(&fetch, err) < 0)
		return NULL;
	if (fetch.left_out)
		report_warning(report, "docs %s: left out %s%s", source->name, fetch.first_left_out,
			       fetch.left_out > 1 ? " and more; --verbose names them all" : "");

	int pages = index_pages(&fetch, program, err);
	json_auto_t *record = pages < 0 ? NULL : make_record(&fetch, pages);
	return pages < 0 || staging_publish(&staging, record, err) < 0 ? NULL : json_incref(record);
}

static int fail_unknown(const struct docs_sources *all, const char *name, struct error *err)
{
	struct suggestion suggestion = { name };
	if (!is_section_name(name))
		return fail_usage(err, "'%s' is not a name of docs; give one from --list=docs, or none for all",
				  name);
	vec_each(source, &all->sources)
		suggestion_offer(&suggestion, (*source)->name);
	if (suggestion.best)
		return fail(err, "there is no section [docs %s]; did you mean %s?", name, suggestion.best);
	return fail(err, "there is no section [docs %s]; add one with git, dir or url to the config or a profile",
		    name);
}

static int choose(const struct docs_sources *all, const struct strv *typed, struct strv *names, struct error *err)
{
	vec_each(name, typed) {
		if (!docs_sources_find(all, *name))
			return fail_unknown(all, *name, err);
		if (!strv_has(names, *name))
			strv_add(names, *name);
	}
	if (!typed->len)
		vec_each(source, &all->sources)
			strv_add(names, (*source)->name);
	return 0;
}

static void show_outcome(const struct context *context, const char *name, const char *from, const json_t *record)
{
	size_t pages = (size_t)json_integer_value(json_object_get(record, "pages"));
	if (record)
		view_printf(&context->view, STYLE_PLAIN, "Updated %s: %zu page%s.", name, pages, plural(pages));
	else
		view_printf(&context->view, STYLE_PLAIN, "Would update %s from %s.", name, from);
	view_end_line(&context->view);
	fflush(context->view.out);
}

static bool update_one(const struct context *context, const struct docs_source *source, json_t *list)
{
	const struct policy *policy = context->policy;
	AUTO_FREE char *from = docs_source_describe(source);
	AUTO_FREE char *docs = docs_path(context->user->state, source->name);
	AUTO(error) problem = { 0 };
	json_auto_t *record = NULL;
	if (docs_check_format(docs, &problem) == 0 && !policy->dry_run) {
		report_note(context->report, "fetching %s from %s", source->name, from);
		record = fetch_and_index(source, context->user, context->report, &problem);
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
	AUTO(docs_sources) all = { 0 };
	AUTO(strv) names = { 0 };
	docs_sources_read(&all, policy, context->user->state, context->report);
	if (choose(&all, &policy->projects, &names, err) < 0 ||
	    state_open(&context->state, context->user, !policy->dry_run, err) < 0)
		return -1;
	if (!names.len)
		report_note(context->report,
			    "there are no docs; add a section [docs NAME] with git, dir or url to %s/config",
			    context->user->state);

	json_auto_t *list = json_array();
	size_t done = 0;
	vec_each(name, &names)
		done += update_one(context, docs_sources_find(&all, *name), list);
	if (policy->json)
		json_print(&context->view, json_pack("{sO}", "docs", list));
	return done == names.len ? 0 : done ? EXIT_NOT_ALL_DONE : EXIT_OWN_FAILURE;
}
