#include "docs/update.h"

#include "base/sys/file.h"
#include "base/text.h"
#include "base/utf8.h"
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
	struct job job = { .argv = ARGV(program, INDEX_OPTION, fetch->draft->path),
			   .size_limit = (size_t)DOCS_TOTAL_LIMIT * INDEX_GROWTH,
			   .seconds = INDEX_SECONDS };
	AUTO(worker) worker = { 0 };
	AUTO(capture) capture = { 0 };
	fetch_phase(fetch, "indexing", "pages");
	if (worker_start(&worker, &job, err) < 0)
		return -1;
	for (struct stat status; worker_is_busy(&worker) && fstat(worker.out, &status) == 0;)
		while (fetch->report->done < (size_t)status.st_size)
			progress_step(fetch->report);

	int code = worker_finish(&worker, &capture, err);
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
	AUTO_FREE char *described = source_describe(fetch->source);
	AUTO_FREE char *source = utf8_repair(described);
	return json_pack("{ss ss? sI si sI sI sI}", "source", source, "revision", fetch->revision, "fetched",
			 (json_int_t)time(NULL), "pages", pages, "files", (json_int_t)fetch->files, "bytes",
			 (json_int_t)fetch->bytes, "left_out", (json_int_t)fetch->left_out);
}

json_t *docs_update(const struct docs_source *source, const struct user *user, struct report *report,
		    struct error *err)
{
	AUTO_FREE char *home = docs_home(user->real_state, source->name);
	AUTO_FREE char *program = libexec_find(SETUP_PROGRAM, err);
	AUTO(draft) draft = DRAFT_INIT;
	AUTO(fetch) fetch = { source, &draft, report, user->home, user->real_state, .pages = CURSOR(-1) };
	if (!program || draft_begin(&draft, home, err) < 0 || fetch_source(&fetch, err) < 0)
		return NULL;
	if (fetch.left_out)
		report_warning(report, "docs %s: left out %s%s", source->name, fetch.first_left_out,
			       fetch.left_out > 1 ? " and more; --verbose names them all" : "");

	int pages = index_pages(&fetch, program, err);
	json_auto_t *record = pages < 0 ? NULL : make_record(&fetch, pages);
	return pages < 0 || draft_publish(&draft, record, err) < 0 ? NULL : json_incref(record);
}
