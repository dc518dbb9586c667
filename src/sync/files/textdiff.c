#include "sync/files/textdiff.h"

#include <git2.h>
#include <string.h>

#include "plan/host/shared_library.h"

enum { CONTEXT_LINES = 3 };

/* libgit2 counts how often it was initialised, and does the work only once. */
static void *load(struct error *err)
{
	void *library = shared_library_load(LIBGIT2, "libgit2", err);
	if (!library || LOOK_UP(library, git_libgit2_init)() > 0)
		return library;
	error_set(err, "cannot initialise %s, which compares lines", LIBGIT2);
	return NULL;
}

static char *heading_of(const git_diff_hunk *hunk)
{
	const char *end = strstr(hunk->header, " @@ ");
	const char *heading = end ? end + strlen(" @@ ") : NULL;
	return heading ? xstrndup(heading, strcspn(heading, "\n")) : NULL;
}

static int on_hunk(const git_diff_delta *delta, const git_diff_hunk *hunk, void *context)
{
	struct hunks *hunks = context;
	vec_push(hunks, (struct hunk){ hunk->old_start, hunk->old_lines, hunk->new_start, hunk->new_lines,
				       .heading = heading_of(hunk) });
	return 0;
}

static int on_line(const git_diff_delta *delta, const git_diff_hunk *hunk, const git_diff_line *line, void *context)
{
	struct hunks *hunks = context;
	struct buf *body = &vec_last(hunks)->body;
	hunks->added += line->origin == '+';
	hunks->removed += line->origin == '-';
	/* A line of any other origin is the note about a missing last newline, which is ready to print. */
	if (strchr(" +-", line->origin))
		buf_add(body, &line->origin, 1);
	buf_add(body, line->content, line->content_len);
	return 0;
}

static bool has_too_many_lines(const struct buf *text)
{
	size_t count = 0;
	for (size_t i = 0; text->len > LINE_COUNT_LIMIT && i < text->len; i++)
		count += text->data[i] == '\n';
	return count > LINE_COUNT_LIMIT;
}

/* Where the line that starts at an offset ends. */
static size_t line_end(const struct buf *text, size_t at)
{
	const char *newline = at < text->len ? memchr(text->data + at, '\n', text->len - at) : NULL;
	return newline ? (size_t)(newline - text->data) + 1 : text->len;
}

/* Where the line that holds an offset starts. */
static size_t line_start(const struct buf *text, size_t at)
{
	while (at && text->data[at - 1] != '\n')
		at--;
	return at;
}

/* Adds the lines between two offsets, each behind a mark, and returns how many there were. */
static int add_marked(struct buf *body, char mark, const struct buf *text, size_t from, size_t to)
{
	int count = 0;
	for (size_t end; from < to; from = end, count++) {
		end = line_end(text, from);
		buf_add(body, &mark, 1);
		buf_add(body, text->data + from, end - from);
		if (text->data[end - 1] != '\n')
			buf_puts(body, "\n\\ No newline at end of file\n");
	}
	return count;
}

/* How many bytes of whole lines the two texts share at their starts, and, beyond those, at their ends. */
static void find_shared(const struct buf *old, const struct buf *new, size_t *head, size_t *tail)
{
	size_t shorter = old->len < new->len ? old->len : new->len;
	size_t same = 0;
	while (same < shorter && old->data[same] == new->data[same])
		same++;
	*head = same == old->len && same == new->len ? same : line_start(old, same);

	for (same = 0; *head + same < shorter && old->data[old->len - same - 1] == new->data[new->len - same - 1];)
		same++;
	size_t old_at = old->len - same;
	size_t new_at = new->len - same;
	bool whole = line_start(old, old_at) == old_at && line_start(new, new_at) == new_at;
	*tail = whole ? same : old->len - line_end(old, old_at);
}

