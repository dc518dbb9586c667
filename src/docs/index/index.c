#include "docs/index/index.h"

#include <errno.h>
#include <stdint.h>
#include <zlib.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/landlock.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/utf8.h"
#include "config/docs_store.h"
#include "docs/database.h"
#include "docs/index/formats.h"
#include "docs/limits.h"

/* An index that fails is thrown away, so it needs no journal. */
static const char schema[] =
	"PRAGMA journal_mode = OFF;"
	"BEGIN;"
	"CREATE TABLE pages(path TEXT PRIMARY KEY, first INTEGER, count INTEGER) WITHOUT ROWID;"
	"CREATE VIRTUAL TABLE parts USING fts5(path, above, heading, text, level UNINDEXED, line UNINDEXED,"
	"	number UNINDEXED, tokenize = 'porter unicode61');"
	"INSERT INTO parts(parts, rank) VALUES('rank', 'bm25(2, 2, 6, 1)');"
	"INSERT INTO parts(parts, rank) VALUES('hashsize', 16777216);";

struct indexing {
	sqlite3 *database;
	sqlite3_stmt *add_part;
	sqlite3_stmt *add_page;
	struct error *err;

	struct buf path;
	struct buf contents;
	int64_t rows;
	int64_t first;  /* row of this page */
	size_t read;    /* bytes, once unpacked */
	size_t written; /* bytes */
};

static void indexing_free(struct indexing *indexing)
{
	statement_close(&indexing->add_part);
	statement_close(&indexing->add_page);
	database_close(&indexing->database);
	buf_free(&indexing->path);
	buf_free(&indexing->contents);
}

/* This runs on the host, and parses hostile pages. A sanitizer reads the process's own part of /proc. */
static int confine(const char *version, struct error *err)
{
	uint64_t reading = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
	uint64_t writing = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG;
	if (landlock_abi() < 1)
		return 0;
	AUTO_FD int ruleset = landlock_ruleset((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1, 0);
	if (ruleset < 0 || landlock_allow_path(ruleset, version, reading | writing) < 0 ||
	    landlock_allow_path(ruleset, "/proc/self", reading) < 0 || landlock_enforce(ruleset) < 0)
		return fail_errno(err, "cannot apply Landlock");
	return 0;
}

static int insert(struct indexing *indexing, sqlite3_stmt *statement, const char *const *texts,
		  const int64_t *numbers, size_t count)
{
	enum { ROW_COST = 500 }; /* as many bytes of text take as long to index */
	int column = 1;
	for (; *texts; texts++) {
		indexing->written += strlen(*texts);
		sqlite3_bind_text(statement, column++, *texts, -1, SQLITE_STATIC);
	}
	for (size_t i = 0; i < count; i++)
		sqlite3_bind_int64(statement, column++, numbers[i]);

	indexing->written += ROW_COST;
	if (indexing->written > DOCS_TOTAL_LIMIT)
		return fail(indexing->err, "there are more than %d MiB of text; name a part with subdir",
			    DOCS_TOTAL_MIB);
	if (sqlite3_step(statement) != SQLITE_DONE || sqlite3_reset(statement) != SQLITE_OK)
		return fail_database(indexing->database, indexing->err);
	return 0;
}

static void add_part(const struct part *part, void *context)
{
	struct indexing *indexing = context;
	if (indexing->err->text)
		return;
	int64_t row = ++indexing->rows;
	int64_t numbers[] = { part->level, (int64_t)part->line, row - indexing->first + 1, row };
	insert(indexing, indexing->add_part, ARGV(indexing->path.data, part->above, part->heading, part->text),
	       numbers, ARRAY_LEN(numbers));
}

/* Whether or not it is compressed. Returns 0 for what is no text, is damaged, or unpacks to too much. */
static int load(struct indexing *indexing, int dir, const char *name)
{
	AUTO_FD int fd = file_open_regular(dir, name);
	gzFile file = fd < 0 ? NULL : gzdopen(fd, "r");
	if (!file)
		return fail_errno(indexing->err, "cannot read %s", indexing->path.data);
	take_fd(&fd);

	struct buf *contents = &indexing->contents;
	char block[16384];
	int got;
	buf_truncate(contents, 0);
	while ((got = gzread(file, block, sizeof(block))) > 0 && !memchr(block, 0, (size_t)got) &&
	       contents->len + (size_t)got <= DOCS_FILE_LIMIT)
		buf_add(contents, block, (size_t)got);
	gzclose(file);

	indexing->read += contents->len;
	if (indexing->read > DOCS_TOTAL_LIMIT)
		return fail(indexing->err, "they unpack to more than %d MiB; name a part with subdir",
			    DOCS_TOTAL_MIB);
	return got == 0 && contents->len;
}

static int add_file(struct indexing *indexing, int dir, const char *name)
{
	AUTO_FREE char *plain = xstrndup(name, strlen(name) - (text_ends_with(name, ".gz") ? strlen(".gz") : 0));
	page_reader *read_page = page_reader_for(plain);
	int loaded = read_page ? load(indexing, dir, name) : 0;
	if (loaded <= 0)
		return loaded;

	char *text = indexing->contents.data;
	AUTO(chunker) chunker = { add_part, indexing };
	indexing->first = indexing->rows + 1;
	read_page(&chunker, text + utf8_mark_length(text));
	chunker_flush(&chunker);
	int64_t numbers[] = { indexing->first, indexing->rows + 1 - indexing->first };
	if (indexing->err->text || !numbers[1])
		return indexing->err->text ? -1 : 0;
	if (insert(indexing, indexing->add_page, ARGV(indexing->path.data), numbers, ARRAY_LEN(numbers)) < 0)
		return -1;
	return write_all(STDOUT_FILENO, ".", 1) < 0 ? fail_errno(indexing->err, "cannot report progress") : 0;
}

static int add_entry(struct indexing *indexing, int parent, const char *name)
{
	AUTO_FD int dir = dir_open(parent, name);
	AUTO(strv) names = { 0 };
	if (dir < 0 && errno == ENOTDIR)
		return add_file(indexing, parent, name);
	if (dir < 0 || dir_list(dir, &names) < 0)
		return fail_errno(indexing->err, "cannot list %s", name);
	vec_each(entry, &names) {
		size_t before = path_push(&indexing->path, *entry);
		if (add_entry(indexing, dir, *entry) < 0)
			return -1;
		buf_truncate(&indexing->path, before);
	}
	return 0;
}

int index_build(const char *version, struct error *err)
{
	AUTO_FREE char *pages = path_join(version, DOCS_PAGES);
	AUTO_FREE char *index = path_join(version, DOCS_INDEX);
	AUTO(indexing) indexing = { .err = err };
	if (confine(version, err) < 0)
		return -1;
	indexing.database = database_open(index, true, err);
	if (!indexing.database || database_run(indexing.database, schema, err) < 0)
		return -1;

	indexing.add_page = statement_open(indexing.database, "INSERT INTO pages VALUES(?, ?, ?)", err);
	indexing.add_part =
		statement_open(indexing.database,
			       "INSERT INTO parts(path, above, heading, text, level, line, number, rowid)"
			       " VALUES(?, ?, ?, ?, ?, ?, ?, ?)",
			       err);
	if (err->text || add_entry(&indexing, AT_FDCWD, pages) < 0)
		return -1;
	return database_run(indexing.database, "COMMIT", err);
}
