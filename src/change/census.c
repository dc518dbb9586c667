#include "change/census.h"

#include "base/path.h"
#include "base/text.h"
#include "sys/file.h"
#include "sys/tree.h"

enum {
	ENTRY_LIMIT = 200000,
	ADDED_LIMIT = 32768,
	WORTH_STOWING = 128 << 10,
	TEXT_COUNT_LIMIT = 256,
	TEXT_FILE_LIMIT = 256 << 10,
	TEXT_TOTAL_LIMIT = 1 << 20,
	SECOND = 1000000000,
};

bool changed_since(int64_t ctime, int64_t start)
{
	/* A file system that keeps whole seconds, or pairs of them, rounds down. */
	return ctime % SECOND ? ctime > start : ctime + 2 * (int64_t)SECOND > start;
}

bool moved_since(const struct identity *directory, int64_t start)
{
	/* A change of its entries sets both times; a rename sets only ctime. */
	return changed_since(directory->ctime, start) && directory->ctime != directory->mtime;
}

static uint64_t fnv_hash(const void *data, size_t len)
{
	uint64_t hash = 0xcbf29ce484222325U;
	for (size_t i = 0; i < len; i++)
		/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): blind to a word's bytes */
		hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3U;
	return hash;
}

/* A directory is its inode. */
static uint64_t hash_identity(const struct identity *is)
{
	uint64_t fields[] = { is->inode, (uint64_t)is->size, (uint64_t)is->mtime, (uint64_t)is->ctime };
	return fnv_hash(fields, S_ISDIR(is->mode) ? sizeof(fields[0]) : sizeof(fields)) | 1;
}

static struct census_entry entry_for(const char *path, uint64_t identity)
{
	return (struct census_entry){ fnv_hash(path, strlen(path)), identity };
}

static void add_entry(struct census *census, const char *path, uint64_t identity)
{
	if (census->entries.len < ENTRY_LIMIT)
		vec_push(&census->entries, entry_for(path, identity));
}

static int by_path(const void *a, const void *b)
{
	uint64_t first = ((const struct census_entry *)a)->path;
	uint64_t second = ((const struct census_entry *)b)->path;
	return (first > second) - (first < second);
}

/* Of two entries for a path, the one from the start of the run says more. */
static void sort_entries(struct census_entries *entries)
{
	struct census_entry *all = entries->items;
	size_t kept = 0;
	vec_sort(entries, by_path);
	vec_each(entry, entries) {
		if (kept && all[kept - 1].path == entry->path)
			all[kept - 1].identity |= entry->identity;
		else
			all[kept++] = *entry;
	}
	entries->len = kept;
}

void census_add(struct census *census, const char *path)
{
	if (census->crowded)
		return;
	vec_push(&census->added, entry_for(path, 0));
	if (census->added.len < ADDED_LIMIT)
		return;
	sort_entries(&census->added);
	census->crowded = census->added.len > ADDED_LIMIT - ADDED_LIMIT / 4;
}

void census_vouch(struct census *census)
{
	census->whole = !census->crowded;
}

static int newest_first(const void *a, const void *b)
{
	int64_t first = ((const struct census_text *)a)->was.ctime;
	int64_t second = ((const struct census_text *)b)->was.ctime;
	return (first < second) - (first > second);
}

static void keep_newest(struct census *census)
{
	vec_sort(&census->texts, newest_first);
	while (census->texts.len > TEXT_COUNT_LIMIT)
		free(census->texts.items[--census->texts.len].path);
}

static void consider_text(struct census *census, const char *path, const struct identity *is)
{
	if (!S_ISREG(is->mode) || is->size > TEXT_FILE_LIMIT)
		return;
	vec_push(&census->texts, (struct census_text){ .path = xstrdup(path), .was = *is });
	if (census->texts.len == 4 * (size_t)TEXT_COUNT_LIMIT)
		keep_newest(census);
}

static void count_directory(struct census *census, int dir, struct buf *path, int depth, const atomic_bool *stop)
{
	AUTO(strv) names = { 0 };
	struct stat status;
	if (dir_list(dir, &names) < 0 || fstat(dir, &status) < 0)
		return;
	struct identity own = identity_of(&status);
	if (depth && moved_since(&own, census->start))
		return;

	vec_each(name, &names) {
		if (*stop || census->entries.len >= ENTRY_LIMIT)
			return;
		if (file_status(dir, *name, &status) < 0)
			continue;
		size_t before = path_push(path, *name);
		struct identity is = identity_of(&status);
		bool intact = is.mode && !changed_since(is.ctime, census->start);
		if (!S_ISDIR(is.mode))
			add_entry(census, path->data, intact ? hash_identity(&is) : 0);
		if (intact)
			consider_text(census, path->data, &is);

		AUTO_FD int below = S_ISDIR(is.mode) && !streq(*name, ".git") && depth < TREE_DEPTH_LIMIT
					    ? dir_open(dir, *name)
					    : -1;
		if (below >= 0)
			count_directory(census, below, path, depth + 1, stop);
		buf_truncate(path, before);
	}
	/* With an identity, a directory's entry vouches that every name in it has an entry too. */
	add_entry(census, buf_text(path), changed_since(own.ctime, census->start) ? 0 : hash_identity(&own));
}

