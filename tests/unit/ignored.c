#include <endian.h>

#include "base/sys/fd.h"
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

static int index_of(const char *const *paths, uint32_t count)
{
	static const char zeros[BEFORE_PATH];
	AUTO(buf) index = { 0 };
	buf_puts(&index, "DIRC");
	buf_add(&index, (uint32_t[]){ htobe32(2), htobe32(count) }, 2 * sizeof(uint32_t));
	for (; *paths; paths++) {
		buf_add(&index, zeros, BEFORE_PATH);
		buf_puts(&index, *paths);
		buf_add(&index, zeros, ALIGNMENT - (BEFORE_PATH + strlen(*paths)) % ALIGNMENT);
	}
	buf_add(&index, zeros, HASH_SIZE);
	return memory_file(index.data, index.len);
}

TEST(an_index_covers_its_entries_their_directories_and_what_it_leaves_out)
{
	AUTO_FD int index = index_of(ARGV("dist.js", "dist/a/b", "sparse/", "zz"), 4);
	AUTO(index_paths) paths = { 0 };
	ck_assert(index_paths_read(&paths, index, INDEX_SIZE_LIMIT, HASH_SIZE));
	for (const char *const *path = ARGV("dist.js", "dist", "dist/a", "sparse", "sparse/x/y", "zz"); *path;
	     path++)
		ck_assert_msg(index_paths_cover(&paths, *path), "%s", *path);
	for (const char *const *path = ARGV("a", "dis", "dist/b", "dist/a/b/c", "sparser", "zzz"); *path; path++)
		ck_assert_msg(!index_paths_cover(&paths, *path), "%s", *path);
}

TEST(an_index_that_ends_early_is_refused)
{
	AUTO_FD int index = index_of(ARGV("a"), 2);
	AUTO(index_paths) paths = { 0 };
	ck_assert(!index_paths_read(&paths, index, INDEX_SIZE_LIMIT, HASH_SIZE));
	ck_assert(!index_paths_cover(&paths, "a"));
}

TEST(a_large_index_has_each_of_its_paths_whole)
{
	enum { COUNT = 20000, LENGTHS = 301 };
	AUTO(strv) all = { 0 };
	for (int i = 0; i < COUNT; i++)
		strv_take(&all, xasprintf("%05d/%0*d", i, i % LENGTHS, i));
	AUTO_FD int index = index_of((const char *const *)all.items, COUNT);
	AUTO(index_paths) paths = { 0 };
	ck_assert(!index_paths_read(&paths, index, COUNT, HASH_SIZE));
	ck_assert(index_paths_read(&paths, index, INDEX_SIZE_LIMIT, HASH_SIZE));
	size_t found = 0;
	vec_each(path, &all)
		found += index_paths_cover(&paths, *path);
	ck_assert_uint_eq(found, COUNT);
}
