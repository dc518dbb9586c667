#include "cmd/ui/commit_log.h"

#include "base/escape.h"
#include "base/text.h"
#include "cmd/ui/stat.h"
#include "cmd/ui/version_patch.h"
#include "sync/git/unlisted.h"

struct log_entry {
	const struct incoming_commit *commit;
	VEC(const struct file_version *) versions; /* those that the user's patterns leave in */
	const char *author;
	const char *date;
	const char *message;
};

struct log {
	struct incoming incoming;
	VEC(struct log_entry) entries;
	struct strv texts;
	struct blob_reader reader; /* has the blobs of the entries, in their order */
};

static void log_free(struct log *log)
{
	incoming_free(&log->incoming);
	vec_each(entry, &log->entries)
		free(entry->versions.items);
	free(log->entries.items);
	strv_free(&log->texts);
	blob_reader_free(&log->reader);
}

static int newest_first(const void *a, const void *b)
{
	const struct incoming_commit *first = ((const struct log_entry *)a)->commit;
	const struct incoming_commit *second = ((const struct log_entry *)b)->commit;
	if (first->source.kind != second->source.kind)
		return first->source.kind < second->source.kind ? -1 : 1;
	return first->position < second->position ? -1 : 1;
}

static void choose_entries(struct log *log)
{
	const struct incoming *incoming = &log->incoming;
	const struct file_version *versions = incoming->versions.items;
	size_t at = 0;
	vec_each(commit, &incoming->commits) {
		struct log_entry entry = { commit };
		size_t first = at;
		for (; at < incoming->versions.len && streq(versions[at].commit.hex, commit->id); at++)
			if (!unlisted_is_left_out(incoming->project, &versions[at]))
				vec_push(&entry.versions, &versions[at]);
		if (entry.versions.len || (at == first && !incoming->repository->excluded))
			vec_push(&log->entries, entry);
	}
	vec_sort(&log->entries, newest_first);
}

static int log_read(struct log *log, const char *date_option, struct error *err)
{
	AUTO(buf) ids = { 0 };
	const struct repository *repository = log->incoming.repository;
	log->reader.git = &repository->git;
	if (!unlisted_is_wanted(log->incoming.project, repository))
		return 0;
	if (incoming_read_commits(&log->incoming, true, err) < 0)
		return -1;
	choose_entries(log);
	vec_each(entry, &log->entries) {
		buf_printf(&ids, "%s\n", entry->commit->id);
		vec_each(version, &entry->versions)
			file_version_request(*version, &log->reader);
	}
	/* The mailmap is a file of the work tree, which could put another name on a commit. */
	if (ids.len && git_list(&repository->git,
				ARGV("log", "--no-walk=unsorted", "--stdin", "-z", "--no-mailmap", "--no-color",
				     date_option, "--format=%an <%ae>%x00%ad%x00%B"),
				&ids, '\0', &log->texts, err) < 0)
		return -1;
	if (log->texts.len != 3 * log->entries.len)
		return fail(err, "git log gave output of an unknown form; try another version of git");
	for (size_t i = 0; i < log->entries.len; i++) {
		log->entries.items[i].author = log->texts.items[3 * i];
		log->entries.items[i].date = log->texts.items[3 * i + 1];
		log->entries.items[i].message = log->texts.items[3 * i + 2];
	}
	return 0;
}

static void begin_line(const struct patch_out *out)
{
	if (out->form == PATCH_COMMENTED)
		patch_begin_comment(out->view);
}

/* The text must be escaped. */
static void print_line(const struct patch_out *out, const char *label, const char *text)
{
	begin_line(out);
	fprintf(out->view->out, "%s%s\n", label, text);
}

static void print_heading(const struct patch_out *out, const struct incoming_commit *commit, const char *place)
{
	const struct ref_update *update = commit->source.update;
	const char *name = update                                 ? refs_short_name(update->ref)
			   : commit->source.kind == SOURCE_REFLOG ? "only in the reflog"
								  : "on no branch";
	begin_line(out);
	view_printf(out->view, STYLE_YELLOW, "commit %s", commit->id);
	view_printf(out->view, STYLE_CYAN, " (%s%s%s)", name, place ? ", in " : "", place ? place : "");
	view_end_line(out->view);

	AUTO(buf) parents = { 0 };
	vec_each(parent, &commit->parents)
		buf_printf(&parents, " %.7s", *parent);
	if (commit->parents.len > 1)
		print_line(out, "Merge:", parents.data);
}

