#include "sync/secrets/git_files.h"

#include "base/text.h"
#include "config/formats/filter.h"
#include "config/secret_rule.h"
#include "sync/git/gitconfig.h"

#define HEADING "# " PLACEHOLDER ": this copy lacks the secrets of the real file\n"

static void add_entry(struct gitconfig *config, const char *key, const char *value)
{
	vec_push(config, (struct gitconfig_entry){ xstrdup(key), xstrdup(value) });
}

/* Adds what is left of the entry without its secret to shown. If it had one, adds its key, likewise, to altered. */
static void shorten_entry(const struct tool_list *tools, const struct buf *text,
			  const struct gitconfig_entry *entry, struct gitconfig *shown, struct strv *altered)
{
	AUTO_FREE char *name = xstrndup(text->data + entry->start, strlen(strrchr(entry->key, '.') + 1));
	AUTO_FREE char *short_key = secret_rule_strip_logins(entry->key);
	AUTO_FREE char *short_value = secret_rule_strip_logins(entry->value);
	const char *key = short_key ? short_key : entry->key;
	const char *value = short_value ? short_value : entry->value;
	bool is_secret = secret_rule_matches_value(key) || secret_rule_matches(key, value) ||
			 filter_is_secret(tool_list_find(tools, "git"), key, name, value);
	if (!is_secret)
		add_entry(shown, key, value);
	if (is_secret || short_key || short_value)
		strv_add(altered, key);
}

/* real has been parsed from text. */
static void shorten(const struct buf *text, const struct gitconfig *real, struct gitconfig *shown,
		    struct strv *altered)
{
	AUTO(tool_list) tools = { 0 };
	tool_list_read(&tools);
	vec_each(entry, real)
		shorten_entry(&tools, text, entry, shown, altered);
}

static void add_escaped(struct buf *out, const char *start, const char *end)
{
	for (const char *at = start; at < end; at++)
		buf_printf(out, "%s%c", strchr("\"\\\n", *at) ? "\\" : "", *at == '\n' ? 'n' : *at);
}

/* without is sorted. */
static void format(const struct gitconfig *config, const struct strv *without, struct buf *out)
{
	const char *previous = "";
	vec_each(entry, config) {
		const char *last = strrchr(entry->key, '.');
		size_t len = (size_t)(last + 1 - entry->key);
		if (strv_has_sorted(without, entry->key))
			continue;
		if (last > entry->key && (strncmp(previous, entry->key, len) != 0 || strchr(previous + len, '.')))
			gitconfig_add_header(out, entry->key);
		previous = entry->key;
		const char *quote = strpbrk(entry->value, " \t\r#;") ? "\"" : "";
		buf_printf(out, "\t%s = %s", last + 1, quote);
		add_escaped(out, entry->value, strchr(entry->value, '\0'));
		buf_printf(out, "%s\n", quote);
	}
}

bool git_config_redact(const struct buf *text, struct buf *out)
{
	AUTO(gitconfig) real = { 0 };
	AUTO(gitconfig) shown = { 0 };
	AUTO(strv) altered = { 0 };
	gitconfig_parse(&real, text);
	shorten(text, &real, &shown, &altered);
	if (!altered.len && !secret_rule_matches_value(buf_text(text))) {
		buf_add(out, buf_text(text), text->len);
		return false;
	}
	buf_puts(out, HEADING);
	format(&shown, &(struct strv){ 0 }, out);
	return true;
}

static bool is_same_entry(const struct gitconfig_entry *a, const struct gitconfig_entry *b)
{
	return streq(a->key, b->key) && streq(a->value, b->value);
}

/* Puts to in the place of each entry like from. to may be NULL. */
static void replace_entry(struct gitconfig *config, const struct gitconfig_entry *from,
			  const struct gitconfig_entry *to)
{
	AUTO(gitconfig) old = *config;
	*config = (struct gitconfig){ 0 };
	vec_each(entry, &old) {
		const struct gitconfig_entry *kept = is_same_entry(entry, from) ? to : entry;
		if (kept)
			add_entry(config, kept->key, kept->value);
	}
}

static char *secret_of(const struct gitconfig_entry *entry)
{
	return xasprintf("%s=%s", entry->key, entry->value);
}

void git_config_list_secrets(const struct buf *text, struct strv *secrets)
{
	AUTO(tool_list) tools = { 0 };
	AUTO(gitconfig) real = { 0 };
	tool_list_read(&tools);
	gitconfig_parse(&real, text);
	vec_each(entry, &real) {
		AUTO(gitconfig) shown = { 0 };
		AUTO(strv) altered = { 0 };
		shorten_entry(&tools, text, entry, &shown, &altered);
		if (altered.len)
			strv_take(secrets, secret_of(entry));
	}
}

