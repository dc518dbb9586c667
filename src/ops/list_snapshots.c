/* --list=snapshots. */
#include "base/escape.h"
#include "base/path.h"
#include "ops/choose.h"
#include "ops/condition.h"
#include "render/amounts.h"
#include "render/json.h"
#include "render/table.h"
#include "store/snapshots.h"
#include "sys/fd.h"
#include "sys/tree.h"

#define COLUMNS "<<<><"

static void add(const struct context *context, const struct sandbox *sandbox, const char *label, struct strv *cells,
		json_t *list)
{
	struct stat status;
	AUTO_FREE char *path = path_join(SNAPSHOTS, label);
	AUTO_FD int dir = dir_open(sandbox->dir, path);
	if (dir < 0 || fstat(dir, &status) < 0)
		return;
	uint64_t bytes = tree_size(dir);
	json_t *entry = json_pack("{so so sI sI}", "sandbox", json_text(sandbox->name), "label", json_text(label),
				  "taken", (json_int_t)status.st_mtime, "bytes", (json_int_t)bytes);
	json_set_path(entry, "path", sandbox->project);
	json_array_append_new(list, entry);

	AUTO_FREE char *project = path_abbreviate(sandbox->project, context->user->real_home);
	strv_take(cells, escape_text(project));
	strv_take(cells, escape_text(sandbox->name));
	strv_take(cells, escape_text(label));
	strv_take(cells, describe_size(bytes));
	strv_take(cells, describe_age(status.st_mtime));
}

int list_snapshots(struct context *context, struct error *err)
{
	AUTO(inventory) inventory = { 0 };
	AUTO(strv) cells = { 0 };
	json_auto_t *list = json_array();
	if (choose_sandboxes(context, &inventory, err) < 0)
		return -1;
	strv_add_all(&cells, ARGV("PROJECT", "NAME", "LABEL", "SIZE", "TAKEN"));
	vec_each(entry, &inventory) {
		AUTO(projects) one = { 0 };
		AUTO(error) unreadable = { 0 };
		AUTO(strv) labels = { 0 };
		if (condition_find(context, entry, &one, &unreadable) == CONDITION_UNREADABLE)
			report_error(context->report, &unreadable);
		else
			snapshots_list(one.items->files.sandbox.dir, &labels);
		vec_each(label, &labels)
			add(context, &one.items->files.sandbox, *label, &cells, list);
	}

	if (context->policy->json)
		json_print(&context->view, json_pack("{sO}", "snapshots", list));
	else if (json_array_size(list))
		render_table(&context->view, COLUMNS, &cells);
	else
		report_note(context->report, "there is no snapshot; --snapshot takes one");
	return 0;
}
