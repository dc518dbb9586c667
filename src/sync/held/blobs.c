#include "sync/held/blobs.h"

#include <stdint.h>

#include "base/sys/file.h"
#include "base/text.h"

/* The size in a line "ID blob SIZE", or SIZE_MAX for any other line. */
static size_t size_in(const char *line)
{
	const char *size = text_after(line + strcspn(line, " \n"), " blob ");
	return size ? strtoull(size, NULL, 10) : SIZE_MAX;
}

static void choose_small(const struct git *git, const struct strv *ids, struct buf *chosen)
{
	enum { TOTAL_LIMIT = 64 << 20 };
	AUTO(error) unreadable = { 0 };
	AUTO(buf) input = { 0 };
	AUTO(strv) lines = { 0 };
	strv_pack(ids, '\n', &input);
	if (!ids->len || git_list(git, ARGV("cat-file", "--batch-check"), &input, '\n', &lines, &unreadable) < 0)
		return;
	size_t total = 0;
	vec_each(line, &lines)
		if (size_in(*line) <= SMALL_FILE_LIMIT && (total += size_in(*line)) <= TOTAL_LIMIT)
			buf_printf(chosen, "%.*s\n", (int)strcspn(*line, " "), *line);
}

void blobs_load(struct blobs *blobs, const struct git *git, struct strv *ids)
{
	AUTO(error) unreadable = { 0 };
	AUTO(buf) chosen = { 0 };
	AUTO(buf) output = { 0 };
	strv_sort_unique(ids);
	choose_small(git, ids, &chosen);
	if (!chosen.len || git_run(git, ARGV("cat-file", "--batch"), &chosen, &output, &unreadable) < 0)
		return;
	for (size_t at = 0; at < output.len;) {
		const char *line = output.data + at;
		size_t size = size_in(line);
		at += strcspn(line, "\n") + 1;
		if (at > output.len || size > output.len - at)
			return;
		vec_push(blobs, (struct blob){ xstrndup(line, strcspn(line, " ")) });
		buf_add(&vec_last(blobs)->text, output.data + at, size);
		at += size + 1;
	}
}

mode_t blob_mode(const char *side)
{
	return (mode_t)strtoul(side, NULL, 8);
}

struct held_version blobs_version(const struct blobs *blobs, const char *side)
{
	const char *id = strchr(side, ' ') ? strchr(side, ' ') + 1 : "";
	const struct blob *blob =
		blobs->len ? bsearch(&id, blobs->items, blobs->len, sizeof(*blob), compare_strings) : NULL;
	struct held_version version = { blob_mode(side), .unreadable = blob_mode(side) && !blob };
	if (blob)
		buf_add(&version.text, buf_text(&blob->text), blob->text.len);
	return version;
}

static void blob_free(struct blob *blob)
{
	free(blob->id);
	buf_free(&blob->text);
}

void blobs_free(struct blobs *blobs)
{
	vec_free(blobs, blob_free);
}
