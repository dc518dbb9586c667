#include "run/agent/login_merge.h"

#include <ctype.h>
#include <fnmatch.h>
#include <jansson.h>

#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "run/agent/login_change.h"

enum { DEPTH_LIMIT = 16, PATH_LIMIT = 1024, NAMED_LIMIT = 8 };

/* What the fields that the sandbox changed add up to. */
struct inspection {
	const struct agent *agent;
	struct buf path;
	char *invalid; /* the first field that the profile does not allow */
	bool older;
	bool newer;
};

struct merger {
	const struct agent *agent;
	json_t *base;
	json_t *host;
	json_t *inside;
};

static bool same_value(const json_t *a, const json_t *b)
{
	return a == b || json_equal(a, b);
}

/* A second member of one name could mean one thing to us and another to the agent. */
static json_t *parse(const char *text)
{
	json_auto_t *value = text && *text ? json_loads(text, JSON_REJECT_DUPLICATES, NULL) : json_object();
	return json_is_object(value) ? json_incref(value) : NULL;
}

/* A lone * stands for a value of any type. */
static bool is_allowed(const struct agent *agent, const char *path, const json_t *value)
{
	const char *text = json_string_value(value);
	vec_each(rule, &agent->valid)
		if (fnmatch(rule->first, path, FNM_PATHNAME) == 0 &&
		    (text ? fnmatch(rule->second, text, 0) == 0 : streq(rule->second, "*")))
			return true;
	return false;
}

static void compare_stamps(struct inspection *inspection, const json_t *value, const json_t *known)
{
	int order = -1;
	if (json_is_number(value) && json_is_number(known))
		order = (json_number_value(value) > json_number_value(known)) -
			(json_number_value(value) < json_number_value(known));
	else if (json_is_string(value) && json_is_string(known))
		order = strcmp(json_string_value(value), json_string_value(known));
	inspection->older |= order < 0;
	inspection->newer |= order > 0;
}

static bool is_stamp(const struct inspection *inspection)
{
	vec_each(stamp, &inspection->agent->stamps)
		if (fnmatch(*stamp, buf_text(&inspection->path), FNM_PATHNAME) == 0)
			return true;
	return false;
}

/* A token that has lost its stamp counts as old, unless it is of another kind, with fields of its own. */
static void check_missing_stamps(struct inspection *inspection, json_t *value, json_t *known)
{
	const char *key;
	json_t *member;
	json_object_foreach(value, key, member)
		if (!json_object_get(known, key))
			return;
	json_object_foreach(known, key, member) {
		size_t len = path_push(&inspection->path, key);
		inspection->older |= !json_object_get(value, key) && is_stamp(inspection);
		buf_truncate(&inspection->path, len);
	}
}

static void inspect_leaf(struct inspection *inspection, const json_t *value, const json_t *known, bool in_bounds)
{
	const char *path = buf_text(&inspection->path);
	if (!inspection->invalid && (!in_bounds || !is_allowed(inspection->agent, path, value)))
		inspection->invalid = xstrndup(path, PATH_LIMIT);
	if (in_bounds && known && !json_is_null(known) && is_stamp(inspection))
		compare_stamps(inspection, value, known);
}

/* known is what the host has in the same place, and needs no checking. An array counts as one value. */
static void inspect(struct inspection *inspection, const char *name, json_t *value, json_t *known, int depth)
{
	if (same_value(value, known))
		return;
	size_t len = path_push(&inspection->path, name);
	bool in_bounds = depth < DEPTH_LIMIT && inspection->path.len < PATH_LIMIT;
	const char *key;
	json_t *member;
	if (in_bounds && json_object_size(value)) {
		check_missing_stamps(inspection, value, known);
		json_object_foreach(value, key, member)
			inspect(inspection, key, member, json_object_get(known, key), depth + 1);
	} else {
		inspect_leaf(inspection, value, known, in_bounds);
	}
	buf_truncate(&inspection->path, len);
}

static void inspection_free(struct inspection *inspection)
{
	buf_free(&inspection->path);
	free(inspection->invalid);
}