/* One hunk from the first difference to the last. It takes linear time, and is exact for a new or deleted file. */
static void diff_coarsely(const struct buf *old, const struct buf *new, struct hunks *hunks)
{
	size_t head;
	size_t tail;
	find_shared(old, new, &head, &tail);
	if (head == old->len && head == new->len)
		return;
	size_t first = head;
	size_t last = old->len - tail;
	for (int i = 0; i < CONTEXT_LINES; i++) {
		first = first ? line_start(old, first - 1) : 0;
		last = line_end(old, last);
	}

	struct hunk hunk = { 0 };
	int context = add_marked(&hunk.body, ' ', old, first, head);
	int removed = add_marked(&hunk.body, '-', old, head, old->len - tail);
	int added = add_marked(&hunk.body, '+', new, head, new->len - tail);
	context += add_marked(&hunk.body, ' ', old, old->len - tail, last);
	int before = 0;
	for (size_t at = 0; at < first; at = line_end(old, at))
		before++;
	hunk.old_lines = context + removed;
	hunk.new_lines = context + added;
	hunk.old_start = before + (hunk.old_lines > 0);
	hunk.new_start = before + (hunk.new_lines > 0);
	hunks->removed += (size_t)removed;
	hunks->added += (size_t)added;
	vec_push(hunks, hunk);
}

int textdiff_compare(const struct buf *old, const struct buf *new, struct hunks *hunks, struct error *err)
{
	if (!old->len || !new->len || has_too_many_lines(old) || has_too_many_lines(new)) {
		diff_coarsely(old, new, hunks);
		return 0;
	}
	void *library = load(err);
	if (!library)
		return -1;
	git_diff_options options = { .version = GIT_DIFF_OPTIONS_VERSION,
				     .flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC,
				     .context_lines = CONTEXT_LINES };
	if (LOOK_UP(library, git_diff_buffers)(buf_text(old), old->len, NULL, buf_text(new), new->len, NULL,
					       &options, NULL, NULL, on_hunk, on_line, hunks) != 0)
		return fail(err, "libgit2 cannot compare the lines; list the changes without --patch or --stat");
	return 0;
}

void hunks_free(struct hunks *hunks)
{
	vec_each(hunk, hunks) {
		buf_free(&hunk->body);
		free(hunk->heading);
	}
	free(hunks->items);
	*hunks = (struct hunks){ 0 };
}

static const char *next_line(const char *line)
{
	const char *end = strchrnul(line, '\n');
	return *end ? end + 1 : end;
}

/* Halfway through the first run of unchanged lines that has changes on both sides; or NULL. */
static const char *find_cut(const char *line)
{
	while (*line == ' ')
		line = next_line(line);
	while (*line && *line != ' ')
		line = next_line(line);
	const char *cut = line;
	for (size_t count = 0; *line == ' '; line = next_line(line))
		if (count++ % 2 == 0)
			cut = next_line(cut);
	return *line == '+' || *line == '-' ? cut : NULL;
}

bool textdiff_can_split(const struct hunk *hunk)
{
	return find_cut(buf_text(&hunk->body)) != NULL;
}

bool textdiff_split(struct hunks *hunks, size_t index)
{
	struct hunk *first = &hunks->items[index];
	const char *cut = find_cut(buf_text(&first->body));
	if (!cut)
		return false;

	struct hunk second = { 0 };
	buf_puts(&second.body, cut);
	for (const char *line = cut; *line; line = next_line(line)) {
		second.old_lines += *line == ' ' || *line == '-';
		second.new_lines += *line == ' ' || *line == '+';
	}
	buf_truncate(&first->body, first->body.len - second.body.len);
	first->old_lines -= second.old_lines;
	first->new_lines -= second.new_lines;
	/* An empty range is named by the line before it. */
	second.old_start = first->old_start + first->old_lines - !second.old_lines;
	second.new_start = first->new_start + first->new_lines - !second.new_lines;

	vec_push(hunks, second);
	memmove(&hunks->items[index + 2], &hunks->items[index + 1], (hunks->len - index - 2) * sizeof(second));
	hunks->items[index + 1] = second;
	return true;
}

NAMED_VEC(numbers, int);

static void list_removed(const struct hunks *hunks, struct numbers *numbers)
{
	vec_each(hunk, hunks) {
		int number = hunk->old_start;
		for (const char *line = buf_text(&hunk->body); *line; line = next_line(line)) {
			if (*line == '-')
				vec_push(numbers, number);
			number += *line == '-' || *line == ' ';
		}
	}
}

