#include "plan/host/script_needs.h"

#include <ctype.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "config/tools/settings.h"
#include "plan/host/script_secrets.h"

/* Each path is a mount. */
enum { PATH_LIMIT = 64, DEPTH_LIMIT = 3 };

static const char *const manifests[] = { "package.json", "pyproject.toml", NULL };
static const char *const libraries[] = { "node_modules", ".venv", "uv.lock", NULL };

static bool is_name_part(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '-';
}

/* By its whole name, or as a module: without its ending, in a line that imports. */
static bool mentions(const struct strv *lines, const char *name)
{
	AUTO_FREE char *stem = xstrndup(name, strcspn(name + 1, ".") + 1);
	vec_each(line, lines) {
		const char *word = strstr(*line, "import") || strstr(*line, "require") ? stem : name;
		for (const char *at = *line; (at = strstr(at, word)); at++)
			if ((at == *line || !is_name_part(at[-1])) && !is_name_part(at[strlen(word)]))
				return true;
	}
	return false;
}

static void add_neighbours(const char *script, struct strv *paths);

/* Only scripts with the same ending count, so that no file of data or keys comes along. */
static void add_mentioned(const struct strv *lines, const char *ending, const char *parent, int depth,
			  struct strv *paths)
{
	AUTO_FD int dir = dir_open(AT_FDCWD, parent);
	AUTO(strv) dirs = { 0 };
	AUTO(strv) files = { 0 };
	if (dir < 0 || dir_list_apart(dir, &dirs, &files) < 0)
		return;
	vec_each(name, &files) {
		AUTO_FREE char *path = path_join(parent, *name);
		if (**name == '.' || !text_ends_with(*name, ending) || strv_has(paths, path) ||
		    paths->len >= PATH_LIMIT || !mentions(lines, *name))
			continue;
		strv_add(paths, path);
		add_neighbours(path, paths);
	}
	vec_each(name, &dirs) {
		AUTO_FREE char *path = path_join(parent, *name);
		if (**name != '.' && depth < DEPTH_LIMIT && mentions(lines, *name))
			add_mentioned(lines, ending, path, depth + 1, paths);
	}
}

static void add_neighbours(const char *script, struct strv *paths)
{
	const char *ending = strrchr(path_name(script), '.');
	AUTO_FREE char *parent = path_parent(script);
	AUTO_FREE char *text = ending ? file_read_text(AT_FDCWD, script) : NULL;
	AUTO(strv) lines = { 0 };
	if (!text)
		return;
	strv_split_words(&lines, text, "\n");
	add_mentioned(&lines, ending, parent, 0, paths);
}

/*
 * Adds the directory, or if that would show a secret, the rest of what is in it. Returns whether it is whole. Below
 * a name such as "auth" or "secrets", only files with the script's ending are taken for code.
 */
static bool add_code(const char *path, const char *ending, bool is_suspect, int depth, struct strv *paths)
{
	AUTO_FD int dir = dir_open(AT_FDCWD, path);
	AUTO(strv) dirs = { 0 };
	AUTO(strv) files = { 0 };
	AUTO(strv) parts = { 0 };
	bool is_whole = dir >= 0 && depth < TREE_DEPTH_LIMIT && dir_list_apart(dir, &dirs, &files) == 0;
	vec_each(name, &files) {
		if (name_suggests_secret(*name) || (is_suspect && !same_text(strrchr(*name, '.'), ending)))
			is_whole = false;
		else
			strv_take(&parts, path_join(path, *name));
	}
	vec_each(name, &dirs) {
		AUTO_FREE char *below = path_join(path, *name);
		if (text_is_one_of(*name, libraries))
			strv_add(&parts, below);
		else if (**name == '.' ||
			 !add_code(below, ending, is_suspect || name_suggests_secret(*name), depth + 1, &parts))
			is_whole = false;
	}
	if (is_whole)
		strv_add(paths, path);
	for (size_t i = 0; !is_whole && i < parts.len && paths->len < PATH_LIMIT; i++)
		strv_add(paths, parts.items[i]);
	return is_whole;
}

static bool add_existing(const char *dir, const char *const *names, struct strv *paths)
{
	size_t before = paths->len;
	for (; *names; names++) {
		AUTO_FREE char *path = path_join(dir, *names);
		if (file_exists(AT_FDCWD, path))
			strv_add(paths, path);
	}
	return paths->len > before;
}

/* Of a package, the directory that holds its code is shown. No package starts at the top of the home. */
static void add_package(const char *script, const char *home, struct strv *paths)
{
	AUTO_FREE char *code = xstrdup(script);
	for (int depth = 0; depth < DEPTH_LIMIT; depth++) {
		AUTO_FREE char *dir = path_parent(code);
		if (!path_inside(dir, home))
			return;
		if (add_existing(dir, manifests, paths)) {
			add_existing(dir, libraries, paths);
			if (depth)
				add_code(code, strrchr(path_name(script), '.'), false, 0, paths);
			return;
		}
		replace_text(&code, take_ptr(&dir));
	}
}

static bool declares_command(const char *package, const char *script)
{
	AUTO_FREE char *manifest = path_join(package, "package.json");
	AUTO(buf) text = { 0 };
	AUTO(settings) settings = { 0 };
	if (file_read(AT_FDCWD, manifest, SMALL_FILE_LIMIT, &text) == 0)
		settings_parse(&settings, FORMAT_JSON, &text);
	vec_each(setting, &settings) {
		bool is_command = streq(setting->key, "bin") || text_after(setting->key, "bin.");
		AUTO_FREE char *path = is_command ? path_absolute(package, setting->value) : NULL;
		if (same_text(path, script))
			return true;
	}
	return false;
}

/* The rest of a checkout, such as its notes and its data, is someone's work. */
static void add_code_of_package(const char *package, const char *script, struct strv *paths)
{
	AUTO_FD int dir = dir_open(AT_FDCWD, package);
	AUTO(strv) dirs = { 0 };
	AUTO(strv) files = { 0 };
	if (dir < 0 || dir_list_apart(dir, &dirs, &files) < 0)
		return;
	add_existing(package, ARGV("package.json", "node_modules"), paths);
	vec_each(name, &files)
		if (**name != '.' && paths->len < PATH_LIMIT &&
		    text_matches_any(*name, ARGV("*.js", "*.[cm]js"), 0))
			strv_take(paths, path_join(package, *name));
	vec_each(name, &dirs) {
		AUTO_FREE char *path = path_join(package, *name);
		if (path_within(script, path) || text_is_one_of(*name, ARGV("build", "dist", "lib", "out", "src")))
			add_code(path, ".js", false, 0, paths);
	}
}

void script_needs_of_command(const struct facts *facts, const char *real, struct strv *paths)
{
	AUTO_FREE char *dir = path_parent(real);
	for (int depth = 0; depth < DEPTH_LIMIT && path_inside(dir, facts->user->real_home); depth++) {
		if (declares_command(dir, real)) {
			add_code_of_package(dir, real, paths);
			return;
		}
		replace_text(&dir, path_parent(dir));
	}
}

void script_needs_list(const struct facts *facts, const char *script, struct strv *paths)
{
	AUTO(resolved) found = { 0 };
	if (resolve(script, &found) < 0 || !path_inside(found.real, facts->user->real_home) ||
	    facts_planted_link(facts, &found) || facts_writable_root(facts, found.real))
		return;
	add_neighbours(found.real, paths);
	add_package(found.real, facts->user->real_home, paths);
}
