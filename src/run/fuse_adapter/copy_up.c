#include "run/fuse_adapter/copy_up.h"

#include <errno.h>

#include "base/sys/clock.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "run/fuse_adapter/bases.h"

/* A copy in the making, under a name in the directory held. */
struct draft {
	char *name;
	struct stat version; /* what it is a copy of */
	bool is_whole;
};

static void draft_free(struct draft *draft)
{
	int saved = errno;
	if (draft->name)
		tree_remove(adapter.held, draft->name);
	free(draft->name);
	errno = saved;
}

static int open_source(const struct found *found, int flags, struct stat *status)
{
	AUTO_FD int source = open_beneath(adapter.layers[found->lower_layer], found->path, flags, 0);
	if (source >= 0 && fstat(source, status) < 0)
		return -1;
	if (source >= 0 && same_type(status->st_mode, found->lower.st_mode))
		return take_fd(&source);
	if (source >= 0 || errno == ENOTDIR || errno == ELOOP)
		errno = ESTALE;
	return -1;
}

static int copy_directory(const struct found *found, struct draft *draft)
{
	AUTO_FD int source = open_source(found, O_RDONLY | O_DIRECTORY, &draft->version);
	AUTO_FD int copy = source < 0 ? -1 : dir_ensure(adapter.held, draft->name);
	if (copy < 0 || file_copy_attributes(source, &draft->version, copy) < 0)
		return -1;
	/* The project may be some other overlay's layer, with that one's marks. */
	return layer_is_opaque(ENGINE_FUSE, -1, ".", copy) ? layer_clear_opaque(ENGINE_FUSE, copy, ".", copy) : 0;
}

static int copy_special(const struct found *found, struct draft *draft)
{
	const struct stat *status = &draft->version;
	AUTO_FD int source = open_source(found, O_PATH, &draft->version);
	AUTO_FREE char *target = source >= 0 && S_ISLNK(status->st_mode) ? link_read(source, "") : NULL;
	if (source < 0 || (S_ISLNK(status->st_mode) && !target))
		return -1;
	if (target ? symlinkat(target, adapter.held, draft->name) < 0
		   : mknodat(adapter.held, draft->name, status->st_mode, status->st_rdev) < 0)
		return -1;
	return utimensat(adapter.held, draft->name, (struct timespec[]){ status->st_atim, status->st_mtim },
			 AT_SYMLINK_NOFOLLOW);
}

/*
 * A program that saves in place leaves the file empty at first, and then at the end of each buffer. One that writes
 * in other pieces is waited for only while there is hope that the host will pause.
 */
static bool may_be_half_saved(const struct stat *status, bool is_patient)
{
	enum { SAVE_MILLISECONDS = 100, PIECE_MILLISECONDS = 5, LEAST_BUFFER = 4096 };
	int64_t age = stamp_age(nanoseconds(status->st_mtim));
	if (!status->st_nlink || age < 0)
		return false;
	return status->st_size % LEAST_BUFFER ? is_patient && age < PIECE_MILLISECONDS : age < SAVE_MILLISECONDS;
}

/* One that the host has replaced meanwhile has a new ctime for that, and nobody writes to it any more. */
static bool held_still(const struct stat *before, const struct stat *after)
{
	struct stat_data was = stat_data_of(before);
	struct stat_data is = stat_data_of(after);
	return stat_data_matches(&was, &is) && (was.ctime == is.ctime || after->st_nlink < before->st_nlink);
}

