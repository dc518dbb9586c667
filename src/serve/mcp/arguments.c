#include "serve/mcp/arguments.h"

#include <errno.h>

#include "base/strv.h"
#include "base/text.h"
#include "base/words.h"

const json_t *argument_find(const json_t *arguments, const char *key)
{
	const json_t *value = json_object_get(arguments, key);
	return json_is_null(value) ? NULL : value;
}

int arguments_check(const json_t *arguments, const char *const *keys, struct error *err)
{
	if (arguments && !json_is_null(arguments) && !json_is_object(arguments))
		return fail_as(err, EINVAL, "the arguments must be a JSON object");
	const char *key;
	json_t *value;
	json_object_foreach((json_t *)arguments, key, value) {
		if (json_is_null(value) || text_is_one_of(key, keys))
			continue;
		AUTO(strv) known = { 0 };
		strv_add_all(&known, keys);
		AUTO_FREE char *all = words_join(&known, ", ");
		return fail_as(err, EINVAL, "there is no argument '%.64s'; use only: %s", key, all);
	}
	return 0;
}

int argument_string(const json_t *arguments, const char *key, bool required, const json_t **string,
		    struct error *err)
{
	const json_t *value = argument_find(arguments, key);
	if (json_is_string(value))
		*string = value;
	else if (value || required)
		return fail_as(err, EINVAL, "%s must be a string", key);
	return 0;
}

int argument_text(const json_t *arguments, const char *key, bool required, const char **text, struct error *err)
{
	const json_t *string = NULL;
	if (argument_string(arguments, key, required, &string, err) < 0)
		return -1;
	if (string && strlen(json_string_value(string)) != json_string_length(string))
		return fail_as(err, EINVAL, "%s cannot hold a NUL", key);
	*text = string ? json_string_value(string) : *text;
	return 0;
}

int argument_number(const json_t *arguments, const char *key, double least, double most, double *number,
		    struct error *err)
{
	const json_t *value = argument_find(arguments, key);
	if (value &&
	    (!json_is_number(value) || json_number_value(value) < least || json_number_value(value) > most))
		return fail_as(err, EINVAL, "%s must be a number from %.15g to %.15g", key, least, most);
	*number = value ? json_number_value(value) : *number;
	return 0;
}

int argument_flag(const json_t *arguments, const char *key, bool *flag, struct error *err)
{
	const json_t *value = argument_find(arguments, key);
	if (value && !json_is_boolean(value))
		return fail_as(err, EINVAL, "%s must be true or false", key);
	*flag = value ? json_is_true(value) : *flag;
	return 0;
}
