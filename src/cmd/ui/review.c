#include "cmd/ui/review.h"

#include "base/escape.h"
#include "base/path.h"
#include "cmd/ui/commits.h"
#include "cmd/ui/ignored.h"
#include "cmd/ui/patch.h"
#include "state/kept.h"
#include "sync/review.h"

char *kept_label(const struct sandbox *sandbox, const char *entry, const char *home)
{
	AUTO_FREE char *brief = path_abbreviate(entry, home);
	AUTO_FREE char *safe = escape_path(brief);
	return xasprintf("%s%s", safe, S_ISDIR(kept_type(sandbox_original(sandbox)->dir, entry)) ? "/" : "");
}

void render_kept(const struct view *view, const struct sandbox *sandbox, const char *home, bool commented)
{
	AUTO(strv) entries = { 0 };
	if (kept_list(sandbox_original(sandbox)->dir, &entries) < 0)
		strv_add(&entries, "/");
	vec_each(entry, &entries) {
		AUTO_FREE char *label = kept_label(sandbox, *entry, home);
		if (commented)
			patch_begin_comment(view);
		view_printf(view, STYLE_CYAN, "K %s", label);
		view_printf(view, STYLE_FAINT, " (kept beside the project)");
		view_end_line(view);
	}
}

json_t *kept_as_json(const struct sandbox *sandbox)
{
	AUTO(strv) entries = { 0 };
	json_t *list = json_array();
	if (kept_list(sandbox_original(sandbox)->dir, &entries) < 0)
		strv_add(&entries, "/");
	vec_each(entry, &entries) {
		json_t *object = json_object();
		json_set_path(object, "path", *entry);
		json_object_set_new(object, "type",
				    json_file_type(kept_type(sandbox_original(sandbox)->dir, *entry)));
		json_array_append_new(list, object);
	}
	return list;
}

static bool lists_anything(const struct project *project, enum listing listing)
{
	if (listing != LIST_REFUSED)
		return review_has_pending(project) || (listing == LIST_ALL && review_has_ignored(project));
	project_each_layer(layer, project)
		vec_each(change, &layer->changes)
			if (change_is_refused(change))
				return true;
	return false;
}

void render_review(const struct view *view, const struct projects *projects, enum listing listing)
{
	vec_each(project, projects) {
		if (projects->len > 1 && lists_anything(project, listing)) {
			view_printf(view, STYLE_BOLD, "%s:", project->files.sandbox.project);
			view_end_line(view);
		}
		list_repositories(view, project, listing, false);
		project_each_layer(layer, project)
			list_changes(view, &layer->changes, project_layer_prefix(project, layer), listing);
		if (listing != LIST_REFUSED)
			list_ignored(view, &project->files.changes, listing == LIST_CHOSEN);
	}
}

static json_t *change_as_json(const struct change *change, const char *prefix, const char *result_key)
{
	static const char *const statuses[] = { "added", "modified", "deleted", "typechange" };
	AUTO_FREE char *path = path_join(prefix, change->path);

	json_t *object = json_object();
	json_set_path(object, "path", path);
	json_object_update_new(object, json_pack("{ss so sb so}", "status", statuses[change_status(change)], "type",
						 json_file_type(change_mode(change)), "conflict", change->conflict,
						 "held", json_text(change->ignored ? NULL : change->held)));
	if (change->ignored)
		json_object_set_new(object, "ignored", json_true());
	if (change->moved_from)
		json_set_path(object, "renamed_from", change->moved_from);
	if (change->merged && !change->only_ours)
		json_object_set_new(object, "merged", json_true());
	if (change->leads_out)
		json_object_set_new(object, "leaves_project", json_true());
	if (change->waiting)
		json_object_set_new(object, "waiting", json_text(change->waiting));
	if (result_key)
		json_object_set_new(object, result_key, json_boolean(change->chosen));
	return object;
}

static void print_changes(const struct view *view, const struct changes *changes, const char *prefix,
			  const char *result_key, size_t *printed)
{
	vec_each(change, changes) {
		if (!change_is_shown(change) && !change_is_shown_as_ignored(change))
			continue;
		fputs((*printed)++ ? ",\n  " : "\n  ", view->out);
		json_print_part(view, change_as_json(change, prefix, result_key));
	}
}

static void print_project(const struct view *view, const struct project *project, const char *result_key,
			  const struct digest *id)
{
	json_t *head = json_object();
	json_set_path(head, "path", project->files.sandbox.project);
	json_object_set_new(head, "sandbox", json_string(project->files.sandbox.name));
	if (id)
		json_object_set_new(head, "review", json_string(id->hex));
	json_set_repositories(head, project, result_key);
	json_object_set_new(head, "kept", kept_as_json(&project->files.sandbox));
	fputc('{', view->out);
	json_dumpf(head, view->out, JSON_ENSURE_ASCII | JSON_EMBED);
	json_decref(head);

	size_t printed = 0;
	fputs(", \"changes\": [", view->out);
	project_each_layer(layer, project)
		print_changes(view, &layer->changes, project_layer_prefix(project, layer), result_key, &printed);
	fputs("]}", view->out);
}

static void print_projects(const struct view *view, const struct projects *projects, const char *result_key,
			   const struct digest *ids)
{
	fputs("{\"projects\": [", view->out);
	vec_each(project, projects) {
		fputs(project == projects->items ? "" : ",\n", view->out);
		print_project(view, project, result_key, ids ? ids++ : NULL);
	}
	fputc(']', view->out);
}

void render_review_json(const struct view *view, const struct projects *projects, const char *result_key)
{
	print_projects(view, projects, result_key, NULL);
	fputs("}\n", view->out);
}

void render_review_json_with_ids(const struct view *view, const struct projects *projects, const struct digest *id,
				 const struct digest *ids)
{
	print_projects(view, projects, NULL, ids);
	fprintf(view->out, ",\n\"review\": \"%s\"}\n", id->hex);
}
