#include "sync/secrets/dotenv.h"

#include <ctype.h>

#include "base/strv.h"
#include "base/text.h"
#include "base/utf8.h"
#include "config/expand.h"
#include "config/secret_rule.h"

#define BLANKS " \t"

/* An assignment, which may span lines, or any other line. */
struct entry {
	char *id;    /* first, for compare_strings(): what it has in common with its versions in other texts */
	char *text;  /* without its line end */
	char *shown; /* the same without its secrets; NULL if it has none */
	const char *line_end;
	struct buf following; /* in a merge: the lines to put after it */
};

struct dotenv {
	VEC(struct entry) entries;
	VEC(struct entry *) by_id;
	size_t mark; /* the length of its byte order mark */
};

static void entry_free(struct entry *entry)
{
	free(entry->id);
	free(entry->text);
	free(entry->shown);
	buf_free(&entry->following);
}

static void dotenv_free(struct dotenv *file)
{
	vec_free(&file->entries, entry_free);
	free(file->by_id.items);
}

/* The parts of a line that assigns, or did so before it was commented out. */
struct assignment {
	const char *name; /* NULL for any other line */
	size_t name_len;
	const char *value;
	bool is_comment;
};

static struct assignment find_assignment(const char *line)
{
	struct assignment found = { .is_comment = line[strspn(line, BLANKS)] == '#' };
	const char *at = line + strspn(line, BLANKS "#;");
	for (const char *const *word = ARGV("export", "set", "declare -x", "readonly"); *word; word++) {
		const char *rest = text_after(at, *word);
		if (rest && isblank((unsigned char)*rest) && rest[strspn(rest, BLANKS)] != '=')
			at = rest + strspn(rest, BLANKS);
	}
	at += *at == '"' || *at == '\'';
	const char *end = at;
	while (isalnum((unsigned char)*end) || (*end && strchr("_.-", *end)))
		end++;
	const char *sign = end + strspn(end, BLANKS "\"'");
	/* In a comment, a word before a colon is prose. */
	if (end > at && (*sign == '=' || (*sign == ':' && !found.is_comment && isblank((unsigned char)sign[1]))))
		found = (struct assignment){ at, (size_t)(end - at), sign + 1 + strspn(sign + 1, BLANKS),
					     found.is_comment };
	return found;
}

static bool is_quote(char byte)
{
	return byte == '"' || byte == '\'' || byte == '`';
}

/* Where the value's closing quote is, or NULL. */
static const char *find_closing_quote(const char *value)
{
	for (const char *at = value + 1; is_quote(*value) && *at; at++) {
		if (*at == *value)
			return at;
		at += *at == '\\' && *value == '"' && at[1];
	}
	return NULL;
}

/* An entry goes on to its closing quote, past a backslash at the end of a line, and to the end of a private key. */
static const char *find_end(const char *line)
{
	struct assignment assignment = find_assignment(line);
	const char *quote = assignment.name && !assignment.is_comment ? find_closing_quote(assignment.value) : NULL;
	const char *end = strchrnul(quote ? quote : line, '\n');
	while (assignment.name && !assignment.is_comment && *end && end[end[-1] == '\r' ? -2 : -1] == '\\')
		end = strchrnul(end + 1, '\n');
	size_t len = (size_t)(end - line);
	if (!memmem(line, len, "-----BEGIN", strlen("-----BEGIN")) ||
	    !memmem(line, len, "PRIVATE KEY", strlen("PRIVATE KEY")) ||
	    memmem(line, len, "-----END", strlen("-----END")))
		return end;
	const char *last = strstr(end, "-----END");
	return last ? strchrnul(last, '\n') : strchr(end, '\0');
}

/* Without its quotes and its comment. For the caller to free. */
static char *bare_value(const char *value)
{
	const char *quote = find_closing_quote(value);
	if (quote && strchr(BLANKS "#", quote[1]))
		return xstrndup(value + 1, (size_t)(quote - value - 1));
	size_t len = 0;
	while (value[len] && !(value[len] == '#' && isblank((unsigned char)(value + len)[-1])))
		len++;
	while (len && isblank((unsigned char)value[len - 1]))
		len--;
	return xstrndup(value, len);
}

/* A ${NAME} is no secret, while $NAME may be a password. For the caller to free. */
static char *without_references(const char *value)
{
	AUTO(buf) rest = { 0 };
	for (const char *at = value; *at; at++) {
		const char *name = text_after(at, "${");
		size_t len = name ? variable_name_length(name) : 0;
		if (len && name[len] == '}')
			at = name + len;
		else
			buf_add(&rest, at, 1);
	}
	return xstrdup(buf_text(&rest));
}

