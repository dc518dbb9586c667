/* The same bytes as a .gitignore and as an index that a sandbox wrote. */
#include <fnmatch.h>

#include "base/sys/fd.h"
#include "fuzz.h"
#include "sync/ignored/gitignore.h"
#include "sync/ignored/index_paths.h"

static void try_patterns(const struct buf *text)
{
	static const char *const parts[] = { "src", "a b", "node_modules", "X.o" };
	AUTO(gitignore) patterns = { 0 };
	gitignore_parse(&patterns, text);
	for (size_t count = 1; count <= ARRAY_LEN(parts); count++) {
		const struct gitignore_pattern *as_file = gitignore_match(&patterns, parts, count, false, 0);
		const struct gitignore_pattern *as_dir = gitignore_match(&patterns, parts, count, true, 0);
		assert(!as_file || (!as_file->dirs_only && as_dir >= as_file));
		gitignore_match(&patterns, parts, count, true, FNM_CASEFOLD);
	}
}

static void try_index(const struct buf *text)
{
	enum { SHA1_SIZE = 20 };
	AUTO(index_paths) paths = { 0 };
	AUTO_FD int file = memory_file(text->data, text->len);
	if (!index_paths_read(&paths, file, text->len, SHA1_SIZE))
		return;
	vec_each(offset, &paths.offsets) {
		assert(*offset + strlen(paths.text.data + *offset) < paths.text.len);
		index_paths_cover(&paths, paths.text.data + *offset);
	}
	assert(!paths.shared || !strchr(paths.shared, '/'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	AUTO(buf) text = { 0 };
	buf_add(&text, data, len);
	try_patterns(&text);
	try_index(&text);
	return 0;
}
