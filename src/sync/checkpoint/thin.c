#include "sync/checkpoint/thin.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "base/sys/file.h"
#include "base/text.h"
#include "state/snapshots.h"
#include "state/state.h"
#include "sync/checkpoint/applied.h"
#include "sync/checkpoint/numbered.h"
#include "sync/live/live.h"

enum { MOST_CHECKPOINTS = 256 };

int64_t thin_limit(const struct policy *policy)
{
	enum { DEFAULT_LIMIT = 1 << 30 };
	return policy->checkpoint_limit ? MAX(policy->checkpoint_limit, 0) : DEFAULT_LIMIT;
}

/* As much again as the reserve stays free, so that checkpoints are not what stops a run. */
int64_t thin_room(const struct store *store, const struct policy *policy)
{
	struct statvfs disk;
	if (fstatvfs(store->dir, &disk) < 0 || !disk.f_blocks)
		return INT64_MAX / 4;
	int64_t reserve = policy->disk_reserve
				  ? MIN(policy->disk_reserve, INT64_MAX / 4)
				  : state_reserve_of((int64_t)(disk.f_blocks * disk.f_frsize), RESERVE_BYTES);
	int64_t bytes = (int64_t)(disk.f_bavail * disk.f_frsize) - 2 * reserve;
	int64_t files = (int64_t)disk.f_favail - 2 * state_reserve_of((int64_t)disk.f_files, RESERVE_FILES);
	return disk.f_files && files < bytes / store_space_for(0) ? files * store_space_for(0) : bytes;
}

struct stored {
	char *key; /* first, for compare_strings() */
	int64_t size;
	bool is_linked; /* from elsewhere, such as a snapshot */
	size_t users;
};

struct candidate {
	int64_t number;
	int64_t age;
	int64_t size; /* of its manifest */
	VEC(struct stored *) files;
};

struct thinning {
	const struct store *store;
	struct strv keys;
	VEC(struct stored) files;
	VEC(struct candidate) candidates; /* the oldest first */
	int64_t size;                     /* of all that is in use */
};

static void thinning_free(struct thinning *self)
{
	vec_each(candidate, &self->candidates)
		free(candidate->files.items);
	free(self->candidates.items);
	free(self->files.items);
	strv_free(&self->keys);
}

static int list_files(struct thinning *self)
{
	if (dir_list(self->store->files, &self->keys) < 0)
		return -1;
	vec_each(key, &self->keys) {
		struct stat status = { 0 };
		file_status(self->store->files, *key, &status);
		vec_push(&self->files,
			 (struct stored){ *key, store_space_for(status.st_size), status.st_nlink > 1 });
	}
	vec_sort(&self->files, compare_strings);
	return 0;
}

/* Without a candidate, the files stay for good. */
static void use_files(struct thinning *self, const struct checkpoint *checkpoint, struct candidate *candidate)
{
	AUTO(strv) keys = { 0 };
	store_list_keys(checkpoint, &keys);
	vec_each(key, &keys) {
		struct stored *file = self->files.len ? bsearch(key, self->files.items, self->files.len,
								sizeof(*file), compare_strings)
						      : NULL;
		if (file && !file->users++)
			self->size += file->size;
		if (file && candidate)
			vec_push(&candidate->files, file);
	}
}

static bool is_useless(void)
{
	return errno == ENOENT || errno == EBADMSG;
}

static int use_named(struct thinning *self, int dir, const char *name)
{
	AUTO(checkpoint) checkpoint = { 0 };
	if (checkpoint_load(&checkpoint, dir, name) < 0)
		return is_useless() ? 0 : -1;
	use_files(self, &checkpoint, NULL);
	return 0;
}

static int use_numbered(struct thinning *self, const struct numbers *numbers, bool displaced)
{
	vec_each(number, numbers) {
		AUTO(checkpoint) checkpoint = { 0 };
		if (numbered_is_displaced(self->store, *number) != displaced)
			continue;
		if (numbered_load(self->store, *number, &checkpoint) < 0 && !is_useless())
			return -1;
		struct candidate candidate = { *number, MAX(stamp_age(numbered_time(self->store, *number)), 0),
					       numbered_size(self->store, *number) };
		use_files(self, &checkpoint, displaced ? NULL : &candidate);
		self->size += candidate.size;
		if (!displaced)
			vec_push(&self->candidates, candidate);
	}
	return 0;
}

static int find_users(struct thinning *self, const struct numbers *numbers, int sandbox)
{
	AUTO(strv) names = { 0 };
	if (use_numbered(self, numbers, true) < 0)
		return -1;
	self->size = 0; /* Those must not crowd out the others. */
	if (dir_list(self->store->dir, &names) < 0 || use_named(self, sandbox, LIVE_CHECKPOINT) < 0)
		return -1;
	vec_each(name, &names)
		if ((streq(*name, LATEST) || text_after(*name, REVIEWED)) &&
		    use_named(self, self->store->dir, *name) < 0)
			return -1;
	return use_numbered(self, numbers, false);
}

