#include "cmd/ui/unlisted_lines.h"

#include "base/escape.h"
#include "base/text.h"
#include "cmd/ui/version_patch.h"

enum {
	LINE_LIMIT = 20,        /* for each kind of source */
	FETCHED_LINE_LIMIT = 5, /* for remote-tracking branches */
	LISTED_LINE_LIMIT = 8,  /* for files that the review names anyway */
	DEEPEST_FOLD = 8,
	WHOLE_PATH = -1,
	PATCH_LIMIT = 1000, /* how many versions a patch spells out, for each kind of source */
};

/* Versions that are sorted by path. */
struct span {
	const struct file_version **items;
	size_t len;
	size_t capacity;
};

static void span_free(struct span *span)
{
	free(span->items);
}

/* How much of a path stands for it if directories are opened only to that depth. It ends in a slash, if cut. */
static size_t prefix_len(const char *path, int depth)
{
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
		if (--depth == 0)
			return (size_t)(slash + 1 - path);
	return strlen(path);
}

static bool share_line(const struct file_version *a, const struct file_version *b, int depth)
{
	size_t len = a->path ? prefix_len(a->path, depth) : 0;
	return len && b->path && len == prefix_len(b->path, depth) && memcmp(a->path, b->path, len) == 0;
}

static size_t count_lines(struct span span, int depth)
{
	size_t count = 0;
	for (size_t i = 0; i < span.len; i++)
		count += !i || !share_line(span.items[i - 1], span.items[i], depth);
	return count;
}

static void print_places(const struct view *view, struct span span)
{
	AUTO(strv) places = { 0 };
	vec_each(version, &span)
		strv_take(&places, source_describe((*version)->source, (*version)->commit.hex));
	view_printf(view, STYLE_FAINT, "only in %s", places.len ? places.items[0] : "");
	strv_sort_unique(&places);
	if (places.len > 1)
		view_printf(view, STYLE_FAINT, " and %zu more", places.len - 1);
	view_puts(view, STYLE_FAINT, ")");
	view_end_line(view);
}

static void print_file(const struct view *view, struct span span)
{
	const struct file_version *version = span.items[0];
	AUTO_FREE char *name = version->path ? escape_path(version->path) : xasprintf("%.7s", version->new.id.hex);
	view_printf(view, STYLE_CYAN, "C %s", name);
	view_puts(view, STYLE_FAINT, " (");
	if (!version->path)
		view_puts(view, STYLE_FAINT, "contents without a name, ");
	else if (span.len == 1 && !version->new.mode)
		view_puts(view, STYLE_FAINT, "deleted, ");
	else if (version->new.mode == MODE_SUBMODULE)
		view_printf(view, STYLE_FAINT, "submodule at %.7s, ", version->new.id.hex);
	else if (span.len == 1 && streq(version->old.id.hex, version->new.id.hex))
		view_printf(view, STYLE_FAINT, "mode %o -> %o, ", version->old.mode, version->new.mode);
	else if (version->is_of_listed_file)
		view_puts(view, STYLE_FAINT, "other changes, ");
	print_places(view, span);
}

static void print_line(const struct view *view, struct span span, int depth)
{
	size_t files = count_lines(span, WHOLE_PATH);
	if (files == 1) {
		print_file(view, span);
		return;
	}
	AUTO_FREE char *dir = xstrndup(span.items[0]->path, prefix_len(span.items[0]->path, depth));
	AUTO_FREE char *safe = escape_path(dir);
	view_printf(view, STYLE_CYAN, "C %s", safe);
	view_printf(view, STYLE_FAINT, " (%zu files, ", files);
	print_places(view, span);
}

