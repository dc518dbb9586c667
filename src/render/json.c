#include "render/json.h"

#include "base/escape.h"
#include "base/text.h"

json_t *json_text(const char *text)
{
	AUTO_FREE char *valid = text ? utf8_repair(text) : NULL;
	return valid ? json_string(valid) : json_null();
}

void json_set_path(json_t *object, const char *key, const char *path)
{
	json_t *shown = json_text(path);
	bool exact = streq(json_string_value(shown), path);
	json_object_set_new(object, key, shown);
	if (exact)
		return;
	AUTO_FREE char *exact_key = xasprintf("%s_base64", key);
	AUTO_FREE char *encoded = base64_encode(path);
	json_object_set_new(object, exact_key, json_string(encoded));
}

void json_print_part(const struct view *view, json_t *value)
{
	json_dumpf(value, view->out, JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
	json_decref(value);
}

void json_print(const struct view *view, json_t *value)
{
	json_print_part(view, value);
	view_end_line(view);
}

json_t *json_sandbox_result(const struct sandbox *sandbox, const char *key, bool done)
{
	json_t *result = json_pack("{ss sb}", "sandbox", sandbox->name, key, done);
	json_set_path(result, "path", sandbox->project);
	return result;
}
