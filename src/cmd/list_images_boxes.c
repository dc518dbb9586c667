/* --list=images and --list=boxes. */
#include "base/escape.h"
#include "base/path.h"
#include "base/sys/tree.h"
#include "base/words.h"
#include "cmd/actions.h"
#include "run/image/box.h"
#include "run/image/users.h"

enum { SHORT_DIGEST = sizeof(DIGEST_PREFIX) - 1 + 12 };

struct root_table {
	struct context *context;
	struct image_users users;
	struct strv cells;
	json_t *list;
};

static void root_table_free(struct root_table *table)
{
	image_users_free(&table->users);
	strv_free(&table->cells);
	json_decref(table->list);
}

/* Adds the last three cells, and the fields that the two kinds share. Takes entry. */
static void finish_row(struct root_table *table, json_t *entry, const char *root, const struct strv *record,
		       uint64_t bytes)
{
	AUTO(strv) labels = { 0 };
	json_t *dependants = json_array();
	image_users_of(&table->users, root, &labels);
	vec_each(label, &labels)
		json_array_append_new(dependants, json_text(*label));
	const char *digest = record->items[IMAGE_DIGEST];
	json_object_update_new(entry, json_pack("{so so sI so}", "digest", json_text(*digest ? digest : NULL),
						"source", json_text(record->items[IMAGE_SOURCE]), "bytes",
						(json_int_t)bytes, "dependants", dependants));
	json_array_append_new(table->list, entry);

	AUTO_FREE char *source = path_abbreviate(record->items[IMAGE_SOURCE], table->context->user->real_home);
	AUTO_FREE char *all = words_join(&labels, ", ");
	strv_take(&table->cells, describe_size(bytes));
	strv_take(&table->cells, escape_text(source));
	strv_take(&table->cells, escape_text(labels.len ? all : "-"));
}

int cmd_list_images(struct context *context, struct error *err)
{
	AUTO(root_table) table = { context, .list = json_array() };
	AUTO(cache) cache = CACHE_INIT;
	AUTO(strv) all = { 0 };
	if (state_open(&context->state, context->user, false, err) < 0 ||
	    cache_open(&cache, &context->state, false, err) < 0)
		return -1;
	image_users_find(&table.users, &context->state);
	cache_list(&cache, &all, NULL);
	strv_add_all(&table.cells, ARGV("DIGEST", "FETCHED", "SIZE", "SOURCE", "USED BY"));
	vec_each(hex, &all) {
		AUTO(image) image = IMAGE_INIT;
		struct stat status;
		if (!cache_find(&cache, *hex, &image) || fstat(image.dir, &status) < 0)
			continue;
		strv_take(&table.cells, xasprintf("%.*s", SHORT_DIGEST, image.record.items[IMAGE_DIGEST]));
		strv_take(&table.cells, describe_age(status.st_mtime));
		finish_row(&table, json_pack("{sI}", "fetched", (json_int_t)status.st_mtime),
			   image.record.items[IMAGE_DIGEST], &image.record,
			   strtoull(image.record.items[IMAGE_BYTES], NULL, 10));
	}
	return print_list(context, "images", table.list, "<<><<", &table.cells, "there are no images yet");
}

int cmd_list_boxes(struct context *context, struct error *err)
{
	AUTO(root_table) table = { context, .list = json_array() };
	AUTO(strv) names = { 0 };
	if (state_open(&context->state, context->user, false, err) < 0)
		return -1;
	image_users_find(&table.users, &context->state);
	boxes_list(&context->state, &names, NULL);
	strv_add_all(&table.cells, ARGV("BOX", "STATE", "SIZE", "MADE FROM", "USED BY"));
	vec_each(name, &names) {
		AUTO(box) box = BOX_INIT;
		AUTO(error) unreadable = { 0 };
		if (box_open(&box, &context->state, *name, 0, &unreadable) < 0)
			report_error(context->report, &unreadable);
		if (box.dir < 0 || unreadable.text)
			continue;
		const char *state = box_is_in_use(&box) ? "running" : "idle";
		strv_take(&table.cells, escape_text(*name));
		strv_add(&table.cells, state);
		finish_row(&table, json_pack("{so ss}", "box", json_text(*name), "state", state), *name,
			   &box.record, tree_size(box.dir));
	}
	return print_list(context, "boxes", table.list, "<<><<", &table.cells, "there are no boxes yet");
}
