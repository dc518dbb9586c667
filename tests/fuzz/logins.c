/* Three versions of a login, one on each line: as last merged, the host's, and what the sandbox wrote. */
#include <jansson.h>

#include "fuzz.h"
#include "run/agent/login_merge.h"

static struct pair fields[] = { { (char[]){ "*/access" }, (char[]){ "sk-*" } },
				{ (char[]){ "*/expires" }, (char[]){ "*" } } };
static char *stamps[] = { (char[]){ "*/expires" } };
static const struct agent agent = { .valid = { fields, ARRAY_LEN(fields) },
				    .stamps = { stamps, ARRAY_LEN(stamps) },
				    .accounts = { (char *[]){ (char[]){ "a/access/sub" } }, 1 },
				    .expiries = { (char *[]){ (char[]){ "a/expires" } }, 1 } };

static json_t *parse(const char *text)
{
	return text ? json_loads(text, JSON_REJECT_DUPLICATES, NULL) : NULL;
}

/* A token may lose fields, at any depth. */
static bool adds_nothing(json_t *value, const json_t *known)
{
	const char *name;
	json_t *member;
	json_object_foreach(value, name, member)
		if (!adds_nothing(member, json_object_get(known, name)))
			return false;
	return json_object_size(value) || json_equal(value, known);
}

/* What is new in a token is one of the profile's two fields. */
static void check_token(json_t *token, const json_t *known)
{
	const char *name;
	json_t *value;
	json_object_foreach(token, name, value) {
		if (adds_nothing(value, json_object_get(known, name)))
			continue;
		const char *text = json_string_value(value);
		assert(streq(name, "expires") || (streq(name, "access") && text && text_after(text, "sk-")));
	}
}

static void check_host(const char *before, const char *after)
{
	json_auto_t *old = parse(before);
	json_auto_t *new = parse(after);
	const char *name;
	json_t *value;
	assert(json_is_object(new) && strlen(after) <= LOGIN_LIMIT);
	json_object_foreach(old, name, value)
		assert(json_object_get(new, name));
	json_object_foreach(new, name, value) {
		const json_t *known = json_object_get(old, name);
		if (json_equal(value, known))
			continue;
		assert(json_object_size(value));
		check_token(value, known);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	AUTO_FREE char *text = input_text(data, len);
	AUTO(strv) lines = { 0 };
	strv_split(&lines, text, strlen(text), '\n');
	for (int flags = 0; flags < 4; flags++) {
		struct login_versions versions = { line_at(&lines, 0), line_at(&lines, 1), line_at(&lines, 2),
						   flags & 1, flags & 2 };
		AUTO(login_outcome) outcome = { 0 };
		login_merge(&agent, &versions, &outcome);
		if (!same_text(outcome.host, versions.host))
			check_host(versions.host, outcome.host);
	}
	return 0;
}