/* Opens directories as deep as the limit allows. If their tops are too many, the last line counts the rest. */
static void print_folded(const struct view *view, struct span span, size_t limit)
{
	int depth = count_lines(span, WHOLE_PATH) <= limit ? WHOLE_PATH : DEEPEST_FOLD;
	while (depth > 1 && count_lines(span, depth) > limit)
		depth--;
	size_t room = count_lines(span, depth) > limit ? limit - 1 : limit;
	for (; span.len && room; room--) {
		size_t len = 1;
		while (len < span.len && share_line(span.items[0], span.items[len], depth))
			len++;
		print_line(view, (struct span){ span.items, len }, depth);
		span = (struct span){ span.items + len, span.len - len };
	}
	if (!span.len)
		return;
	view_puts(view, STYLE_CYAN, "C ...");
	view_printf(view, STYLE_FAINT, " (%zu more files, ", count_lines(span, WHOLE_PATH));
	print_places(view, span);
}

static void print_of_listed_files(const struct view *view, struct span span)
{
	size_t files = count_lines(span, WHOLE_PATH);
	if (files <= LISTED_LINE_LIMIT) {
		print_folded(view, span, LISTED_LINE_LIMIT);
		return;
	}
	view_puts(view, STYLE_CYAN, "C ...");
	view_printf(view, STYLE_FAINT, " (other changes to %zu of the listed files, ", files);
	print_places(view, span);
}

static void print_problem(const struct view *view, const char *problem)
{
	view_printf(view, STYLE_RED, "C ... (git may hold more than this review shows: %s)", problem);
	view_end_line(view);
}

void list_unlisted(const struct view *view, const struct unlisted *unlisted)
{
	if (unlisted->problem)
		print_problem(view, unlisted->problem);
	for (size_t i = 0; i < unlisted->versions.len;) {
		AUTO(span) of_listed = { 0 };
		AUTO(span) others = { 0 };
		const struct file_version *versions = unlisted->versions.items;
		enum source_kind kind = versions[i].source.kind;
		for (; i < unlisted->versions.len && versions[i].source.kind == kind; i++) {
			struct span *span = versions[i].is_of_listed_file ? &of_listed : &others;
			vec_push(span, &versions[i]);
		}
		print_folded(view, others, kind == SOURCE_REMOTE ? FETCHED_LINE_LIMIT : LINE_LIMIT);
		print_of_listed_files(view, of_listed);
	}
}

/* They are sorted by kind of source. */
static bool is_spelled_out(const struct file_versions *versions, size_t i)
{
	return i < PATCH_LIMIT || versions->items[i - PATCH_LIMIT].source.kind != versions->items[i].source.kind;
}

static int comment_versions(const struct view *view, const struct repository *repository,
			    const struct file_versions *versions, struct error *err)
{
	AUTO(blob_reader) reader = { &repository->git };
	for (size_t i = 0; i < versions->len; i++)
		if (is_spelled_out(versions, i))
			file_version_request(&versions->items[i], &reader);
	for (size_t i = 0; i < versions->len && !ferror(view->out); i++) {
		AUTO(file_patch) patch = { 0 };
		const struct file_version *version = &versions->items[i];
		if (!is_spelled_out(versions, i) && is_spelled_out(versions, i - 1)) {
			patch_begin_comment(view);
			view_puts(view, STYLE_YELLOW,
				  "The next are too many to spell out; --commits shows every commit.");
			view_end_line(view);
		}
		patch_begin_comment(view);
		print_file(view, (struct span){ &version, 1 });
		if (!is_spelled_out(versions, i))
			continue;
		if (version_patch_read(repository, version, &reader, &patch, err) < 0)
			return -1;
		patch_print_file(&(struct patch_out){ view, PATCH_COMMENTED }, &patch);
	}
	return 0;
}

void comment_unlisted(const struct view *view, const struct repository *repository, const struct unlisted *unlisted)
{
	AUTO(error) unreadable = { 0 };
	if (!unlisted->problem && comment_versions(view, repository, &unlisted->versions, &unreadable) == 0)
		return;
	patch_begin_comment(view);
	print_problem(view, unlisted->problem ? unlisted->problem : unreadable.text);
}

json_t *unlisted_as_json(const struct unlisted *unlisted)
{
	json_t *list = json_array();
	vec_each(version, &unlisted->versions) {
		json_t *object = version_as_json(version);
		json_set_source(object, version->source);
		json_object_set_new(object, "commit", json_text(*version->commit.hex ? version->commit.hex : NULL));
		json_array_append_new(list, object);
	}
	return list;
}