bool textdiff_keeps_removed(const struct hunks *first, const struct hunks *second)
{
	struct numbers ours = { 0 };
	struct numbers theirs = { 0 };
	list_removed(first, &ours);
	list_removed(second, &theirs);
	bool keeps = false;
	for (size_t i = 0, j = 0; i < theirs.len && !keeps; i++) {
		int start = theirs.items[i];
		while (i + 1 < theirs.len && theirs.items[i + 1] == theirs.items[i] + 1)
			i++;
		while (j < ours.len && ours.items[j] < start)
			j++;
		keeps = j == ours.len || ours.items[j] > theirs.items[i];
	}
	free(ours.items);
	free(theirs.items);
	return keeps;
}

static void add_new_side(const struct hunk *hunk, struct buf *out)
{
	for (const char *line = buf_text(&hunk->body); *line; line = next_line(line)) {
		const char *end = next_line(line);
		if (*line == ' ' || *line == '+')
			buf_add(out, line + 1, (size_t)(end - line) - 1 - (*end == '\\'));
	}
}

void textdiff_apply(const struct buf *old, const struct hunks *hunks, const bool *chosen, struct buf *out)
{
	const char *at = buf_text(old);
	int line = 1;
	vec_each(hunk, hunks) {
		if (!chosen[hunk - hunks->items])
			continue;
		const char *from = at;
		for (; line < hunk->old_start + (hunk->old_lines == 0); line++)
			at = next_line(at);
		buf_add(out, from, (size_t)(at - from));
		add_new_side(hunk, out);
		for (int i = 0; i < hunk->old_lines; i++, line++)
			at = next_line(at);
	}
	buf_puts(out, at);
}

static git_merge_file_input input_of(const struct buf *text)
{
	return (git_merge_file_input){ .version = GIT_MERGE_FILE_INPUT_VERSION,
				       .ptr = buf_text(text),
				       .size = text->len };
}

int textdiff_merge_with(enum at_conflict choice, const struct buf *base, const struct buf *host,
			const struct buf *ours, struct buf *out, struct error *err)
{
	if (has_too_many_lines(base) || has_too_many_lines(host) || has_too_many_lines(ours))
		return 0;
	void *library = load(err);
	if (!library)
		return -1;
	git_merge_file_input inputs[] = { input_of(base), input_of(host), input_of(ours) };
	git_merge_file_options options = { .version = GIT_MERGE_FILE_OPTIONS_VERSION,
					   .our_label = "host",
					   .their_label = "sandbox",
					   .favor = choice == CONFLICT_TAKES_SANDBOX
							    ? GIT_MERGE_FILE_FAVOR_THEIRS
							    : GIT_MERGE_FILE_FAVOR_NORMAL };
	git_merge_file_result result = { 0 };
	if (LOOK_UP(library, git_merge_file)(&result, &inputs[0], &inputs[1], &inputs[2], &options) != 0)
		return 0;
	bool merged = result.automergeable || choice == CONFLICT_IS_MARKED;
	if (merged)
		buf_add(out, result.ptr, result.len);
	LOOK_UP(library, git_merge_file_result_free)(&result);
	return merged;
}

int textdiff_merge(const struct buf *base, const struct buf *host, const struct buf *ours, struct buf *out,
		   struct error *err)
{
	return textdiff_merge_with(CONFLICT_FAILS, base, host, ours, out, err);
}

static size_t count_markers(const struct buf *text, const char *sign)
{
	enum { MARKER_LENGTH = 7 };
	size_t count = 0;
	for (const char *line = buf_text(text); *line; line = next_line(line))
		count += strspn(line, sign) == MARKER_LENGTH && strchr(" \r\n", line[MARKER_LENGTH]);
	return count;
}

bool textdiff_has_markers(const struct buf *merged, const struct buf *host, const struct buf *ours)
{
	static const char *const signs[] = { "<", "|", ">" };
	for (size_t i = 0; i < ARRAY_LEN(signs); i++) {
		size_t count = count_markers(merged, signs[i]);
		if (count > count_markers(host, signs[i]) && count > count_markers(ours, signs[i]))
			return true;
	}
	/* This one also underlines headings, and a merge can have those of both sides. */
	return count_markers(merged, "=") > count_markers(host, "=") + count_markers(ours, "=");
}
