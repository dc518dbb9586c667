#include "base/text.h"
#include "base/utf8.h"
#include "config/expand.h"
#include "config/formats/formats.h"
#include "config/secret_rule.h"
#include "config/variables.h"

enum { KEY_LIMIT = 1024 };

struct setting_key setting_key_below(const struct setting_key *parent, const char *name)
{
	/* In TOKEN = { value = "..." } the name that tells is the outer one. */
	bool is_nameless = parent->name && streq(name, "value");
	return (struct setting_key){ parent->path ? xasprintf("%.*s.%s", KEY_LIMIT, parent->path, name)
						  : xstrdup(name),
				     xstrdup(is_nameless ? parent->name : name), parent->depth + 1 };
}

void setting_key_free(struct setting_key *key)
{
	free(key->path);
	free(key->name);
	*key = (struct setting_key){ 0 };
}

/* Prose is full of words like "password", but what follows them there is not like this. */
static bool looks_made_up(const char *word)
{
	bool is_url = strstr(word, "://");
	return is_url ? strpbrk(word, "@?") != NULL
		      : strpbrk(word, "0123456789") && word[strspn(word, "0123456789.")];
}

/* Looks into a command for NAME = VALUE, NAME: VALUE and --NAME VALUE, however short the value is. */
static bool has_secret_word(const char *text, bool is_prose)
{
	AUTO_FREE char *copy = xstrdup(text);
	const char *name = NULL;
	const char *previous = NULL;
	char *rest;
	for (char *word, *start = copy; (word = strtok_r(start, " \t\r\n\"'<>;,", &rest)); start = NULL) {
		char *equals = strstr(word, "://") ? NULL : strchr(word, '=');
		if (equals) {
			*equals = '\0';
			name = *word ? word : previous;
			word = equals + 1;
		}
		if (!*word)
			continue;
		bool is_option = !equals && text_after(word, "--");
		if ((is_prose ? looks_made_up(word) : name && !is_option) &&
		    secret_rule_matches(name ? name : "", word))
			return true;
		name = is_prose || is_option || text_ends_with(word, ":") ? word : NULL;
		previous = word;
	}
	return false;
}

bool filter_suspects(const char *text)
{
	return has_secret_word(text, true);
}

/* The length of a $NAME, ${NAME} or ${env.NAME} at text, if the sandbox may have that variable; or 0. */
static size_t reference_length(const struct filter *filter, const char *text)
{
	const char *start = text_after(text, "${env.");
	start = start ? start : text_after(text, "${");
	bool is_braced = start;
	start = start ? start : text_after(text, "$");
	AUTO_FREE char *name = start ? xstrndup(start, variable_name_length(start)) : NULL;
	if (!name || !*name || (filter->policy && !policy_passes(filter->policy, name)))
		return 0;
	const char *end = start + strlen(name);
	if (is_braced)
		end = text_after(end + strspn(end, ":-?"), "}");
	return end ? (size_t)(end - text) : 0;
}

/* A reference is no secret. One to a missing variable counts as one, since tools fail on it. */
static char *without_references(const struct filter *filter, const char *value, const char *stand_in)
{
	struct buf rest = { 0 };
	while (*value) {
		size_t len = reference_length(filter, value);
		if (len)
			buf_puts(&rest, stand_in);
		else
			buf_add(&rest, value, len = 1 + strcspn(value + 1, "$"));
		value += len;
	}
	return buf_take(&rest);
}

static bool matches_rules(const struct filter *filter, const struct setting_key *key, const char *value)
{
	if (tool_rules_have(filter->tool, TOOL_SECRET, key->path))
		return true;
	return tool_rules_have(filter->tool, TOOL_PLAIN, key->path) ? secret_rule_matches_value(value)
								    : secret_rule_matches(key->name, value);
}

static bool is_secret(const struct filter *filter, const struct setting_key *key, const char *value)
{
	AUTO_FREE char *literal = without_references(filter, value, "");
	/* A switch is no secret, and keeps the next word of a command from being taken for the value. */
	AUTO_FREE char *command = without_references(filter, value, "0");
	return *literal && (matches_rules(filter, key, literal) || has_secret_word(command, false));
}

bool filter_is_secret(const struct tool_rules *tool, const char *path, const char *name, const char *value)
{
	return is_secret(&(struct filter){ tool }, &(struct setting_key){ (char *)path, (char *)name }, value);
}

/* A key may be a URL or a token, though not one that is made of words alone. */
static bool omits_key(struct filter *filter, const struct setting_key *key)
{
	filter->is_past_limit |= strlen(key->path) > KEY_LIMIT;
	if (filter->is_past_limit)
		return true;
	if (strpbrk(key->path, ":=0123456789") && secret_rule_matches_value(key->path))
		return filter->found_secret = true;
	return tool_rules_have(filter->tool, TOOL_OMIT, key->path) ||
	       (filter->policy->grants.domains.len && tool_rules_have(filter->tool, TOOL_PROXY, key->path));
}

bool filter_omits(struct filter *filter, const struct setting_key *key)
{
	if (matches_rules(filter, key, "x"))
		return filter->found_secret = true;
	return omits_key(filter, key);
}

static void note_named(struct filter *filter, const char *key, const char *value)
{
	vec_each(rule, &filter->tool->rules)
		if (*value && tool_rule_names(rule, key))
			vec_push(&filter->named, (struct named_value){ rule, xstrdup(value) });
}

enum copied filter_add(struct filter *filter, const struct setting_key *key, const char *value, const char *spelled,
		       size_t len)
{
	AUTO_FREE char *text = xstrndup(spelled, len);
	AUTO_FREE char *stripped = NULL;
	if (is_secret(filter, key, value)) {
		filter->found_secret = true;
		stripped = secret_rule_strip_logins(value);
		value = stripped;
		replace_text(&text, secret_rule_strip_logins(text));
		if (!value || !text || is_secret(filter, key, value))
			return DROPPED;
	}
	if (omits_key(filter, key))
		return DROPPED;
	note_named(filter, key->path, value);
	buf_puts(&filter->out, text);
	return KEPT;
}

/* A list of patterns has no settings, and its comments are no place for tokens. */
static bool copy_text(struct filter *filter, const char *text)
{
	buf_puts(&filter->out, text);
	return true;
}

static format_copier *copier_for(const char *format)
{
	static const char *const names[] = { "git",  "ini",  "python-ini", "yarnrc", "properties", "toml",
					     "yaml", "json", "xml",        "text",   NULL };
	static format_copier *const copiers[] = { copy_git,        copy_ini,  copy_python_ini, copy_yarnrc,
						  copy_properties, copy_toml, copy_yaml,       copy_json,
						  copy_xml,        copy_text };
	return copiers[text_index(names, format)];
}

static void forget_named(struct filter *filter)
{
	vec_each(named, &filter->named)
		free(named->value);
	filter->named.len = 0;
}

bool filter_copy(struct filter *filter, const char *format, const struct buf *text)
{
	AUTO(buf) plain = { 0 };
	const char *at = buf_text(text);
	if (strlen(at) != text->len)
		return false;
	at += utf8_mark_length(at);
	for (const char *end; (end = strstr(at, "\r\n")); at = end + 1)
		buf_add(&plain, at, (size_t)(end - at));
	buf_puts(&plain, at);
	if (copier_for(format)(filter, buf_text(&plain)) && !filter->is_past_limit)
		return true;
	buf_truncate(&filter->out, 0);
	forget_named(filter);
	return false;
}

void filter_free(struct filter *filter)
{
	buf_free(&filter->out);
	forget_named(filter);
	free(filter->named.items);
}
