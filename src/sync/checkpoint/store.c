#include "sync/checkpoint/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/files/copy.h"

#define FILES "files"
#define DRAFT "draft"

enum {
	RECENT_MILLISECONDS = 1000,
	STILL_OPEN = -1, /* in the place of the time of a copy, for a file that is open and has long been quiet */
};

int store_open(struct store *store, int sandbox)
{
	store->dir = dir_ensure(sandbox, CHECKPOINTS);
	if (store->dir < 0 || TEMP_FAILURE_RETRY(flock(store->dir, LOCK_EX)) < 0 ||
	    (store->files = dir_ensure(store->dir, FILES)) < 0)
		return -1;

	/* NFS refuses a lease on any file that its server has not delegated. */
	AUTO_FD int closed = file_open_regular(sandbox, "format");
	store->sees_writers = !file_is_being_written(closed);
	return 0;
}

void store_unlock(struct store *store)
{
	flock(store->dir, LOCK_UN);
}

/* A version that was being written has no stat data of its own, so its key also has the time of the copy. */
static struct digest key_of(const struct stat_data *stat, int64_t copied_at)
{
	AUTO(buf) text = { 0 };
	buf_printf(&text, "%o %" PRIu64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64, stat->mode, stat->inode,
		   stat->size, stat->mtime, stat->ctime, copied_at);
	return content_digest(&text);
}

/* Nothing is flushed to disk, so a power loss may have cut a stored file short. */
static bool is_intact(const struct store *store, const struct digest *key, const struct stat_data *original)
{
	struct stat status;
	return file_status(store->files, key->hex, &status) == 0 && status.st_mode &&
	       same_type(status.st_mode, original->mode) && status.st_size == original->size;
}

bool store_has_version(const struct store *store, const struct stat_data *stat)
{
	struct digest key = key_of(stat, 0);
	return is_intact(store, &key, stat);
}

/* FUSE hears of a close a moment after it has returned. */
static bool stays_open(const struct store *store, int file, const struct stat_data *stat)
{
	enum { TRIES = 10, PAUSE_MICROSECONDS = 1000 };
	for (int tries = 0; store->sees_writers && file_is_being_written(file); tries++) {
		if (tries == TRIES || stamp_age(stat->ctime) > RECENT_MILLISECONDS)
			return true;
		usleep(PAUSE_MICROSECONDS);
	}
	return false;
}

