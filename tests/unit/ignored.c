#include "sync/ignored/gitignore.h"
#include "sync/ignored/index_paths.h"
#include "unit.h"

/* A path that ends in a slash is a directory. */
static const struct {
	const char *text;
	const char *path;
	bool is_ignored;
} cases[] = {
	{ "*.o", "src/a.o", true },
	{ "/a.o", "src/a.o", false },
	{ "src/*.o", "src/a.o", true },
	{ "src/*.o", "lib/src/a.o", false },
	{ "out/", "out", false },
	{ "out/", "a/out/", true },
	{ "*.o\n!a.o", "a.o", false },
	{ "!a.o\n*.o", "a.o", true },
	{ "a/**", "a/", false },
	{ "a/**", "a/b/c", true },
	{ "a/**/z", "a/z", true },
	{ "**/b/**/z", "a/b/b/z/z", true },
	{ "**/b/z", "a/b/c/z", false },
	{ "#a", "#a", false },
	{ "\\#a", "#a", true },
	{ "\\!a", "!a", true },
	{ "a  ", "a", true },
	{ "a\\ ", "a ", true },
	{ " a", "a", false },
	{ "A", "a", false },
	{ "\xef\xbb\xbfx\r\ny\r\n", "x", true },
	{ "/\n!\n//\n\\", "a/", false },
};

TEST_EACH(a_gitignore_means_what_it_does_to_git, cases)
{
	AUTO(buf) text = { 0 };
	AUTO(strv) parts = { 0 };
	AUTO(gitignore) patterns = { 0 };
	const char *path = cases[row].path;
	buf_puts(&text, cases[row].text);
	gitignore_parse(&patterns, &text);
	strv_split(&parts, path, strlen(path), '/');
	const struct gitignore_pattern *found = gitignore_match(&patterns, (const char *const *)parts.items,
								parts.len, path[strlen(path) - 1] == '/', 0);
	ck_assert_int_eq(found && !found->negated, cases[row].is_ignored);
}

enum { HASH_SIZE = 20, BEFORE_PATH = 62, ALIGNMENT = 8 };

static struct buf index_of(const char *const *paths, char count)
{
	static const char zeros[BEFORE_PATH];
	struct buf index = { 0 };
	buf_add(&index, (const char[]){ 'D', 'I', 'R', 'C', 0, 0, 0, 2, 0, 0, 0, count }, 3 * sizeof(uint32_t));
	for (; *paths; paths++) {
		buf_add(&index, zeros, BEFORE_PATH);
		buf_puts(&index, *paths);
		buf_add(&index, zeros, ALIGNMENT - (BEFORE_PATH + strlen(*paths)) % ALIGNMENT);
	}
	buf_add(&index, zeros, HASH_SIZE);
	return index;
}

TEST(an_index_covers_its_entries_their_directories_and_what_it_leaves_out)
{
	struct buf index = index_of(ARGV("dist.js", "dist/a/b", "sparse/", "zz"), 4);
	AUTO(index_paths) paths = { 0 };
	ck_assert(index_paths_parse(&paths, &index, HASH_SIZE));
	for (const char *const *path = ARGV("dist.js", "dist", "dist/a", "sparse", "sparse/x/y", "zz"); *path;
	     path++)
		ck_assert_msg(index_paths_cover(&paths, *path), "%s", *path);
	for (const char *const *path = ARGV("a", "dis", "dist/b", "dist/a/b/c", "sparser", "zzz"); *path; path++)
		ck_assert_msg(!index_paths_cover(&paths, *path), "%s", *path);
}

TEST(an_index_that_ends_early_is_refused)
{
	struct buf index = index_of(ARGV("a"), 2);
	AUTO(index_paths) paths = { 0 };
	ck_assert(!index_paths_parse(&paths, &index, HASH_SIZE));
	ck_assert(!index_paths_cover(&paths, "a"));
}