/*
 * Only a checkpoint from before a sync needs its record. The latest records keep their files, in half of the limit,
 * and older ones just their lists, by which a restore can tell what it lacks.
 */
static int use_applied(struct thinning *self, int64_t oldest, int64_t limit)
{
	enum { ALWAYS_FOR_LISTS = 1 << 20 };
	AUTO(strv) names = { 0 };
	int64_t start = self->size;
	int64_t lists = 0;
	applied_list(self->store, &names);
	vec_each_reverse(name, &names) {
		AUTO(checkpoint) record = { 0 };
		struct stat status = { 0 };
		file_status(self->store->dir, *name, &status);
		lists += store_space_for(status.st_size);
		bool is_for_undo = name == vec_last(&names) && oldest < INT64_MAX;
		if (!is_for_undo && (applied_after(*name) < oldest || lists > MAX(limit / 8, ALWAYS_FOR_LISTS))) {
			applied_forget(self->store, *name);
			continue;
		}
		if (checkpoint_load(&record, self->store->dir, *name) < 0 && !is_useless())
			return -1;
		int64_t size = self->size - start;
		vec_each(entry, &record.files.entries)
			size += (*entry->key.hex ? store_space_for(entry->stat.size) : 0) +
				(*entry->base.digest.hex ? store_space_for(entry->base.stat.size) : 0);
		if (size <= limit / 2)
			use_files(self, &record, NULL);
		self->size += store_space_for(status.st_size);
	}
	return 0;
}

/* The one whose loss leaves the shortest gap for its age. The first goes last but for the newest. */
static size_t least_missed(const struct thinning *self)
{
	const struct candidate *all = self->candidates.items;
	size_t best = 0;
	double least = 0;
	for (size_t i = 1; i + 1 < self->candidates.len; i++) {
		double gap = (double)(all[i - 1].age - all[i + 1].age) / (double)(all[i].age + 1);
		if (!best || gap < least) {
			best = i;
			least = gap;
		}
	}
	return best;
}

static void drop(struct thinning *self, size_t index)
{
	struct candidate *candidate = &self->candidates.items[index];
	numbered_remove(self->store, candidate->number);
	self->size -= candidate->size;
	vec_each(file, &candidate->files)
		if (!--(*file)->users)
			self->size -= (*file)->size;
	free(candidate->files.items);
	memmove(candidate, candidate + 1, (--self->candidates.len - index) * sizeof(*candidate));
}

static int64_t stored_size(const struct store *store)
{
	return count_read(store, COUNT_KEPT) + count_read(store, COUNT_ADDED);
}

static int64_t present_limit(const struct store *store, const struct policy *policy)
{
	return MIN(thin_limit(policy), stored_size(store) + thin_room(store, policy));
}

/* Once over a bound, it goes a quarter below, so that the next checkpoint does not have to do this again. */
void thin_now(const struct store *store, const struct policy *policy, int sandbox)
{
	int64_t limit = present_limit(store, policy);
	AUTO(numbers) numbers = { 0 };
	AUTO(strv) snapshots = { 0 };
	AUTO(thinning) self = { store };
	numbered_list(store, &numbers);
	snapshots_list(sandbox, &snapshots);
	if (list_files(&self) < 0 || find_users(&self, &numbers, sandbox) < 0 ||
	    use_applied(&self, numbers.len ? *numbers.items : INT64_MAX, limit) < 0)
		return;
	int64_t size = self.size > limit ? limit - limit / 4 : limit;
	size_t count =
		self.candidates.len > MOST_CHECKPOINTS ? MOST_CHECKPOINTS - MOST_CHECKPOINTS / 4 : MOST_CHECKPOINTS;
	size_t least = thin_limit(policy) > 0;
	while (self.candidates.len > least && (self.size > size || self.candidates.len > count))
		drop(&self, least_missed(&self));
	vec_each(file, &self.files)
		if (!file->users && !(file->is_linked && snapshots.len))
			file_remove(store->files, file->key);
	count_write(store, COUNT_KEPT, self.size);
	count_write(store, COUNT_ADDED, 0);
}

void thin_if_due(const struct store *store, const struct policy *policy, int sandbox)
{
	enum { WORTH_COLLECTING = 16 << 20 };
	int64_t added = count_read(store, COUNT_ADDED);
	AUTO(numbers) numbers = { 0 };
	numbered_list(store, &numbers);
	size_t count = numbers.len;
	for (size_t i = 0; i < numbers.len && count > MOST_CHECKPOINTS; i++)
		count -= numbered_is_displaced(store, numbers.items[i]);
	bool is_over = stored_size(store) > present_limit(store, policy) && (added || count > 2);
	if (is_over || count > MOST_CHECKPOINTS || !thin_limit(policy) ||
	    added >= MAX(count_read(store, COUNT_KEPT), WORTH_COLLECTING))
		thin_now(store, policy, sandbox);
}
