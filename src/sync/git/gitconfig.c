#include "sync/git/gitconfig.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "config/expand.h"

static const struct gitconfig_entry *next_with(const struct gitconfig *config, const char *key, size_t *at)
{
	while (*at < config->len)
		if (streq(config->items[(*at)++].key, key))
			return &config->items[*at - 1];
	return NULL;
}

bool gitconfig_same_values(const struct gitconfig *a, const struct gitconfig *b, const char *key)
{
	for (size_t i = 0, j = 0;;) {
		const struct gitconfig_entry *first = next_with(a, key, &i);
		const struct gitconfig_entry *second = next_with(b, key, &j);
		if (!first || !second || !streq(first->value, second->value))
			return !first && !second;
	}
}

static void add_lines(struct buf *out, const char *start, const char *end)
{
	buf_add(out, start, (size_t)(end - start));
	if (out->len && out->data[out->len - 1] != '\n')
		buf_puts(out, "\n");
}

bool gitconfig_merge(const struct buf *base, const struct buf *host, const struct buf *ours, struct buf *merged)
{
	enum { KEY_LIMIT = 10000 }; /* Each key is compared with all the others. */
	AUTO(gitconfig) was = { 0 };
	AUTO(gitconfig) theirs = { 0 };
	AUTO(gitconfig) mine = { 0 };
	if (!gitconfig_parse(&was, base) || !gitconfig_parse(&theirs, host) || !gitconfig_parse(&mine, ours) ||
	    theirs.len + mine.len > KEY_LIMIT)
		return false;

	size_t done = 0;
	vec_each(entry, &theirs) {
		if (gitconfig_same_values(&was, &mine, entry->key) ||
		    gitconfig_same_values(&theirs, &mine, entry->key))
			continue;
		if (!gitconfig_same_values(&was, &theirs, entry->key))
			return false;
		size_t indent = entry->start;
		while (indent > done && strchr(" \t", host->data[indent - 1]))
			indent--;
		add_lines(merged, host->data + done, host->data + indent);
		done = entry->end;
	}
	add_lines(merged, buf_text(host) + done, buf_text(host) + host->len);

	AUTO(buf) section = { 0 };
	vec_each(entry, &mine) {
		AUTO(buf) header = { 0 };
		if (gitconfig_same_values(&was, &mine, entry->key) ||
		    gitconfig_same_values(&theirs, &mine, entry->key))
			continue;
		if (!gitconfig_same_values(&was, &theirs, entry->key))
			return false;
		gitconfig_add_header(&header, entry->key);
		buf_printf(merged, "%s\t", streq(buf_text(&section), header.data) ? "" : header.data);
		add_lines(merged, ours->data + entry->start, ours->data + entry->end);
		buf_truncate(&section, 0);
		buf_puts(&section, header.data);
	}
	return true;
}

bool gitconfig_is_include(const struct gitconfig_entry *entry)
{
	return streq(entry->key, "include.path") ||
	       (text_after(entry->key, "includeif.") && text_ends_with(entry->key, ".path"));
}

static void load(struct gitconfig *config, const char *path, const char *home, int depth)
{
	AUTO(buf) text = { 0 };
	AUTO(gitconfig) own = { 0 };
	if (depth > INCLUDE_DEPTH_LIMIT || file_read(AT_FDCWD, path, SMALL_FILE_LIMIT, &text) < 0)
		return;
	gitconfig_parse(&own, &text);

	AUTO_FREE char *dir = path_parent(path);
	for (size_t i = 0; i < own.len && config->len < GITCONFIG_ENTRY_LIMIT; i++) {
		struct gitconfig_entry *entry = &own.items[i];
		bool include = gitconfig_is_include(entry);
		AUTO_FREE char *named = include ? expand_home(entry->value, home) : NULL;
		char *value = include ? path_absolute(dir, named) : take_ptr(&entry->value);
		vec_push(config, (struct gitconfig_entry){ take_ptr(&entry->key), value });
		if (include)
			load(config, value, home, depth + 1);
	}
}

void gitconfig_load(struct gitconfig *config, const char *path, const char *home)
{
	load(config, path, home, 0);
}

static const char *path_from(const char *variable, const char *usual)
{
	const char *moved = getenv(variable);
	return moved && *moved == '/' ? moved : usual;
}

void gitconfig_load_global(struct gitconfig *config, const char *home)
{
	const char *xdg = getenv("XDG_CONFIG_HOME");
	AUTO_FREE char *newer = xdg && *xdg ? path_join(xdg, "git/config") : path_join(home, ".config/git/config");
	AUTO_FREE char *older = path_join(home, ".gitconfig");
	gitconfig_load(config, path_from("GIT_CONFIG_SYSTEM", "/etc/gitconfig"), home);
	gitconfig_load(config, newer, home);
	gitconfig_load(config, path_from("GIT_CONFIG_GLOBAL", older), home);
}

const char *gitconfig_value(const struct gitconfig *config, const char *key)
{
	vec_each_reverse(entry, config)
		if (streq(entry->key, key))
			return entry->value;
	return NULL;
}

bool gitconfig_is_on(const struct gitconfig *config, const char *key)
{
	const char *value = gitconfig_value(config, key);
	return value && text_index(ARGV("true", "yes", "on", "1"), value) >= 0;
}
