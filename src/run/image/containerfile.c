#include "run/image/containerfile.h"

#include <stdlib.h>
#include <strings.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/text.h"
#include "base/utf8.h"
#include "base/vec.h"

/* Trimmed, and without blank lines and comments. */
static void split_lines(const char *text, struct strv *lines)
{
	AUTO(strv) raw = { 0 };
	text += utf8_mark_length(text);
	strv_split(&raw, text, strlen(text), '\n');
	vec_each(line, &raw) {
		const char *trimmed = text_trim(*line);
		if (*trimmed && *trimmed != '#')
			strv_add(lines, trimmed);
	}
}

static void read_from(struct containerfile *file, const struct strv *words, struct strv *stages)
{
	size_t at = 1;
	while (at < words->len && text_after(words->items[at], "--"))
		at++;
	if (at < words->len && !streq(words->items[at], "scratch") && !strv_has(stages, words->items[at])) {
		const char *base = words->items[at];
		strv_add(&file->bases, base);
		file->reads_all |=
			text_after(base, "oci") || text_after(base, "dir:") || text_after(base, "docker-archive:");
	}
	if (at + 2 < words->len)
		strv_add(stages, words->items[at + 2]);
}

/* Quotes, variables, JSON and here-documents are not followed up. */
static void read_copy(struct containerfile *file, const struct strv *words, const struct strv *stages)
{
	for (size_t i = 1; i + 1 < words->len; i++) {
		const char *word = words->items[i];
		const char *other = text_after(word, "--from=");
		if (other && !strv_has(stages, other) && other[strspn(other, "0123456789")])
			strv_add(&file->bases, other);
		if (other)
			return;
		if (text_after(word, "--") || strstr(word, "://"))
			continue;
		strv_take(&file->inputs, path_absolute("/", word));
		file->reads_all |= strpbrk(word, "\"'$[<\\`") || streq(*vec_last(&file->inputs), "/");
	}
}

void containerfile_read(struct containerfile *file, const char *text)
{
	AUTO(strv) lines = { 0 };
	AUTO(strv) stages = { 0 };
	AUTO(buf) instruction = { 0 };
	split_lines(text, &lines);
	vec_each(line, &lines) {
		bool continues = text_ends_with(*line, "\\");
		buf_printf(&instruction, "%.*s ", (int)strlen(*line) - continues, *line);
		if (continues && line != vec_last(&lines))
			continue;
		AUTO(strv) words = { 0 };
		file->reads_all |= strstr(instruction.data, "--mount") || text_ends_with(*line, "`");
		strv_split_words(&words, instruction.data, " \t");
		buf_truncate(&instruction, 0);
		int verb = words.len ? text_index(ARGV("FROM", "COPY", "ADD"), words.items[0]) : -1;
		if (verb == 0)
			read_from(file, &words, &stages);
		else if (verb > 0)
			read_copy(file, &words, &stages);
	}
}

/* A pattern also covers all that lies below what it matches. */
static bool is_exactly(const char *pattern, const char *dir)
{
	AUTO_FREE char *parent = path_parent(dir);
	return pattern_covers(pattern, dir, true) &&
	       (!*parent || strstr(pattern, "**") || !pattern_covers(pattern, parent, true));
}

bool containerfile_reads(const struct containerfile *file, const char *path, bool is_dir)
{
	if (file->reads_all || patterns_cover(&file->inputs, path, is_dir))
		return true;
	for (size_t i = 0; is_dir && i < file->inputs.len; i++) {
		AUTO_FREE char *above = path_parent(file->inputs.items[i]);
		for (; !streq(above, "/"); replace_text(&above, path_parent(above)))
			if (is_exactly(above, path))
				return true;
	}
	return false;
}

void containerfile_free(struct containerfile *file)
{
	strv_free(&file->bases);
	strv_free(&file->inputs);
}

void containerfile_read_ignored(const char *text, struct strv *patterns)
{
	AUTO(strv) lines = { 0 };
	split_lines(text, &lines);
	vec_each(line, &lines)
		if (**line == '!')
			return;
	vec_each(line, &lines)
		strv_take(patterns, path_absolute("/", *line));
}