static void print_message(const struct patch_out *out, const struct log_entry *entry)
{
	AUTO_FREE char *author = escape_text(entry->author);
	AUTO_FREE char *date = escape_text(entry->date);
	AUTO(buf) safe = { 0 };
	AUTO(strv) lines = { 0 };
	escape_lines(entry->message, strlen(entry->message), &safe);
	strv_split(&lines, safe.data, safe.len, '\n');
	print_line(out, "Author: ", author);
	print_line(out, "Date:   ", date);
	print_line(out, "", "");
	vec_each(line, &lines)
		print_line(out, "    ", *line);
	print_line(out, "", "");
}

static int print_patches(const struct patch_out *out, struct log *log, const struct log_entry *entry,
			 struct error *err)
{
	vec_each(version, &entry->versions) {
		AUTO(file_patch) patch = { 0 };
		if (version_patch_read(log->incoming.repository, *version, &log->reader, &patch, err) < 0)
			return -1;
		patch_print_file(out, &patch);
	}
	return 0;
}

static int print_stat(const struct view *view, struct log *log, const struct log_entry *entry, int columns,
		      struct error *err)
{
	AUTO(stat_rows) rows = { 0 };
	AUTO_FREE struct change *names = xcalloc(entry->versions.len, sizeof(*names));
	for (size_t i = 0; i < entry->versions.len; i++) {
		AUTO(file_patch) patch = { 0 };
		const struct file_version *version = entry->versions.items[i];
		if (version_patch_read(log->incoming.repository, version, &log->reader, &patch, err) < 0)
			return -1;
		names[i] = (struct change){ .path = version->path, .moved_from = version->moved_from };
		stat_add(&rows, &names[i], "", &patch, NULL);
	}
	stat_print(view, &rows, columns);
	return 0;
}

int commit_log_print(const struct view *view, const struct project *project, const struct repository *repository,
		     struct log_options options, struct error *err)
{
	AUTO(log) log = { .incoming = { project, repository } };
	struct patch_out out = { view, options.form };
	if (log_read(&log, "--date=default", err) < 0)
		return -1;
	vec_each(entry, &log.entries) {
		if (ferror(view->out))
			break;
		print_heading(&out, entry->commit, options.place);
		print_message(&out, entry);
		if (!entry->versions.len)
			continue;
		if ((options.stat ? print_stat(view, &log, entry, options.columns, err)
				  : print_patches(&out, &log, entry, err)) < 0)
			return -1;
		print_line(&out, "", "");
	}
	return 0;
}

static int set_patch(json_t *object, struct log *log, const struct log_entry *entry, struct error *err)
{
	AUTO_FREE char *text = NULL;
	size_t len = 0;
	struct view view = { open_memstream(&text, &len), false };
	if (!view.out)
		return fail_errno(err, "cannot make room for a patch");
	int result = print_patches(&(struct patch_out){ &view, PATCH_READABLE }, log, entry, err);
	fclose(view.out);
	json_object_set_new(object, "patch", json_text(text));
	return result;
}

int commit_log_as_json(json_t *list, const struct project *project, const struct repository *repository,
		       struct error *err)
{
	AUTO(log) log = { .incoming = { project, repository } };
	if (log_read(&log, "--date=iso-strict", err) < 0)
		return -1;
	vec_each(entry, &log.entries) {
		json_t *parents = json_array();
		json_t *files = json_array();
		vec_each(parent, &entry->commit->parents)
			json_array_append_new(parents, json_text(*parent));
		vec_each(version, &entry->versions)
			json_array_append_new(files, version_as_json(*version));
		json_t *object = json_pack("{ss so so so so so}", "id", entry->commit->id, "parents", parents,
					   "author", json_text(entry->author), "date", json_text(entry->date),
					   "message", json_text(entry->message), "files", files);
		json_set_source(object, entry->commit->source);
		json_array_append_new(list, object);
		if (set_patch(object, &log, entry, err) < 0)
			return -1;
	}
	return 0;
}