/* Any write after the clock's next tick moves the ctime, so a key stands for one version alone. */
static int draft_file(const struct store *store, const struct owner *owner, int file, struct manifest_entry *entry)
{
	struct stat before;
	struct stat after;
	if (fstat(file, &before) < 0)
		return -1;
	entry->stat = stat_data_of(&before);
	bool is_whole = !stays_open(store, file, &entry->stat);
	if (is_whole)
		stamp_await_tick(entry->stat.ctime);

	AUTO_FD int copy = openat(store->files, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (copy < 0 || file_copy_data(file, copy) < 0 || owner_copy(owner, file, copy) < 0 ||
	    fchmod(copy, before.st_mode & ALLPERMS) < 0 ||
	    futimens(copy, (struct timespec[]){ before.st_atim, before.st_mtim }) < 0)
		return -1;
	file_await_truncation(file);
	if (fstat(file, &after) < 0)
		return -1;

	/* Saving another file over this one moves its ctime and leaves it whole. */
	struct stat_data now = stat_data_of(&after);
	return is_whole && stat_data_matches(&entry->stat, &now) &&
	       (now.ctime == entry->stat.ctime || !after.st_nlink);
}

static int draft(const struct store *store, const struct owner *owner, int dir, const char *name,
		 struct manifest_entry *entry)
{
	if (file_remove(store->files, DRAFT) < 0)
		return -1;
	if (S_ISREG(entry->stat.mode)) {
		AUTO_FD int file = file_open_regular(dir, name);
		return file < 0 ? -1 : draft_file(store, owner, file, entry);
	}
	struct copy_source original = { { dir, name, entry->stat.mode }, .owner = owner };
	return copy_entry(&original, store->files, DRAFT, &(struct stat_data){ 0 }) < 0 ? -1 : 1;
}

int store_add(struct store *store, const struct owner *owner, int dir, const char *name,
	      struct manifest_entry *entry)
{
	entry->key = key_of(&entry->stat, 0);
	if (is_intact(store, &entry->key, &entry->stat))
		return 1;
	entry->key = key_of(&entry->stat, STILL_OPEN);
	AUTO_FD int file = is_intact(store, &entry->key, &entry->stat) ? file_open_regular(dir, name) : -1;
	if (file_is_being_written(file))
		return 0;

	int whole = draft(store, owner, dir, name, entry);
	store->added += store_space_for(entry->stat.size) +
			(*entry->base.digest.hex ? store_space_for(entry->base.stat.size) : 0);
	bool is_idle = stamp_age(entry->stat.ctime) > RECENT_MILLISECONDS;
	entry->key = key_of(&entry->stat, whole > 0 ? 0 : is_idle ? STILL_OPEN : clock_milliseconds());
	return whole < 0 || renameat(store->files, DRAFT, store->files, entry->key.hex) < 0 ? -1 : whole;
}

static int make_directory(const struct manifest_entry *entry, enum engine engine, int parent)
{
	AUTO_FD int dir = dir_ensure(parent, path_name(entry->path));
	if (dir < 0 || (entry->kind == ENTRY_OPAQUE && layer_set_opaque(engine, dir) < 0))
		return -1;
	return fchmod(dir, entry->stat.mode & ALLPERMS);
}

/* What was left out gets an empty stand-in, so that the directories above it read as they do in the sandbox. */
static int write_entry(const struct store *store, const struct manifest_entry *entry, enum engine engine,
		       struct cursor *cursor)
{
	if (entry->kind == ENTRY_COVERED)
		return 0;
	const char *name = path_name(entry->path);
	int parent = cursor_parent(cursor, entry->path, entry->kind == ENTRY_RECORD);
	if (parent < 0) /* Below a deletion, a path that was left out needs no whiteout. */
		return entry->stat.mode || !entry_is_left_out(entry) ? -1 : 0;
	if (!entry->stat.mode)
		return layer_add_whiteout(engine, parent, name);
	if (S_ISDIR(entry->stat.mode))
		return make_directory(entry, engine, parent);
	return entry_is_left_out(entry) ? mknodat(parent, name, S_IFREG | 0600, 0)
					: linkat(store->files, entry->key.hex, parent, name, 0);
}

int store_write_layer(const struct store *store, const struct manifest *manifest, enum engine engine, int dir)
{
	AUTO_FD int upper = dir_ensure(dir, "upper");
	AUTO(cursor) layer = CURSOR(upper);
	AUTO(cursor) beside = CURSOR(dir);
	AUTO(buf) baseline = { 0 };
	vec_each(record, &manifest->records)
		if (write_entry(store, record, engine, &beside) < 0)
			return -1;
	vec_each(entry, &manifest->entries) {
		if (write_entry(store, entry, engine, &layer) < 0 ||
		    baseline_link_content_from(store->files, &entry->base.digest, dir) < 0)
			return -1;
		if (entry->base.recorded)
			baseline_format_record(&baseline, entry->path, &entry->base);
	}
	return upper < 0 ? -1 : baseline_create(dir, &baseline);
}

static void add_keys(const struct manifest_entries *entries, struct strv *keys)
{
	vec_each(entry, entries) {
		if (*entry->key.hex)
			strv_add(keys, entry->key.hex);
		if (*entry->base.digest.hex)
			strv_add(keys, entry->base.digest.hex);
	}
}

void store_list_keys(const struct checkpoint *checkpoint, struct strv *keys)
{
	add_keys(&checkpoint->files.entries, keys);
	add_keys(&checkpoint->files.records, keys);
	add_keys(&checkpoint->git.entries, keys);
	add_keys(&checkpoint->git.records, keys);
}

bool store_has_files(const struct store *store, const struct checkpoint *checkpoint)
{
	for (const struct manifest *const *layer =
		     (const struct manifest *[]){ &checkpoint->files, &checkpoint->git, NULL };
	     *layer; layer++) {
		vec_each(entry, &(*layer)->entries)
			if (entry->kind == ENTRY_FILE
				    ? !is_intact(store, &entry->key, &entry->stat)
				    : *entry->key.hex && !file_exists(store->files, entry->key.hex))
				return false;
		vec_each(record, &(*layer)->records)
			if (!file_exists(store->files, record->key.hex))
				return false;
	}
	return true;
}

/* The contents of a base need not have been kept. */
int store_link_files(const struct store *store, const struct store *from, const struct checkpoint *checkpoint)
{
	AUTO(strv) keys = { 0 };
	store_list_keys(checkpoint, &keys);
	vec_each(key, &keys)
		if (linkat(from->files, *key, store->files, *key, 0) < 0 && errno != EEXIST && errno != ENOENT)
			return -1;
	return 0;
}

void store_free(struct store *store)
{
	close_fd(&store->files);
	close_fd(&store->dir);
}