/* Of an agent with many providers, one that the profile does not know may take a server's name from its token. */
static bool is_known_provider(const struct agent *agent, const char *name)
{
	vec_each(provider, &agent->providers) {
		const char *rest = text_after(provider->name, name);
		if (rest && isblank((unsigned char)*rest))
			return true;
	}
	return !agent->providers.len;
}

static bool is_blank(const json_t *value)
{
	return !value || json_is_null(value) || (json_is_object(value) && !json_object_size(value));
}

/* The members that the sandbox changed, by what becomes of them. */
struct changes {
	json_t *offered;
	json_t *newer; /* those of them whose stamp says so */
	json_t *kept_inside;
	bool restores;
	struct strv invalid;
	bool any_older;
	bool is_partly_refused; /* the refused member may be the token that the plain ones belong to */

	/* A stamp that is a member itself speaks for the whole file. */
	bool all_older;
	bool all_newer;
};

static void changes_free(struct changes *changes)
{
	json_decref(changes->offered);
	json_decref(changes->newer);
	json_decref(changes->kept_inside);
	strv_free(&changes->invalid);
}

static void sort_change(const struct merger *merger, const char *key, json_t *value, struct changes *changes)
{
	json_t *known = json_object_get(merger->host, key);
	if (is_blank(value) && !is_blank(known)) { /* A logout. */
		if (!changes->restores)
			json_object_set(changes->kept_inside, key, value);
		return;
	}
	AUTO(inspection) found = { merger->agent };
	inspect(&found, key, value, known, 0);
	if (!found.invalid && !is_known_provider(merger->agent, key))
		found.invalid = xstrndup(key, PATH_LIMIT);
	if (found.invalid) {
		json_object_set(changes->kept_inside, key, value);
		if (changes->invalid.len < NAMED_LIMIT)
			strv_add(&changes->invalid, found.invalid);
		changes->is_partly_refused |= known || !json_object_size(merger->host);
		return;
	}
	changes->any_older |= found.older;
	changes->all_older |= found.older && !json_is_object(value);
	changes->all_newer |= found.newer && !json_is_object(value);
	if (!found.older)
		json_object_set(changes->offered, key, value);
	if (found.newer)
		json_object_set(changes->newer, key, value);
}

static bool host_changed(const struct merger *merger, const char *key)
{
	return !same_value(json_object_get(merger->host, key), json_object_get(merger->base, key));
}

