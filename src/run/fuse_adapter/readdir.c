#include "run/fuse_adapter/readdir.h"

#include <dirent.h>
#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "run/fuse_adapter/lookup.h"

/* After "." and "..", and within what a 32-bit program can be told. */
enum { FIRST_POSITION = 3, POSITIONS = 1 << 30 };

enum { RANK_UPPER, RANK_WHITEOUT_FILE, RANK_LOWER };

static uint32_t position_of(const char *name)
{
	uint32_t hash = 0x811c9dc5U;
	for (; *name; name++)
		hash = (hash ^ (unsigned char)*name) * 0x1000193U;
	return FIRST_POSITION + hash % POSITIONS;
}

static bool is_hidden(const char *dir, const char *name, bool is_dir)
{
	AUTO_FREE char *path = path_join(dir, name);
	return adapter_hides(path, is_dir);
}

static void add(struct listing *listing, enum layer layer, DIR *dir, dev_t device, const char *path,
		const struct dirent *entry)
{
	const char *name = entry->d_name;
	struct listed listed = { .number = shown_number(device, entry->d_ino),
				 .type = entry->d_type,
				 .rank = (unsigned char)(layer == UPPER ? RANK_UPPER : RANK_LOWER + layer),
				 .in_lower = layer != UPPER };
	struct stat status;
	if ((listed.type == DT_UNKNOWN || listed.type == DT_CHR) && file_status(dirfd(dir), name, &status) == 0) {
		listed.type = (unsigned char)IFTODT(status.st_mode);
		listed.covered = layer_is_whiteout(&status);
	}
	if (layer == UPPER && !layer_can_hold(ENGINE_FUSE, name)) {
		name = layer_whiteout_target(name);
		listed.covered = true;
		listed.rank = RANK_WHITEOUT_FILE;
	}
	if (!name || streq(name, ".") || streq(name, "..") ||
	    (layer != UPPER && is_hidden(path, name, listed.type == DT_DIR)))
		return;
	listed.name = xstrdup(name);
	listed.position = position_of(name);
	vec_push(&listing->entries, listed);
}

