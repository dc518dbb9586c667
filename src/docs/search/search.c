#include "docs/search/search.h"

#include <ctype.h>
#include <time.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/text.h"
#include "base/words.h"

struct hit {
	size_t position; /* among the hits of its own index */
	double rank;     /* lower is better */
	size_t order;
	char *text;
};

NAMED_VEC(hits, struct hit);

static void hits_free(struct hits *hits)
{
	vec_each(hit, hits)
		free(hit->text);
	free(hits->items);
}

int indexes_add(struct indexes *indexes, const char *path, struct error *err)
{
	sqlite3 *database = database_open(path, false, err);
	if (!database)
		return -1;
	vec_push(&indexes->open, (struct docs_index){ path_name(path), database });
	return 0;
}

void indexes_free(struct indexes *indexes)
{
	vec_each(index, &indexes->open)
		database_close(&index->database);
	free(indexes->open.items);
}

char *indexes_names(const struct indexes *indexes)
{
	AUTO(strv) names = { 0 };
	vec_each(index, &indexes->open)
		strv_add(&names, index->name);
	return words_join(&names, ", ");
}

static const struct docs_index *find_index(const struct indexes *indexes, const char *name, struct error *err)
{
	vec_each(index, &indexes->open)
		if (streq(index->name, name))
			return index;
	AUTO_FREE char *names = indexes_names(indexes);
	error_set(err, "there are no docs '%.40s'; use one of %s", name, names);
	return NULL;
}

/* The index ignores punctuation, and one word in many spellings would multiply the work. */
static char *trim_punctuation(char *word)
{
	size_t len = strlen(word);
	while (len > 1 && ispunct((unsigned char)word[len - 1]))
		word[--len] = '\0';
	while (word[0] && word[1] && ispunct((unsigned char)*word))
		word++;
	return word;
}

static int split_query(const char *query, struct strv *words, struct error *err)
{
	if (strlen(query) > QUERY_LIMIT)
		return fail(err, "the query is longer than %d bytes; give a few words", QUERY_LIMIT);
	AUTO_FREE char *copy = xstrdup(query);
	for (char *rest = copy, *word; (word = strsep(&rest, " \t\r\n\""));) {
		const char *bare = trim_punctuation(word);
		if (*bare && (!words->len || text_index((const char *const *)words->items, bare) < 0))
			strv_add(words, bare);
	}
	if (!words->len || words->len > QUERY_WORD_LIMIT)
		return fail(err, "the query has %zu words; give from 1 to %d", words->len, QUERY_WORD_LIMIT);
	return 0;
}

/* When any one word makes a hit, these would have every part ranked. */
static void drop_common_words(struct strv *words)
{
	const char *const *common = ARGV("a", "an", "and", "are", "be", "can", "do", "does", "for", "how", "i",
					 "in", "is", "it", "of", "on", "or", "the", "to", "use", "what", "with");
	for (size_t i = words->len; i > 0; i--)
		if (text_index(common, words->items[i - 1]) >= 0)
			strv_remove(words, i - 1);
}

static char *describe_hit(const struct docs_index *index, sqlite3_stmt *row)
{
	enum { SNIPPET_LIMIT = 600 };
	AUTO(buf) snippet = { 0 };
	for (const char *at = column_text(row, 6); *at; at++) {
		if (snippet.len >= SNIPPET_LIMIT && (*at & 0xc0) != 0x80)
			break;
		if (!isspace((unsigned char)*at))
			buf_add(&snippet, at, 1);
		else if (snippet.len && at[1] && !isspace((unsigned char)at[1]))
			buf_puts(&snippet, " ");
	}
	AUTO_FREE char *path = escape_text(column_text(row, 1));
	AUTO_FREE char *above = escape_text(column_text(row, 4));
	AUTO_FREE char *heading = escape_text(column_text(row, 5));
	AUTO_FREE char *text = escape_text(buf_text(&snippet));
	return xasprintf("/docs/%s/%s:%s (part %s)%s%s%s%s%s\n", index->name, path, column_text(row, 2),
			 column_text(row, 3), *heading ? " " : "", above, heading, *text ? "\n  " : "", text);
}

static int is_past_deadline(void *deadline)
{
	return time(NULL) > *(time_t *)deadline;
}

/* bm25 favours what is short, but a heading with no text below it helps little. */
static int search_index(const struct docs_index *index, const char *match, size_t limit, struct hits *hits,
			struct error *err)
{
	AUTO_STATEMENT row = statement_open(index->database,
					    "SELECT rank / (1 + (text = '')), path, line, number, above, heading,"
					    " snippet(parts, 3, '', '', '...', 40)"
					    " FROM parts WHERE parts MATCH ? ORDER BY rank LIMIT ?",
					    err);
	if (!row)
		return -1;
	sqlite3_bind_text(row, 1, match, -1, SQLITE_STATIC);
	sqlite3_bind_int64(row, 2, (int64_t)limit);
	enum { SECONDS = 10, OPERATIONS = 10 };
	time_t deadline = time(NULL) + SECONDS;
	sqlite3_progress_handler(index->database, OPERATIONS, is_past_deadline, &deadline);
	int step;
	while ((step = sqlite3_step(row)) == SQLITE_ROW)
		vec_push(hits,
			 (struct hit){ 0, sqlite3_column_double(row, 0), hits->len, describe_hit(index, row) });
	sqlite3_progress_handler(index->database, 0, NULL, NULL);
	if (step == SQLITE_INTERRUPT)
		return fail(err, "the search takes over %d seconds; give fewer or rarer words", SECONDS);
	return step == SQLITE_DONE ? 0 : fail_database(index->database, err);
}

