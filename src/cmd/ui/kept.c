#include "cmd/ui/kept.h"

#include "base/escape.h"
#include "base/path.h"
#include "cmd/ui/patch.h"
#include "state/kept.h"

char *kept_label(const struct sandbox *sandbox, const char *entry, const char *home)
{
	AUTO_FREE char *brief = path_abbreviate(entry, home);
	AUTO_FREE char *safe = escape_path(brief);
	return xasprintf("%s%s", safe, S_ISDIR(kept_type(sandbox->dir, entry)) ? "/" : "");
}

void render_kept(const struct view *view, const struct sandbox *sandbox, const char *home, bool commented)
{
	AUTO(strv) entries = { 0 };
	if (kept_list(sandbox->dir, &entries) < 0)
		strv_add(&entries, "/");
	vec_each(entry, &entries) {
		AUTO_FREE char *label = kept_label(sandbox, *entry, home);
		if (commented)
			patch_begin_comment(view);
		view_say(view, TINT_CYAN, "K %s", label);
		view_say(view, TINT_FAINT, " (kept beside the project)");
		view_end_line(view);
	}
}

json_t *kept_as_json(const struct sandbox *sandbox)
{
	AUTO(strv) entries = { 0 };
	json_t *list = json_array();
	if (kept_list(sandbox->dir, &entries) < 0)
		strv_add(&entries, "/");
	vec_each(entry, &entries) {
		json_t *object = json_object();
		json_set_path(object, "path", *entry);
		json_object_set_new(object, "type", json_file_type(kept_type(sandbox->dir, *entry)));
		json_array_append_new(list, object);
	}
	return list;
}
