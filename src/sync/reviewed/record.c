#include "sync/reviewed/record.h"

#include <inttypes.h>

#include "base/text.h"
#include "state/reviews.h"
#include "sync/review.h"

bool review_record_load(struct review_record *record, const struct project *project, const char *name)
{
	if (reviews_read(&project->files.sandbox, name, &record->text) < 0)
		return reviews_have(&project->files.sandbox, name);
	const char *end = buf_text(&record->text) + record->text.len;
	const char *fields[7];
	size_t count = 0;
	for (const char *at = buf_text(&record->text); at < end; at += strlen(at) + 1) {
		fields[count++] = at;
		if (count < ARRAY_LEN(fields))
			continue;
		vec_push(&record->seen, (struct seen_item){ fields[0], fields[1], fields[2], fields[3], fields[4],
							    *fields[5], *fields[6] });
		count = 0;
	}
	vec_sort(&record->seen, compare_strings);
	return true;
}

void seen_item_format(const struct seen_item *seen, struct buf *out)
{
	for (const char *const *field = ARGV(seen->key, seen->value, seen->stamp, seen->digest, seen->conflict,
					     seen->may_vanish ? "1" : "", seen->may_be_ignored ? "1" : "");
	     *field; field++)
		buf_add(out, *field, strlen(*field) + 1);
}

bool seen_item_is_left_out(const struct seen_item *seen, const struct project *project)
{
	const char *path = text_after(seen->key, "/");
	return review_leaves_out(project, path ? path : EXTERNAL_GIT_NAME, !path);
}

const struct seen_item *review_record_find(const struct review_record *record, const char *key)
{
	return record->seen.len ? bsearch(&key, record->seen.items, record->seen.len, sizeof(struct seen_item),
					  compare_strings)
				: NULL;
}

char *review_stamp_of(const struct change *change)
{
	const struct stat_data *stat = &change->ours;
	return xasprintf("%" PRIx64 " %" PRIx64 " %" PRIx64, stat->inode, stat->size, stat->ctime);
}

char *review_stamp_of_conflict(const struct review_item *item)
{
	const struct change *change = item->change;
	if (!change || !change->conflict || !has_contents(change->host.mode))
		return xstrdup("");
	return xasprintf("%" PRIx64 " %" PRIx64, change->host.size, change->host.mtime);
}

bool review_record_covers(const struct review_record *record, const struct review_item *item,
			  struct digests *digests)
{
	const struct seen_item *seen = review_record_find(record, item->key);
	const struct change *change = item->change;
	if (!seen || !streq(seen->value, item->value))
		return false;
	if (!change || !has_contents(change->ours.mode))
		return true;
	AUTO_FREE char *stamp = review_stamp_of(change);
	if (!change->content && streq(seen->stamp, stamp))
		return true;
	return *seen->digest && streq(seen->digest, digests_get(digests, item->layer, change, SIDE_OURS).hex);
}

void review_record_free(struct review_record *record)
{
	buf_free(&record->text);
	free(record->seen.items);
}
