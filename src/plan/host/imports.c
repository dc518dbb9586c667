#include "plan/host/imports.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "base/utf8.h"
#include "config/expand.h"
#include "plan/host/unasked.h"

/* Each path is a mount. */
enum { PATH_LIMIT = 64 };

/* The agents take no import from code, whether in a block or between backticks. */
static void list_names(char *text, struct strv *names)
{
	bool in_block = false;
	for (char *line; (line = strsep(&text, "\r\n"));) {
		line = text_trim(line);
		bool is_fence = text_after(line, "```") || text_after(line, "~~~");
		in_block ^= is_fence;
		for (char *prose; !in_block && !is_fence && (prose = strsep(&line, "`")); strsep(&line, "`"))
			for (char *word; (word = strsep(&prose, " \t"));)
				if (*word == '@' && word[1])
					strv_take(names, xstrndup(word + 1, strcspn(word + 1, "#")));
	}
}

/* written is the directory around the importer that a sandbox of another project could write; or NULL. */
static void add_file(const struct facts *facts, const char *importer, const char *name, const char *written,
		     struct strv *paths, struct report *report)
{
	AUTO(resolved) found = { 0 };
	AUTO_FREE char *dir = path_parent(importer);
	AUTO_FREE char *path = path_absolute(dir, name);
	if (paths->len >= PATH_LIMIT || strv_has(paths, path) || resolve(path, &found) < 0 || found.type != S_IFREG)
		return;
	if (!written || path_within(found.real, written))
		strv_add(paths, path);
	else if (!unasked_is_shown(facts, found.real))
		unasked_warn(facts, path, "an import", "is named by a file that a sandbox can change", report);
}

/* A relative path may start beside a link, or beside what that leads to. */
static void add_imports(const struct facts *facts, const char *file, struct strv *paths, struct report *report)
{
	AUTO(resolved) found = { 0 };
	AUTO(strv) names = { 0 };
	if (resolve(file, &found) < 0 || unasked_is_planted(facts, &found) || facts_withholds(facts, file))
		return;
	const char *written = written_root(&facts->written, found.real);
	AUTO_FREE char *text = file_read_text(AT_FDCWD, found.real);
	if (text)
		list_names(text + utf8_mark_length(text), &names);
	vec_each(name, &names) {
		AUTO_FREE char *path = expand_home(*name, facts->user->home);
		if (*path != '/' && !streq(file, found.real))
			add_file(facts, file, path, written, paths, report);
		add_file(facts, found.real, path, written, paths, report);
	}
}

void imports_list(const struct facts *facts, const char *file, struct strv *paths, struct report *report)
{
	size_t done = paths->len;
	add_imports(facts, file, paths, report);
	for (; done < paths->len; done++)
		add_imports(facts, paths->items[done], paths, report);
}
