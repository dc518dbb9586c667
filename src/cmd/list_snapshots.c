/* --list=snapshots. */
#include "base/escape.h"
#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/tree.h"
#include "cmd/project/find.h"
#include "cmd/project/sandbox_status.h"
#include "run/image/box.h"
#include "state/snapshots.h"

/* Of a sandbox, or with a project of NULL of a box. */
static void add_all(const struct context *context, int owner, const char *project, const char *name,
		    struct strv *cells, json_t *list)
{
	AUTO(strv) labels = { 0 };
	snapshots_list(owner, &labels);
	vec_each(label, &labels) {
		struct stat status;
		AUTO_FREE char *path = path_join(SNAPSHOTS, *label);
		AUTO_FD int dir = dir_open(owner, path);
		if (dir < 0 || fstat(dir, &status) < 0)
			continue;
		uint64_t bytes = tree_size(dir);
		json_t *entry = json_pack("{so so so sI sI sn}", "sandbox", json_text(project ? name : NULL), "box",
					  json_text(project ? NULL : name), "label", json_text(*label), "taken",
					  (json_int_t)status.st_mtime, "bytes", (json_int_t)bytes, "path");
		if (project)
			json_set_path(entry, "path", project);
		json_array_append_new(list, entry);

		AUTO_FREE char *place =
			project ? path_abbreviate(project, context->user->real_home) : xstrdup("(box)");
		strv_take(cells, escape_text(place));
		strv_take(cells, escape_text(name));
		strv_take(cells, escape_text(*label));
		strv_take(cells, describe_size(bytes));
		strv_take(cells, describe_age(status.st_mtime));
	}
}

int cmd_list_snapshots(struct context *context, struct error *err)
{
	AUTO(sandbox_list) sandboxes = { 0 };
	AUTO(strv) cells = { 0 };
	json_auto_t *list = json_array();
	if (find_sandboxes(context, &sandboxes, err) < 0)
		return -1;
	strv_add_all(&cells, ARGV("PROJECT", "NAME", "LABEL", "SIZE", "TAKEN"));
	vec_each(entry, &sandboxes) {
		AUTO(projects) one = { 0 };
		AUTO(error) unreadable = { 0 };
		if (sandbox_status_find(context, entry, &one, &unreadable) == SANDBOX_UNREADABLE)
			report_error(context->report, &unreadable);
		else
			add_all(context, one.items->files.sandbox.dir, entry->project, entry->name, &cells, list);
	}
	AUTO(strv) boxes = { 0 };
	if (!choice_is_narrowed(context->policy))
		boxes_list(&context->state, &boxes, NULL);
	vec_each(name, &boxes) {
		AUTO(box) box = BOX_INIT;
		AUTO(error) unreadable = { 0 };
		if (box_open(&box, &context->state, *name, 0, &unreadable) < 0)
			report_error(context->report, &unreadable);
		else
			add_all(context, box.dir, NULL, *name, &cells, list);
	}

	return print_list(context, "snapshots", list, "<<<><", &cells,
			  "there is no snapshot; --snapshot takes one");
}