static char *copy_of(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

/* A file that needs no change keeps its bytes. */
static char *serialize(const json_t *value, const struct merger *merger, const struct login_versions *versions,
		       bool for_host)
{
	bool as_inside = json_equal(value, merger->inside);
	if (json_equal(value, merger->host) && (for_host || !as_inside))
		return copy_of(versions->host);
	AUTO_FREE char *dumped = as_inside ? NULL : json_dumps(value, JSON_INDENT(2));
	return xstrdup(dumped ? dumped : versions->inside);
}

/* Whether the host's file has anything in a member that logins use. */
static bool holds_login(const struct merger *merger)
{
	const char *key;
	json_t *value;
	json_object_foreach(merger->host, key, value)
		vec_each(rule, &merger->agent->valid) {
			AUTO_FREE char *member = xstrndup(rule->first, strcspn(rule->first, "/"));
			if (!is_blank(value) && fnmatch(member, key, 0) == 0)
				return true;
		}
	return false;
}

/* Whether the host may take the change of one provider's login, or with NULL of the whole file. */
static bool accept(const struct merger *merger, const char *provider, json_t *old, json_t *new, time_t now,
		   struct login_outcome *outcome)
{
	enum login_change change = login_change_of(merger->agent, old, new, now);
	if (change == LOGIN_OTHER)
		replace_text(&outcome->refusal,
			     xasprintf("the login%s%s is neither a refresh of the host's nor of the same account",
				       provider ? " to " : "", provider ? provider : ""));
	if (change == LOGIN_FIRST)
		strv_add(&outcome->added, provider ? provider : merger->agent->name);
	outcome->replaces |= change == LOGIN_NEW;
	return change != LOGIN_OTHER;
}

/* Returns what the host's file becomes. */
static json_t *take_offers(const struct merger *merger, const struct login_versions *versions,
			   struct changes *changes, struct login_outcome *outcome)
{
	bool by_provider = merger->agent->providers.len;
	json_auto_t *taken = json_object();
	const char *key;
	json_t *value;
	json_object_foreach(changes->offered, key, value) {
		json_t *known = json_object_get(merger->host, key);
		bool is_later =
			changes->all_newer || json_object_get(changes->newer, key) || versions->inside_is_later;
		bool is_loose = changes->is_partly_refused && !json_is_object(value);
		if (!is_loose && (changes->all_older || (host_changed(merger, key) && !(known && is_later))))
			continue;
		bool stays =
			is_loose || (by_provider && !accept(merger, key, known, value, versions->now, outcome));
		json_object_set(stays ? changes->kept_inside : taken, key, value);
	}
	json_auto_t *host = json_copy(merger->host);
	json_object_update(host, taken);
	if (by_provider || !json_object_size(taken) ||
	    accept(merger, NULL, holds_login(merger) ? merger->host : NULL, host, versions->now, outcome))
		return json_incref(host);
	json_object_update(changes->kept_inside, taken);
	return json_copy(merger->host);
}

static void merge_members(const struct merger *merger, const struct login_versions *versions,
			  struct login_outcome *outcome)
{
	AUTO(changes) changes = { json_object(), json_object(), json_object(), versions->restores };
	const char *key;
	json_t *value;
	json_object_foreach(merger->inside, key, value)
		if (!same_value(value, json_object_get(merger->base, key)) &&
		    !same_value(value, json_object_get(merger->host, key)))
			sort_change(merger, key, value, &changes);

	json_auto_t *host = take_offers(merger, versions, &changes, outcome);
	json_auto_t *inside = json_copy(host);
	json_object_foreach(changes.kept_inside, key, value)
		if (!host_changed(merger, key))
			json_object_set(inside, key, value);
	json_object_foreach(merger->base, key, value)
		if (!versions->restores && !json_object_get(merger->inside, key) && !host_changed(merger, key))
			json_object_del(inside, key);

	outcome->host = serialize(host, merger, versions, true);
	outcome->inside = serialize(inside, merger, versions, false);
	AUTO_FREE char *fields = words_join(&changes.invalid, ", ");
	if (changes.invalid.len)
		replace_text(&outcome->refusal, xasprintf("the profile does not allow its field%s %s",
							  plural(changes.invalid.len), fields));
	else if (changes.any_older)
		replace_text(&outcome->refusal, xstrdup("the host's is newer"));
}

static bool fits(const char *text)
{
	return !text || strlen(text) <= LOGIN_LIMIT;
}

void login_merge(const struct agent *agent, const struct login_versions *versions, struct login_outcome *outcome)
{
	json_auto_t *base = parse(versions->base);
	json_auto_t *host = parse(versions->host);
	json_auto_t *inside = parse(versions->inside);
	bool untouched = same_text(versions->inside, versions->base) || same_text(versions->inside, versions->host);
	bool present = versions->inside && *versions->inside;
	if (!untouched && present && host && inside) {
		merge_members(&(struct merger){ agent, base, host, inside }, versions, outcome);
		if (fits(outcome->host) && fits(outcome->inside))
			return;
		login_outcome_free(outcome);
		*outcome = (struct login_outcome){ copy_of(versions->host), copy_of(versions->host),
						   xstrdup("it grows too large") };
		return;
	}

	/* While the agent runs, what cannot be read may be half written. */
	bool waits = !untouched && !versions->restores && (!host || same_text(versions->host, versions->base));
	outcome->host = copy_of(versions->host);
	outcome->inside = copy_of(waits ? versions->inside : versions->host);
	if (!untouched && present)
		outcome->refusal = xstrdup(inside ? "the host's is not a JSON object" : "it is not a JSON object");
}

void login_outcome_free(struct login_outcome *outcome)
{
	free(outcome->host);
	free(outcome->inside);
	free(outcome->refusal);
	strv_free(&outcome->added);
}