static int add_layer(struct listing *listing, enum layer layer, const char *path)
{
	if (adapter.layers[layer] < 0)
		return 0;
	AUTO_FD int fd = open_beneath(adapter.layers[layer], path, O_RDONLY | O_DIRECTORY, 0);
	struct stat status;
	if (fd < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
	if (fstat(fd, &status) < 0)
		return -1;
	if (layer == LOWER)
		listing->lower_ctime = nanoseconds(status.st_ctim);
	DIR *dir = fdopendir(fd);
	if (!dir)
		return -1;
	take_fd(&fd);

	const struct dirent *entry;
	for (errno = 0; (entry = readdir(dir)); errno = 0)
		add(listing, layer, dir, status.st_dev, path, entry);
	int failure = errno;
	closedir(dir);
	errno = failure;
	return failure ? -1 : 0;
}

static int by_position(const void *left, const void *right)
{
	const struct listed *a = left;
	const struct listed *b = right;
	if (a->position != b->position)
		return a->position < b->position ? -1 : 1;
	int order = strcmp(a->name, b->name);
	return order ? order : a->rank - b->rank;
}

/* Leaves one entry for each name, and one name for each position. */
static void merge(struct listing *listing)
{
	size_t kept = 0;
	vec_sort(&listing->entries, by_position);
	vec_each(entry, &listing->entries) {
		struct listed *last = kept ? &listing->entries.items[kept - 1] : NULL;
		if (last && streq(last->name, entry->name)) {
			if (!last->in_lower && last->type == DT_DIR && entry->type == DT_DIR)
				last->number = entry->number;
			last->in_lower |= entry->in_lower;
			free(entry->name);
			continue;
		}
		if (last && entry->position <= last->position)
			entry->position = last->position + 1;
		listing->entries.items[kept++] = *entry;
	}
	listing->entries.len = kept;
}

int listing_read(struct listing *listing, const struct node *dir)
{
	bool merged;
	AUTO_FREE char *path = node_path(dir, &merged);
	listing_free(listing);
	if (!path || (dir->layer == UPPER && add_layer(listing, UPPER, path) < 0) ||
	    (merged && (add_layer(listing, LOWER, path) < 0 || add_layer(listing, STUBS, path) < 0)))
		return -1;
	merge(listing);
	return 0;
}

void listing_free(struct listing *listing)
{
	vec_each(entry, &listing->entries)
		free(entry->name);
	free(listing->entries.items);
	*listing = (struct listing){ 0 };
}

int listing_check_empty(const struct node *dir)
{
	AUTO(listing) listing = { 0 };
	if (listing_read(&listing, dir) < 0)
		return -1;
	errno = ENOTEMPTY;
	vec_each(entry, &listing.entries)
		if (!entry->covered)
			return -1;
	return 0;
}

/* One open directory. It is read when it is first asked for, and again at each rewind. */
struct reading {
	struct listing listing;
	bool has_listing;
};

static struct reading *reading_of(const struct fuse_file_info *file)
{
	return (struct reading *)(uintptr_t)file->fh; /* NOLINT(performance-no-int-to-ptr) */
}

/* The kernel notices the sandbox's own changes to a directory. The host's are looked for here. */
static bool is_listing_current(const struct node *dir)
{
	bool merged;
	AUTO_FREE char *path = node_path(dir, &merged);
	struct stat lower = { 0 };
	if (!path || (merged && layer_status(LOWER, path, &lower) < 0))
		return false;
	return dir->listed == (S_ISDIR(lower.st_mode) ? nanoseconds(lower.st_ctim) : 0);
}

void serve_opendir(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	file->fh = (uintptr_t)xcalloc(1, sizeof(struct reading));
	file->cache_readdir = true;
	file->keep_cache = is_listing_current(node_of(id));
	if (fuse_reply_open(request, file) != 0)
		free(reading_of(file));
}

/* A second change within one tick of the file system's clock leaves the ctime as it was. */
static void note_listing(struct node *dir, const struct listing *listing, bool from_start)
{
	enum { TICK_MILLISECONDS = 20, NOT_CURRENT = -1 };
	if (from_start && stamp_age(listing->lower_ctime) > TICK_MILLISECONDS)
		dir->listed = listing->lower_ctime;
	else if (dir->listed != listing->lower_ctime)
		dir->listed = NOT_CURRENT;
}

struct reply {
	fuse_req_t request;
	char *data;
	size_t len;
	size_t size;
};

static bool reply_add(struct reply *reply, const struct listed *entry, const char *name, const struct node *known)
{
	struct stat status = { .st_ino = known ? node_entry(known).attr.st_ino : entry->number,
			       .st_mode = DTTOIF(entry->type) };
	size_t room = reply->size - reply->len;
	size_t len =
		fuse_add_direntry(reply->request, reply->data + reply->len, room, name, &status, entry->position);
	reply->len += len <= room ? len : 0;
	return len <= room;
}

static size_t first_after(const struct listing *listing, off_t offset)
{
	size_t low = 0;
	for (size_t high = listing->entries.len; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (listing->entries.items[middle].position <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void fill(struct reply *reply, const struct node *dir, const struct listing *listing, off_t offset)
{
	if (offset < 1)
		reply_add(reply, &(struct listed){ .position = 1, .type = DT_DIR }, ".", dir);
	if (offset < 2)
		reply_add(reply, &(struct listed){ .position = 2, .type = DT_DIR }, "..",
			  dir->names ? dir->names->parent : dir);
	for (size_t i = first_after(listing, offset); i < listing->entries.len; i++) {
		const struct listed *entry = &listing->entries.items[i];
		const struct node *known = entry->rank == RANK_UPPER ? node_child(dir, entry->name) : NULL;
		if (!entry->covered && !reply_add(reply, entry, entry->name, known))
			return;
	}
}

void serve_readdir(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *file)
{
	struct node *dir = node_of(id);
	struct reading *reading = reading_of(file);
	if (!offset || !reading->has_listing)
		reading->has_listing = listing_read(&reading->listing, dir) == 0;
	if (!reading->has_listing) {
		fuse_reply_err(request, errno == ESTALE ? ENOENT : errno);
		return;
	}
	note_listing(dir, &reading->listing, !offset);

	AUTO_FREE char *data = xreallocarray(NULL, size, 1);
	struct reply reply = { request, data, 0, size };
	fill(&reply, dir, &reading->listing, offset);
	fuse_reply_buf(request, data, reply.len);
}

void serve_releasedir(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	listing_free(&reading_of(file)->listing);
	free(reading_of(file));
	fuse_reply_err(request, 0);
}