static int compare_hits(const void *left, const void *right)
{
	const struct hit *a = left;
	const struct hit *b = right;
	if (a->position != b->position)
		return a->position < b->position ? -1 : 1;
	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

/*
 * Scores of two indexes do not compare: a word counts for least in the docs that are about it. So the
 * results list the best hit of each index, then the second best of each, and so on.
 */
static void number_hits(struct hits *hits, size_t first)
{
	if (hits->len > first)
		qsort(hits->items + first, hits->len - first, sizeof(*hits->items), compare_hits);
	for (size_t i = first; i < hits->len; i++)
		hits->items[i].position = i - first;
}

/* Between double quotes FTS5 sees only words, and takes foo_bar or a.b for a phrase. No word holds a quote. */
static int search_all(const struct indexes *indexes, const char *docs, const struct strv *words,
		      const char *separator, size_t limit, struct hits *hits, struct error *err)
{
	AUTO_FREE char *joined = words_join(words, separator);
	AUTO_FREE char *match = xasprintf("\"%s\"", joined);
	vec_each(index, &indexes->open) {
		size_t first = hits->len;
		if ((!docs || streq(docs, index->name)) && search_index(index, match, limit, hits, err) < 0)
			return fail_context(err, "docs %s", index->name);
		number_hits(hits, first);
	}
	return 0;
}

int indexes_search(const struct indexes *indexes, const char *docs, const char *query, size_t limit,
		   struct buf *out, struct error *err)
{
	AUTO(strv) words = { 0 };
	AUTO(hits) hits = { 0 };
	if ((docs && !find_index(indexes, docs, err)) || split_query(query, &words, err) < 0 ||
	    search_all(indexes, docs, &words, "\" \"", limit, &hits, err) < 0)
		return -1;
	if (!hits.len) {
		drop_common_words(&words);
		if (words.len && search_all(indexes, docs, &words, "\" OR \"", limit, &hits, err) < 0)
			return -1;
		buf_puts(out, hits.len ? "No part has all of the words. These have some:\n" : "No hits.\n");
	}
	vec_sort(&hits, compare_hits);
	for (size_t i = 0; i < hits.len && i < limit; i++)
		buf_puts(out, hits.items[i].text);
	return 0;
}

static int read_parts(const struct docs_index *index, int64_t first, int64_t last, struct buf *out,
		      struct error *err)
{
	enum { ANSWER_SIZE = 12000 };
	AUTO_STATEMENT row = statement_open(
		index->database, "SELECT number, level, heading, text FROM parts WHERE rowid BETWEEN ? AND ?", err);
	if (!row)
		return -1;
	sqlite3_bind_int64(row, 1, first);
	sqlite3_bind_int64(row, 2, last);
	int step;
	while ((step = sqlite3_step(row)) == SQLITE_ROW) {
		if (out->len >= ANSWER_SIZE) {
			buf_printf(out, "\n[The page goes on in part %s.]\n", column_text(row, 0));
			return 0;
		}
		int level = sqlite3_column_int(row, 1);
		AUTO_FREE char *heading = escape_text(column_text(row, 2));
		if (level)
			buf_printf(out, "%s%.*s %s\n", !out->len || text_ends_with(out->data, "\n\n") ? "" : "\n",
				   level, "######", heading);
		escape_lines(column_text(row, 3), strlen(column_text(row, 3)), out);
	}
	return step == SQLITE_DONE ? 0 : fail_database(index->database, err);
}

int indexes_read(const struct indexes *indexes, const char *path, int64_t part, struct buf *out, struct error *err)
{
	const char *rest = text_after(path, "/docs/");
	const char *slash = rest ? strchr(rest, '/') : NULL;
	if (!slash)
		return fail(err, "that is no page's path; give one as search shows it, like /docs/NAME/index.md");
	AUTO_FREE char *name = xstrndup(rest, (size_t)(slash - rest));
	const struct docs_index *index = find_index(indexes, name, err);
	if (!index)
		return -1;
	AUTO_STATEMENT page = statement_open(index->database, "SELECT first, count FROM pages WHERE path = ?", err);
	if (!page)
		return -1;
	sqlite3_bind_text(page, 1, slash + 1, -1, SQLITE_STATIC);
	if (sqlite3_step(page) != SQLITE_ROW)
		return fail(err, "there is no page %.200s; give a path as search shows it, without the line", path);

	int64_t first = sqlite3_column_int64(page, 0);
	int64_t count = sqlite3_column_int64(page, 1);
	if (part > count)
		return fail(err, "the page ends with part %lld; give a lower one", (long long)count);
	return read_parts(index, first + part - 1, first + count - 1, out, err);
}