/* A URL keeps its shape, since programs parse it as they start. */
static char *with_placeholder(const char *text, const struct assignment *assignment, const char *name,
			      const char *value)
{
	int before = (int)(assignment->value - text);
	AUTO_FREE char *quote = xstrndup(assignment->value, is_quote(*assignment->value));
	AUTO_FREE char *url = secret_rule_strip_logins(value);
	if (!url || secret_rule_matches(name, url))
		return xasprintf("%.*s%s" PLACEHOLDER "%s", before, text, quote, quote);
	const char *host = strstr(url, "://") + strlen("://");
	return xasprintf("%.*s%s%.*s" PLACEHOLDER "@%s%s", before, text, quote, (int)(host - url), url, host,
			 quote);
}

/* NULL if the entry has no secret. The comment after a secret goes too, since it often holds the previous one. */
static char *redact_entry(const char *text, const struct redact_keep *keep)
{
	struct assignment assignment = find_assignment(text);
	if (!assignment.name)
		return secret_rule_matches_value(text) ? xstrdup("# " PLACEHOLDER) : NULL;
	AUTO_FREE char *name = xstrndup(assignment.name, assignment.name_len);
	AUTO_FREE char *value = bare_value(assignment.value);
	if ((keep && keep->keeps(keep->context, name)) || streq(value, PLACEHOLDER))
		return NULL;
	AUTO_FREE char *literal = without_references(value);
	if (secret_rule_matches(name, literal))
		return with_placeholder(text, &assignment, name, value);
	const char *comment = strchr(assignment.value + strlen(value), '#');
	if (!comment || !secret_rule_matches_value(comment))
		return NULL;
	return xasprintf("%.*s# " PLACEHOLDER, (int)(comment - text), text);
}

static const char *shown_text(const struct entry *entry)
{
	return entry->shown ? entry->shown : entry->text;
}

/* False if it is not text. */
static bool parse(struct dotenv *file, const struct buf *text, const struct redact_keep *keep)
{
	const char *at = buf_text(text);
	if (strlen(at) != text->len)
		return false;
	file->mark = utf8_mark_length(at);
	for (at += file->mark; *at;) {
		const char *end = find_end(at);
		bool has_return = *end && end > at && end[-1] == '\r';
		struct entry entry = { .text = xstrndup(at, (size_t)(end - at) - has_return),
				       .line_end = has_return ? "\r\n"
						   : *end     ? "\n"
							      : "" };
		entry.shown = redact_entry(entry.text, keep);
		vec_push(&file->entries, entry);
		at = end + (*end != '\0');
	}
	return true;
}

bool dotenv_redact(const struct buf *text, const struct redact_keep *keep, struct buf *out)
{
	AUTO(dotenv) file = { 0 };
	if (!parse(&file, text, keep)) {
		buf_puts(out, "# " PLACEHOLDER "\n");
		return true;
	}
	bool has_secret = false;
	buf_add(out, buf_text(text), file.mark);
	vec_each(entry, &file.entries) {
		buf_printf(out, "%s%s", shown_text(entry), entry->line_end);
		has_secret |= entry->shown != NULL;
	}
	return has_secret;
}

static int by_id_and_place(const void *left, const void *right)
{
	const struct entry *a = *(const struct entry *const *)left;
	const struct entry *b = *(const struct entry *const *)right;
	int order = strcmp(a->id, b->id);
	return order ? order : (a > b) - (a < b);
}

/* An assignment goes by its name and any other line by its text, and several alike by their order. */
static void identify(struct dotenv *file)
{
	vec_each(entry, &file->entries) {
		struct assignment assignment = find_assignment(entry->text);
		entry->id = assignment.name && !assignment.is_comment
				    ? xasprintf("=%.*s", (int)assignment.name_len, assignment.name)
				    : xasprintf("#%s", shown_text(entry));
		vec_push(&file->by_id, entry);
	}
	vec_sort(&file->by_id, by_id_and_place);
	AUTO_FREE char *previous = NULL;
	size_t count = 0;
	vec_each(entry, &file->by_id) {
		count = same_text(previous, (*entry)->id) ? count + 1 : 0;
		replace_text(&previous, (*entry)->id);
		(*entry)->id = xasprintf("%zu%s", count, previous);
	}
	vec_sort(&file->by_id, by_id_and_place);
}

static bool parse_to_merge(struct dotenv *file, const struct buf *text)
{
	bool is_text = parse(file, text, NULL);
	identify(file);
	return is_text;
}

static int id_against_entry(const void *id, const void *entry)
{
	return strcmp(id, (*(const struct entry *const *)entry)->id);
}

static struct entry *find(const struct dotenv *file, const char *id)
{
	struct entry **found = file->by_id.len ? bsearch(id, file->by_id.items, file->by_id.len,
							 sizeof(struct entry *), id_against_entry)
					       : NULL;
	return found ? *found : NULL;
}

/* Whether ours is that entry, with its secret or as the sandbox was shown it. Either may be NULL. */
static bool is_version_of(const struct entry *ours, const struct entry *other)
{
	if (!ours || !other)
		return ours == other;
	return streq(ours->text, other->text) || streq(ours->text, shown_text(other));
}

