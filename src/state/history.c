#include "state/history.h"

#include <errno.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "config/secret_rule.h"

/* Ends the name of the earlier file, and of no sandbox. */
#define EARLIER "~"
#define WITHHELD "[withheld]"

enum { FILE_LIMIT = 512 << 10, FIELD_LIMIT = 1024 };

char *history_directory(const struct sandbox *sandbox)
{
	AUTO_FREE char *state = path_parent(sandbox_original(sandbox)->path);
	return path_join(state, "history");
}

static char *path_of(const struct sandbox *sandbox, const char *suffix)
{
	AUTO_FREE char *dir = history_directory(sandbox);
	return xasprintf("%s/%s%s", dir, path_name(sandbox_original(sandbox)->path), suffix);
}

static void add_word(struct buf *out, char *word)
{
	char *url = strstr(word, "://");
	if (url)
		url[strcspn(url, "?#")] = 0;
	const char *equals = strchr(word, '=');
	AUTO_FREE char *name = equals ? xstrndup(word, (size_t)(equals - word)) : NULL;
	bool is_secret = secret_rule_matches_value(word) || (name && secret_rule_matches(name, equals + 1));
	buf_puts(out, is_secret ? WITHHELD : word);
}

static void add_field(struct buf *out, const char *field)
{
	AUTO_FREE char *text = xstrndup(field, FIELD_LIMIT);
	size_t name = strcspn(text, "=");
	buf_printf(out, "%.*s=", (int)name, text);
	for (char *rest = text + name + !!text[name]; rest;) {
		add_word(out, strsep(&rest, " "));
		buf_add(out, rest ? " " : "", 1);
	}
}

static int open_to_append(const struct sandbox *sandbox, const char *path)
{
	int flags = O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
	int file = open(path, flags, 0600);
	if (file >= 0 || errno != ENOENT)
		return file;
	AUTO_FREE char *dir = history_directory(sandbox);
	mkdir(dir, 0700);
	return open(path, flags, 0600);
}

/* Of two processes that find the file too long, the second finds it under another name. */
static void rotate(const struct sandbox *sandbox, const char *path, int file)
{
	if (lseek(file, 0, SEEK_CUR) < FILE_LIMIT || flock(file, LOCK_EX | LOCK_NB) < 0)
		return;
	AUTO_FREE char *earlier = path_of(sandbox, EARLIER);
	AUTO_FD int named = file_open_regular(AT_FDCWD, path);
	if (fd_same_file(named, file))
		(void)rename(path, earlier);
}

void history_add(const struct sandbox *sandbox, const char *kind, const char *text, const char *const *details)
{
	AUTO(buf) event = { 0 };
	AUTO_FREE char *when = xasprintf("time=%lld", (long long)time(NULL));
	AUTO_FREE char *what = xasprintf("event=%s", kind);
	AUTO_FREE char *line = xasprintf("text=%s", text);
	/* The first NUL ends whatever a full disk has left of the event before. */
	buf_add(&event, "", 1);
	add_field(&event, when);
	add_field(&event, what);
	add_field(&event, line);
	for (; details && *details; details++)
		add_field(&event, *details);
	buf_add(&event, "end", sizeof("end"));

	AUTO_FREE char *path = path_of(sandbox, "");
	AUTO_FD int file = sandbox->dir < 0 ? -1 : open_to_append(sandbox, path);
	if (file >= 0 && write_all(file, event.data, event.len) == 0)
		rotate(sandbox, path, file);
}

static void parse_events(struct buf *unread, struct history_events *events)
{
	AUTO(strv) fields = { 0 };
	size_t used = 0;
	for (size_t at = 0; at < unread->len && memchr(unread->data + at, 0, unread->len - at);) {
		const char *field = unread->data + at;
		bool is_first = text_after(field, "time=");
		at += strlen(field) + 1;
		if (is_first)
			strv_free(&fields);
		if (streq(field, "end") && fields.len) {
			vec_push(events, fields);
			fields = (struct strv){ 0 };
			used = at;
		} else if (is_first || fields.len) {
			strv_add(&fields, field);
		}
	}
	if (used) {
		memmove(unread->data, unread->data + used, unread->len - used);
		buf_truncate(unread, unread->len - used);
	}
}

int history_read(struct history_reader *reader, struct history_events *events)
{
	AUTO_FREE char *path = path_of(reader->sandbox, "");
	AUTO_FREE char *earlier = path_of(reader->sandbox, EARLIER);
	AUTO_FD int latest = file_open_regular(AT_FDCWD, path);
	if (latest < 0 && errno != ENOENT)
		return -1;
	if (reader->file < 0)
		reader->file = file_open_regular(AT_FDCWD, earlier);
	if (reader->file >= 0 && read_all(reader->file, SIZE_MAX, &reader->unread) < 0)
		return -1;
	if (latest >= 0 && !fd_same_file(latest, reader->file) &&
	    read_all(replace_fd(&reader->file, take_fd(&latest)), SIZE_MAX, &reader->unread) < 0)
		return -1;
	parse_events(&reader->unread, events);
	return 0;
}

void history_reader_free(struct history_reader *reader)
{
	close_fd(&reader->file);
	buf_free(&reader->unread);
}

void history_events_free(struct history_events *events)
{
	vec_free(events, strv_free);
}

void history_move(const struct sandbox *from, const struct sandbox *to)
{
	for (const char *const *suffix = ARGV(EARLIER, ""); *suffix; suffix++) {
		AUTO_FREE char *old = path_of(from, *suffix);
		AUTO_FREE char *new = path_of(to, *suffix);
		(void)rename(old, new);
	}
}

void history_remove(const struct sandbox *sandbox)
{
	AUTO_FREE char *dir = history_directory(sandbox);
	for (const char *const *suffix = ARGV(EARLIER, ""); *suffix; suffix++) {
		AUTO_FREE char *path = path_of(sandbox, *suffix);
		unlink(path);
	}
	rmdir(dir);
}
