/* JSON output. It is ASCII, so nothing that a sandbox named can reach a terminal as a control sequence. */
#pragma once

#include <jansson.h>
#include <sys/stat.h>

#include "cmd/ui/view.h"
#include "state/sandbox.h"

/* A string, in which bytes that are not UTF-8 become U+FFFD; null for NULL. */
json_t *json_text(const char *text);

/* Sets key, and key_base64 too if the value is not UTF-8. */
void json_set_bytes(json_t *object, const char *key, const char *data, size_t len);
void json_set_path(json_t *object, const char *key, const char *path);

/* "file", "dir", "symlink" or "other". */
json_t *json_file_type(mode_t mode);

/* Names a sandbox and its project, and says under key whether an action was done to it. */
json_t *json_sandbox_result(const struct sandbox *sandbox, const char *key, bool done);

/* Both release the value. The first ends the line. */
void json_print(const struct view *view, json_t *value);
void json_print_part(const struct view *view, json_t *value);