static void load_texts(struct census *census, int project, const atomic_bool *stop)
{
	AUTO(cursor) cursor = CURSOR(project);
	int64_t room = TEXT_TOTAL_LIMIT;
	keep_newest(census);
	vec_each(text, &census->texts) {
		struct stat after;
		struct entry entry = { *stop || text->was.size > room ? -1
								      : cursor_parent(&cursor, text->path, false),
				       path_name(text->path), S_IFREG };
		text->loaded = entry.dir >= 0 && content_load(entry, &text->content) == 0 &&
			       content_is_text(&text->content) && file_status(entry.dir, entry.name, &after) == 0 &&
			       nanoseconds(after.st_ctim) == text->was.ctime;
		if (text->loaded)
			room -= text->was.size;
		else
			buf_free(&text->content);
	}
}

void census_take(struct census *census, int project, const atomic_bool *stop)
{
	AUTO(buf) path = { 0 };
	AUTO_FD int root = dir_open(project, ".");
	count_directory(census, root, &path, 0, stop);
	load_texts(census, project, stop);
}

void census_stow(struct census *census, const char *dir)
{
	size_t bulk = census->entries.len * sizeof(struct census_entry);
	size_t total = bulk;
	vec_each(text, &census->texts)
		total += text->content.len;
	AUTO_FD int file = total < WORTH_STOWING ? -1 : open(dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (file < 0 || write_all(file, census->entries.items, bulk) < 0)
		return;
	vec_each(text, &census->texts)
		if (write_all(file, text->content.data, text->content.len) < 0)
			return;

	vec_each(text, &census->texts) {
		text->stowed_len = text->content.len;
		buf_free(&text->content);
	}
	census->stowed = take_fd(&file);
	census->stowed_entries = census->entries.len;
	free(census->entries.items);
	census->entries = (struct census_entries){ 0 };
}

/* What cannot be read back was never seen. */
static void fetch_stowed(struct census *census)
{
	size_t count = census->stowed_entries;
	size_t bulk = count * sizeof(struct census_entry);
	census->entries = (struct census_entries){ xcalloc(count + 1, sizeof(struct census_entry)), 0, count + 1 };
	if (pread(census->stowed, census->entries.items, bulk, 0) == (ssize_t)bulk)
		census->entries.len = count;

	off_t at = (off_t)bulk;
	vec_each(text, &census->texts) {
		AUTO_FREE char *content = xcalloc(text->stowed_len + 1, 1);
		text->loaded &= pread(census->stowed, content, text->stowed_len, at) == (ssize_t)text->stowed_len;
		buf_add(&text->content, content, text->stowed_len);
		at += (off_t)text->stowed_len;
	}
	close_fd(&census->stowed);
}

void census_close(struct census *census)
{
	if (census->stowed >= 0)
		fetch_stowed(census);
	vec_each(entry, &census->added)
		vec_push(&census->entries, *entry);
	sort_entries(&census->entries);
}

enum census_answer census_ask(const struct census *census, const char *path, const struct identity *identity)
{
	if (!census || !census->entries.len)
		return CENSUS_UNSEEN;
	struct census_entry wanted = entry_for(path, 0);
	const struct census_entry *found =
		bsearch(&wanted, census->entries.items, census->entries.len, sizeof(wanted), by_path);
	if (!found || !found->identity)
		return found ? CENSUS_SEEN : CENSUS_UNSEEN;
	return found->identity == hash_identity(identity) ? CENSUS_SAME : CENSUS_DIFFERENT;
}

bool census_knows_all_in(const struct census *census, const char *path)
{
	return census && census->whole && census_ask(census, path, &(struct identity){ 0 }) >= CENSUS_SAME;
}

const struct census_text *census_text(const struct census *census, const char *path)
{
	for (size_t i = 0; census && i < census->texts.len; i++)
		if (census->texts.items[i].loaded && streq(census->texts.items[i].path, path))
			return &census->texts.items[i];
	return NULL;
}

void census_free(struct census *census)
{
	vec_each(text, &census->texts) {
		free(text->path);
		buf_free(&text->content);
	}
	free(census->texts.items);
	free(census->entries.items);
	free(census->added.items);
	close_fd(&census->stowed);
	free(census->source);
}

void censuses_add(struct censuses *censuses, const char *source, int64_t start)
{
	vec_push(censuses, (struct census){ .source = xstrdup(source), .start = start, .stowed = -1 });
}

struct census *censuses_find(const struct censuses *censuses, const char *source)
{
	vec_each(census, censuses)
		if (streq(census->source, source))
			return census;
	return NULL;
}

void censuses_free(struct censuses *censuses)
{
	vec_each(census, censuses)
		census_free(census);
	free(censuses->items);
}
