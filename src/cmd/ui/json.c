#include "cmd/ui/json.h"

#include "base/encoding.h"
#include "base/utf8.h"

json_t *json_text(const char *text)
{
	AUTO_FREE char *valid = text ? utf8_repair(text) : NULL;
	return valid ? json_string(valid) : json_null();
}

void json_set_bytes(json_t *object, const char *key, const char *data, size_t len)
{
	AUTO(buf) shown = { 0 };
	utf8_repair_bytes(data, len, &shown);
	json_object_set_new(object, key, json_stringn_nocheck(shown.data, shown.len));
	if (shown.len == len)
		return;
	AUTO_FREE char *exact_key = xasprintf("%s_base64", key);
	AUTO_FREE char *encoded = base64_encode(data, len);
	json_object_set_new(object, exact_key, json_string(encoded));
}

void json_set_path(json_t *object, const char *key, const char *path)
{
	json_set_bytes(object, key, path, strlen(path));
}

json_t *json_file_type(mode_t mode)
{
	return json_string(S_ISREG(mode) ? "file" : S_ISDIR(mode) ? "dir" : S_ISLNK(mode) ? "symlink" : "other");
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