static int try_copy(const struct found *found, bool with_data, bool is_patient, struct draft *draft)
{
	struct stat after;
	AUTO_FD int source = open_source(found, O_RDONLY | O_NONBLOCK | O_NOCTTY, &draft->version);
	if (source < 0 || file_remove(adapter.held, draft->name) < 0)
		return -1;
	AUTO_FD int copy = openat(adapter.held, draft->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (copy < 0 || (with_data && file_copy_data(source, copy) < 0))
		return -1;
	file_await_truncation(source);
	if (fstat(source, &after) < 0)
		return -1;
	draft->is_whole =
		!with_data || (held_still(&draft->version, &after) && !may_be_half_saved(&after, is_patient));
	/* On ext4 this puts the blocks on disk before the rename, so that a power loss leaves no empty copy. */
	if (with_data)
		sync_file_range(copy, 0, 0, SYNC_FILE_RANGE_WRITE);
	return file_copy_attributes(source, &draft->version, copy);
}

/* A file that the host never leaves alone is copied as it comes, and has no base. */
static int copy_file(const struct found *found, bool with_data, struct draft *draft)
{
	enum { LEAST_TRIES = 3, PATIENT_TRIES = 20, PATIENCE_MILLISECONDS = 1000, PAUSE_MICROSECONDS = 500 };
	int64_t deadline = clock_milliseconds() + PATIENCE_MILLISECONDS;
	for (int tries = 1;; tries++) {
		if (try_copy(found, with_data, tries <= PATIENT_TRIES, draft) < 0)
			return -1;
		if (draft->is_whole || (tries >= LEAST_TRIES && !clock_timeout(deadline)))
			return 0;
		usleep(PAUSE_MICROSECONDS);
	}
}

static int make_draft(const struct found *found, enum copy purpose, struct draft *draft)
{
	*draft = (struct draft){ adapter_held_name(), .is_whole = true };
	if (S_ISREG(found->lower.st_mode))
		return copy_file(found, purpose != COPY_TO_EMPTY, draft);
	return S_ISDIR(found->lower.st_mode) ? copy_directory(found, draft) : copy_special(found, draft);
}

static int record_base(const struct found *found, enum copy purpose, const struct draft *draft)
{
	if (found->lower_layer != LOWER)
		return 0;
	if (purpose == COPY_TO_EMPTY)
		return bases_record_replacement(found);
	struct dir_entry copy = { adapter.held, draft->name, draft->version.st_mode };
	return draft->is_whole ? bases_record_copy(found->path, &draft->version, copy, purpose == COPY_TO_EDIT)
			       : bases_record_unknown(found->path, &draft->version);
}

/* Whoever has the project's file open reads the copy from now on. */
static int redirect_readers(struct node *node, const struct found *found)
{
	if (!node->readers.len)
		return 0;
	AUTO_FD int copy = file_open_regular(found->dir, found->name);
	vec_each(reader, &node->readers)
		if (copy < 0 || dup3(copy, *reader, O_CLOEXEC) < 0)
			return -1;
	node->readers.len = 0;
	return 0;
}

/* Nothing has changed in the directory as the sandbox sees it, so that keeps its times. */
static int put_in_place(struct draft *draft, const struct found *found)
{
	struct stat dir;
	if (fstat(found->dir, &dir) < 0 ||
	    layer_rename(adapter.held, draft->name, found->dir, found->name, false) < 0)
		return -1;
	replace_text(&draft->name, NULL);
	utimensat(found->dir, "", (struct timespec[]){ dir.st_atim, dir.st_mtim }, AT_EMPTY_PATH);
	return 0;
}

static int take_copy(struct node *node, const struct found *found, const struct draft *draft)
{
	struct stat copy;
	if (fstatat(found->dir, found->name, &copy, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	node_update(node, node->layer, &draft->version);
	/* The other names of a hard link stay with the original, and so does its number. */
	if (!S_ISDIR(copy.st_mode) && draft->version.st_nlink <= 1)
		node_keep_number(node);
	node_update(node, UPPER, &copy);
	node_expire(node);
	return redirect_readers(node, found);
}

int copy_up(struct node *node, enum copy purpose)
{
	if (node->layer == UPPER)
		return 0;
	AUTO(found) found = FOUND_INIT;
	AUTO(draft) draft = { 0 };
	errno = ESTALE;
	if (!node->names || find_to_change(&found, node->names->parent, node->names->text) < 0)
		return -1;
	if (found_check(&found, node) < 0 || make_draft(&found, purpose, &draft) < 0)
		return -1;
	errno = ESTALE;
	if ((node->readers.len && draft.version.st_ino != node->status.st_ino) ||
	    record_base(&found, purpose, &draft) < 0 || put_in_place(&draft, &found) < 0)
		return -1;
	return take_copy(node, &found, &draft);
}

int find_to_change(struct found *found, struct node *parent, const char *name)
{
	errno = EPERM;
	if (!layer_can_hold(ENGINE_FUSE, name) || copy_up(parent, COPY_TO_EDIT) < 0)
		return -1;
	return find(found, parent, name);
}
