#include "sync/held/stored_versions.h"

#include "base/sys/file.h"

void stored_versions_load(struct stored_versions *versions, const struct git *git, struct strv *ids)
{
	enum { TOTAL_LIMIT = 64 << 20 };
	AUTO(error) unreadable = { 0 };
	AUTO(blob_reader) reader = { git };
	strv_sort_unique(ids);
	vec_each(id, ids)
		blob_reader_request(&reader, *id);
	int64_t total = 0;
	for (size_t i = 0; i < ids->len && total <= TOTAL_LIMIT; i++) {
		struct blob blob = { 0 };
		if (blob_reader_next(&reader, &blob, &unreadable) < 0)
			return;
		total += (int64_t)blob.bytes.len;
		if (blob.is_loaded && blob.size <= SMALL_FILE_LIMIT)
			vec_push(versions, (struct stored_version){ xstrdup(ids->items[i]), blob });
		else
			blob_free(&blob);
	}
}

mode_t blob_mode(const char *side)
{
	return (mode_t)strtoul(side, NULL, 8);
}

struct held_version stored_versions_find(const struct stored_versions *versions, const char *side)
{
	const char *id = strchr(side, ' ') ? strchr(side, ' ') + 1 : "";
	const struct stored_version *found =
		versions->len ? bsearch(&id, versions->items, versions->len, sizeof(*found), compare_strings)
			      : NULL;
	struct held_version version = { blob_mode(side), .unreadable = blob_mode(side) && !found };
	if (found)
		buf_add(&version.text, buf_text(&found->blob.bytes), found->blob.bytes.len);
	return version;
}

void stored_versions_free(struct stored_versions *versions)
{
	vec_each(version, versions) {
		free(version->id);
		blob_free(&version->blob);
	}
	free(versions->items);
}
