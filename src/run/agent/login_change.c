#include "run/agent/login_change.h"

#include "base/encoding.h"
#include "base/words.h"

/* Agents refresh a token some minutes before it expires. */
enum { REFRESH_MARGIN = 15 * 60 };

/* The payload of a JSON Web Token; or NULL. */
static json_t *claims_of(const char *token)
{
	const char *start = strchr(token, '.');
	AUTO_FREE char *payload = start ? xstrndup(start + 1, strcspn(start + 1, ".")) : xstrdup("");
	AUTO_FREE char *base64 = words_fill(payload, ARGV("-", "+", "_", "/"));
	AUTO(buf) text = { 0 };
	return base64_decode(base64, &text) ? json_loads(buf_text(&text), JSON_REJECT_DUPLICATES, NULL) : NULL;
}

/* A new reference, or NULL. The path may lead on into a token's claims. */
static json_t *field_of(json_t *value, const char *path)
{
	if (!value || json_is_null(value) || !*path)
		return json_is_null(value) ? NULL : json_incref(value);
	size_t len = strcspn(path, "/");
	AUTO_FREE char *name = xstrndup(path, len);
	json_auto_t *object = json_is_string(value) ? claims_of(json_string_value(value)) : json_incref(value);
	return field_of(json_object_get(object, name), path + len + (path[len] == '/'));
}

struct tally {
	bool kept;    /* a field is as it was */
	bool changed; /* or lost */
	bool added;
	bool lost;
};

static bool is_empty(const json_t *value)
{
	return !value || json_is_null(value) || (json_is_string(value) && !json_string_length(value));
}

static struct tally compare(const struct strv *fields, json_t *old, json_t *new)
{
	struct tally tally = { 0 };
	vec_each(path, fields) {
		json_auto_t *before = field_of(old, *path);
		json_auto_t *after = field_of(new, *path);
		tally.kept |= json_equal(before, after);
		tally.changed |= before && !json_equal(before, after);
		tally.added |= !before && after;
		tally.lost |= !is_empty(before) && is_empty(after);
	}
	return tally;
}

static bool loses_field(json_t *old, json_t *new)
{
	const char *name;
	json_t *member;
	json_object_foreach(old, name, member)
		if (loses_field(member, json_object_get(new, name)))
			return true;
	return !is_empty(old) && is_empty(new);
}

static bool has_expired(const struct agent *agent, json_t *login, time_t now)
{
	static const double surely_milliseconds = 1e11;
	vec_each(path, &agent->expiries) {
		json_auto_t *field = field_of(login, *path);
		double time = json_number_value(field);
		if (json_is_number(field))
			return (time < surely_milliseconds ? time : time / 1000) <= (double)(now + REFRESH_MARGIN);
	}
	return false;
}

enum login_change login_change_of(const struct agent *agent, json_t *old, json_t *new, time_t now)
{
	if (!old || json_is_null(old) || (json_is_object(old) && !json_object_size(old)))
		return LOGIN_FIRST;
	struct tally key = compare(&agent->api_keys, old, new);
	struct tally account = compare(&agent->accounts, old, new);
	struct tally refresh = compare(&agent->refresh_tokens, old, new);
	if (key.changed || key.added || account.changed || refresh.lost || compare(&agent->expiries, old, new).lost)
		return LOGIN_OTHER;

	/* Not even the same refresh token counts here: one write could forge the expiry that the next is judged by.
	 */
	if (!has_expired(agent, old, now))
		return account.kept ? LOGIN_NEW : LOGIN_OTHER;
	/* A refresh may replace the refresh token too, and then only the account tells it from a new login. */
	bool is_same = account.kept || (refresh.kept && !account.added);
	return is_same && !loses_field(old, new) ? LOGIN_REFRESH : LOGIN_NEW;
}