/* Returns whether ours, which has been parsed from text, had any. */
static bool drop_passed(const struct tool_list *tools, const struct buf *text, const struct redact_keep *keep,
			struct gitconfig *ours)
{
	AUTO(gitconfig) old = *ours;
	AUTO(strv) altered = { 0 };
	*ours = (struct gitconfig){ 0 };
	vec_each(entry, &old) {
		AUTO_FREE char *secret = secret_of(entry);
		if (redact_was_passed(keep, secret))
			shorten_entry(tools, text, entry, ours, &altered);
		else
			add_entry(ours, entry->key, entry->value);
	}
	return altered.len > 0;
}

bool git_config_redact_like(const struct buf *real, const struct buf *text, const struct redact_keep *keep,
			    struct buf *out)
{
	bool keeps_all = keep && keep->whole_file;
	AUTO(tool_list) tools = { 0 };
	AUTO(gitconfig) host = { 0 };
	AUTO(gitconfig) ours = { 0 };
	gitconfig_parse(&host, real);
	if (!gitconfig_parse(&ours, text) || (keeps_all && !redact_has_placeholder(text)))
		return false;
	tool_list_read(&tools);
	bool has_secret =
		(!keeps_all && drop_passed(&tools, text, keep, &ours)) || secret_rule_matches_value(buf_text(real));
	vec_each(entry, &host) {
		AUTO(gitconfig) shown = { 0 };
		AUTO(strv) altered = { 0 };
		shorten_entry(&tools, real, entry, &shown, &altered);
		has_secret |= altered.len > 0;
		if (altered.len && !keeps_all)
			replace_entry(&ours, entry, shown.items);
		else if (altered.len && shown.len)
			replace_entry(&ours, shown.items, entry);
		else if (altered.len)
			add_entry(&ours, entry->key, entry->value);
	}
	buf_puts(out, keeps_all ? "" : HEADING);
	format(&ours, &(struct strv){ 0 }, out);
	return has_secret;
}

/* Of the host's keys that hold a secret, or held one. */
static bool changes_secret(const struct strv *keys, const struct gitconfig *ours,
			   const struct gitconfig *const *versions)
{
	vec_each(key, keys) {
		const struct gitconfig *const *version = versions;
		while (*version && !gitconfig_same_values(ours, *version, *key))
			version++;
		if (!*version)
			return true;
	}
	return false;
}

bool git_config_merge(const struct buf *base, const struct buf *host, const struct buf *ours,
		      struct redacted_merge *merge)
{
	enum { SECRET_LIMIT = 1000 }; /* Each is compared with all the keys. */
	AUTO(gitconfig) was = { 0 };
	AUTO(gitconfig) theirs = { 0 };
	AUTO(gitconfig) mine = { 0 };
	AUTO(gitconfig) was_shown = { 0 };
	AUTO(gitconfig) is_shown = { 0 };
	AUTO(strv) secret = { 0 };
	if (!gitconfig_parse(&was, base) || !gitconfig_parse(&theirs, host) || !gitconfig_parse(&mine, ours))
		return false;
	shorten(base, &was, &was_shown, &secret);
	shorten(host, &theirs, &is_shown, &secret);
	strv_sort_unique(&secret);
	if (secret.len > SECRET_LIMIT)
		return false;
	merge->leaves_out = changes_secret(
		&secret, &mine, (const struct gitconfig *const[]){ &was_shown, &is_shown, &was, &theirs, NULL });

	/* A key that neither the base nor the sandbox has stays as the host has it. */
	AUTO(buf) from = { 0 };
	AUTO(buf) to = { 0 };
	format(&was_shown, &secret, &from);
	format(&mine, &secret, &to);
	if (buf_equal(&from, &to)) {
		buf_add(&merge->content, buf_text(host), host->len);
		return true;
	}
	if (gitconfig_merge(&from, host, &to, &merge->content))
		return true;
	merge->conflicts = true;
	buf_free(&merge->content);
	buf_free(&from);
	format(&is_shown, &secret, &from);
	return gitconfig_merge(&from, host, &to, &merge->content);
}

bool git_log_redact(const struct buf *text, struct buf *out)
{
	const char *done = buf_text(text);
	for (const char *at = done; (at = strstr(at, "://"));) {
		const char *end = at + strcspn(at, " \t\n");
		AUTO_FREE char *url = xstrndup(at, (size_t)(end - at));
		if (secret_rule_matches_value(url)) {
			AUTO_FREE char *rest = secret_rule_strip_logins(url);
			buf_add(out, done, (size_t)(at - done));
			buf_puts(out, rest ? rest : "://" PLACEHOLDER);
			done = end;
		}
		at = end;
	}
	buf_add(out, done, (size_t)(buf_text(text) + text->len - done));
	return done != buf_text(text);
}