static const char *text_as_kept(const struct entry *entry, const struct redact_keep *keep)
{
	AUTO_FREE char *shown = keep && keep->whole_file ? NULL : redact_entry(entry->text, keep);
	return shown ? entry->shown : entry->text;
}

void dotenv_list_passed(const struct buf *text, const struct redact_keep *keep, struct strv *secrets)
{
	AUTO(dotenv) file = { 0 };
	parse(&file, text, NULL);
	vec_each(entry, &file.entries)
		if (entry->shown && text_as_kept(entry, keep) == entry->text)
			strv_add(secrets, entry->text);
}

bool dotenv_redact_like(const struct buf *real, const struct buf *text, const struct redact_keep *keep,
			struct buf *out)
{
	AUTO(dotenv) host = { 0 };
	AUTO(dotenv) ours = { 0 };
	AUTO(strv) secrets = { 0 };
	if (!parse_to_merge(&host, real) || !parse_to_merge(&ours, text))
		return false;
	vec_each(entry, &host.entries)
		if (entry->shown)
			strv_add(&secrets, entry->text);
	strv_sort(&secrets);
	buf_add(out, buf_text(text), ours.mark);
	vec_each(entry, &ours.entries) {
		bool is_real = entry->shown &&
			       (strv_has_sorted(&secrets, entry->text) || redact_was_passed(keep, entry->text));
		const struct entry *own = is_real ? entry : find(&host, entry->id);
		bool is_hosts = own && own->shown && is_version_of(entry, own);
		buf_printf(out, "%s%s", is_hosts ? text_as_kept(own, keep) : entry->text, entry->line_end);
	}
	return true;
}

/* What the assignments to one name have in common. */
static const char *id_without_count(const struct entry *entry)
{
	return entry->id + strspn(entry->id, "0123456789");
}

/*
 * Whether the sandbox's version of an entry, which may be its absence, is to take the place of the host's. A second
 * assignment to one of secret_names, which is sorted, would override the secret.
 */
static bool takes_ours(const struct entry *base, const struct entry *host, const struct entry *ours,
		       const struct strv *secret_names, struct redacted_merge *merge)
{
	if (is_version_of(ours, base) || is_version_of(ours, host))
		return false;
	if ((host && host->shown) ||
	    (ours && (strstr(ours->text, PLACEHOLDER) || strv_has_sorted(secret_names, id_without_count(ours))))) {
		const char *name = text_after(id_without_count(ours ? ours : host), "=");
		if (name)
			strv_add(&merge->left_names, name);
		merge->leaves_out = true;
		return false;
	}
	merge->conflicts |= !is_version_of(base, host);
	return true;
}

/* An added quote or backslash could change a secret, or make it the value of a name under which it would show. */
static bool keeps_secrets(const struct dotenv *host, const struct buf *merged)
{
	AUTO(dotenv) result = { 0 };
	parse_to_merge(&result, merged);
	vec_each(entry, &host->entries) {
		const struct entry *kept = find(&result, entry->id);
		if (entry->shown && (!kept || !streq(kept->text, entry->text)))
			return false;
	}
	return true;
}

static void add_line(struct buf *out, size_t start, const char *text, const char *line_end)
{
	if (*text && out->len > start && out->data[out->len - 1] != '\n')
		buf_puts(out, line_end);
	buf_puts(out, text);
}

bool dotenv_merge(const struct buf *base, const struct buf *host, const struct buf *ours,
		  struct redacted_merge *merge)
{
	AUTO(dotenv) was = { 0 };
	AUTO(dotenv) theirs = { 0 };
	AUTO(dotenv) mine = { 0 };
	if (!parse_to_merge(&was, base) || !parse_to_merge(&theirs, host) || !parse_to_merge(&mine, ours))
		return false;
	const char *line_end = strstr(buf_text(host), "\r\n") ? "\r\n" : "\n";
	AUTO(strv) secret_names = { 0 };
	vec_each(entry, &theirs.entries)
		if (entry->shown)
			strv_add(&secret_names, id_without_count(entry));
	strv_sort(&secret_names);

	/* A new entry comes after the one that it follows inside. */
	struct buf *out = &merge->content;
	struct buf *place = out;
	buf_add(out, buf_text(host), theirs.mark);
	vec_each(entry, &mine.entries) {
		struct entry *own = find(&theirs, entry->id);
		if (own)
			place = &own->following;
		else if (takes_ours(find(&was, entry->id), NULL, entry, &secret_names, merge))
			buf_printf(place, "%s%s", entry->text, line_end);
	}
	vec_each(entry, &theirs.entries) {
		const struct entry *own = find(&mine, entry->id);
		const struct entry *taken =
			takes_ours(find(&was, entry->id), entry, own, &secret_names, merge) ? own : entry;
		if (taken)
			buf_printf(out, "%s%s", taken->text, entry->line_end);
		add_line(out, theirs.mark, buf_text(&entry->following), line_end);
	}
	return keeps_secrets(&theirs, out);
}
