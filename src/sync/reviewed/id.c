#include "sync/reviewed/id.h"

#include <inttypes.h>
#include <sha2.h>

#include "base/text.h"
#include "sync/reviewed/digests.h"
#include "sync/reviewed/items.h"

static void add_field(SHA2_CTX *sum, const char *text)
{
	SHA256Update(sum, (const uint8_t *)text, strlen(text) + 1);
}

/*
 * Stat data stands in for contents that cannot be read, and for a large file of the host's, which no sandbox can
 * disguise.
 */
static void add_contents(SHA2_CTX *sum, struct digests *digests, const struct pending *layer,
			 const struct change *change, enum change_side side)
{
	const struct stat_data *stat = side == SIDE_HOST ? &change->host : &change->ours;
	if (!has_contents(stat->mode))
		return;
	struct digest digest = { "" };
	if (side == SIDE_OURS || stat->size <= TEXT_SIZE_LIMIT)
		digest = digests_get(digests, layer, change, side);
	AUTO_FREE char *stamp = *digest.hex ? NULL
					    : xasprintf("%" PRId64 " %" PRId64, stat->size,
							side == SIDE_HOST ? stat->mtime : stat->ctime);
	add_field(sum, stamp ? stamp : digest.hex);
}

static struct digest id_of(const struct project *project, bool whole)
{
	AUTO(digests) digests = digests_of(project);
	AUTO(review_items) of_git = { 0 };
	struct report *report = project->files.workspace.report;
	struct digest id;
	SHA2_CTX sum;
	SHA256Init(&sum);
	add_field(&sum, project->files.sandbox.project);
	progress_begin(report, "hashing the changes");
	project_each_layer(layer, project)
		vec_each(change, &layer->changes) {
			if (!(whole ? change_is_pending(change) : change_is_shown(change)))
				continue;
			AUTO(review_item) item = review_item_of_change(project, layer, change);
			add_field(&sum, item.key);
			add_field(&sum, item.value);
			add_contents(&sum, &digests, layer, change, SIDE_HOST);
			add_contents(&sum, &digests, layer, change, SIDE_OURS);
			progress_step(report);
		}
	progress_end(report);
	review_items_list(&of_git, project, ITEMS_OF_GIT);
	vec_each(item, &of_git)
		if (whole || !item->excluded) {
			add_field(&sum, item->key);
			add_field(&sum, item->value);
		}
	SHA256End(&sum, id.hex);
	return id;
}

struct digest review_ids(const struct projects *projects, bool whole, struct digest *ids)
{
	AUTO(strv) all = { 0 };
	AUTO(buf) packed = { 0 };
	for (size_t i = 0; i < projects->len; i++) {
		ids[i] = id_of(&projects->items[i], whole);
		strv_add(&all, ids[i].hex);
	}
	strv_sort(&all);
	strv_pack(&all, '\0', &packed);
	return projects->len == 1 ? ids[0] : content_digest(&packed);
}

bool review_id_matches(const struct projects *projects, const char *id)
{
	AUTO_FREE struct digest *ids = xcalloc(projects->len, sizeof(*ids));
	return streq(review_ids(projects, false, ids).hex, id) || streq(review_ids(projects, true, ids).hex, id);
}
