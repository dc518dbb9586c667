#include "run/fuse_adapter/copy_up.h"

#include <errno.h>

#include "base/sys/clock.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "run/fuse_adapter/bases.h"

/* A copy in the making, under a name in the temporary directory. */
struct temp_copy {
	char *name;
	struct stat version; /* what it is a copy of */
	bool is_whole;
};

static void temp_copy_free(struct temp_copy *temp)
{
	int saved = errno;
	if (temp->name)
		tree_remove(adapter.temp_dir, temp->name);
	free(temp->name);
	errno = saved;
}

static int open_source(const struct lookup *lookup, int flags, struct stat *status)
{
	AUTO_FD int source = layer_open(lookup->lower_layer, lookup->path, flags);
	if (source >= 0 && fstat(source, status) < 0)
		return -1;
	if (source >= 0 && same_type(status->st_mode, lookup->lower.st_mode))
		return take_fd(&source);
	if (source >= 0 || errno == ENOTDIR || errno == ELOOP)
		errno = ESTALE;
	return -1;
}

static int copy_directory(const struct lookup *lookup, struct temp_copy *temp)
{
	AUTO_FD int source = open_source(lookup, O_RDONLY | O_DIRECTORY, &temp->version);
	AUTO_FD int copy = source < 0 ? -1 : dir_ensure(adapter.temp_dir, temp->name);
	if (copy < 0 || file_copy_attributes(source, &temp->version, copy) < 0)
		return -1;
	/* The project may be some other overlay's layer, with that one's marks. */
	return layer_is_opaque(ENGINE_FUSE, -1, ".", copy) ? layer_clear_opaque(ENGINE_FUSE, copy, ".", copy) : 0;
}

static int copy_special(const struct lookup *lookup, struct temp_copy *temp)
{
	const struct stat *status = &temp->version;
	AUTO_FD int source = open_source(lookup, O_PATH, &temp->version);
	AUTO_FREE char *target = source >= 0 && S_ISLNK(status->st_mode) ? link_read(source, "") : NULL;
	if (source < 0 || (S_ISLNK(status->st_mode) && !target))
		return -1;
	if (target ? symlinkat(target, adapter.temp_dir, temp->name) < 0
		   : mknodat(adapter.temp_dir, temp->name, status->st_mode, status->st_rdev) < 0)
		return -1;
	return utimensat(adapter.temp_dir, temp->name, (struct timespec[]){ status->st_atim, status->st_mtim },
			 AT_SYMLINK_NOFOLLOW);
}

/*
 * A program that saves in place leaves the file empty at first, and then at the end of each buffer. One that writes
 * in other pieces is waited for only while there is hope that the host will pause.
 */
static bool may_be_half_saved(const struct stat *status, bool waits_for_pause)
{
	enum { SAVE_MILLISECONDS = 100, PIECE_MILLISECONDS = 5, LEAST_BUFFER = 4096 };
	int64_t age = stamp_age(nanoseconds(status->st_mtim));
	if (!status->st_nlink || age < 0)
		return false;
	return status->st_size % LEAST_BUFFER ? waits_for_pause && age < PIECE_MILLISECONDS
					      : age < SAVE_MILLISECONDS;
}

/* One that the host has replaced meanwhile has a new ctime for that, and nobody writes to it any more. */
static bool stayed_unchanged(const struct stat *before, const struct stat *after)
{
	struct stat_data was = stat_data_of(before);
	struct stat_data is = stat_data_of(after);
	return stat_data_matches(&was, &is) && (was.ctime == is.ctime || after->st_nlink < before->st_nlink);
}

static int try_copy(const struct lookup *lookup, bool with_data, bool waits_for_pause, struct temp_copy *temp)
{
	struct stat after;
	AUTO_FD int source = open_source(lookup, O_RDONLY | O_NONBLOCK | O_NOCTTY, &temp->version);
	if (source < 0 || file_remove(adapter.temp_dir, temp->name) < 0)
		return -1;
	AUTO_FD int copy = openat(adapter.temp_dir, temp->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (copy < 0 || (with_data && file_copy_data(source, copy) < 0))
		return -1;
	file_await_truncation(source);
	if (fstat(source, &after) < 0)
		return -1;
	temp->is_whole = !with_data ||
			 (stayed_unchanged(&temp->version, &after) && !may_be_half_saved(&after, waits_for_pause));
	/* On ext4 this puts the blocks on disk before the rename, so that a power loss leaves no empty copy. */
	if (with_data)
		sync_file_range(copy, 0, 0, SYNC_FILE_RANGE_WRITE);
	return file_copy_attributes(source, &temp->version, copy);
}

/* A file that the host never leaves alone is copied as it comes, and has no base. */
static int copy_file(const struct lookup *lookup, bool with_data, struct temp_copy *temp)
{
	enum { LEAST_TRIES = 3, WAITING_TRIES = 20, RETRY_MILLISECONDS = 1000, PAUSE_MICROSECONDS = 500 };
	int64_t deadline = clock_milliseconds() + RETRY_MILLISECONDS;
	for (int tries = 1;; tries++) {
		if (try_copy(lookup, with_data, tries <= WAITING_TRIES, temp) < 0)
			return -1;
		if (temp->is_whole || (tries >= LEAST_TRIES && !clock_timeout(deadline)))
			return 0;
		usleep(PAUSE_MICROSECONDS);
	}
}

static int make_temp_copy(const struct lookup *lookup, enum copy purpose, struct temp_copy *temp)
{
	*temp = (struct temp_copy){ adapter_temp_name(), .is_whole = true };
	if (S_ISREG(lookup->lower.st_mode))
		return copy_file(lookup, purpose != COPY_TO_EMPTY, temp);
	return S_ISDIR(lookup->lower.st_mode) ? copy_directory(lookup, temp) : copy_special(lookup, temp);
}

static int record_base(const struct lookup *lookup, enum copy purpose, const struct temp_copy *temp)
{
	if (lookup->lower_layer != LOWER)
		return 0;
	if (purpose == COPY_TO_EMPTY)
		return bases_record_replacement(lookup);
	struct dir_entry copy = { adapter.temp_dir, temp->name, temp->version.st_mode };
	return temp->is_whole ? bases_record_copy(lookup->path, &temp->version, copy, purpose == COPY_TO_EDIT)
			      : bases_record_unknown(lookup->path, &temp->version);
}

/* Whoever has the project's file open reads the copy from now on. */
static int redirect_readers(struct node *node, const struct lookup *lookup)
{
	if (!node->readers.len)
		return 0;
	AUTO_FD int copy = file_open_regular(lookup->dir, lookup->name);
	vec_each(reader, &node->readers)
		if (copy < 0 || dup3(copy, *reader, O_CLOEXEC) < 0)
			return -1;
	node->readers.len = 0;
	return 0;
}

/* Nothing has changed in the directory as the sandbox sees it, so that keeps its times. */
static int put_in_place(struct temp_copy *temp, const struct lookup *lookup)
{
	struct stat dir;
	if (fstat(lookup->dir, &dir) < 0 ||
	    layer_rename(adapter.temp_dir, temp->name, lookup->dir, lookup->name, false) < 0)
		return -1;
	replace_text(&temp->name, NULL);
	utimensat(lookup->dir, "", (struct timespec[]){ dir.st_atim, dir.st_mtim }, AT_EMPTY_PATH);
	return 0;
}

static int take_copy(struct node *node, const struct lookup *lookup, const struct temp_copy *temp)
{
	struct stat copy;
	if (fstatat(lookup->dir, lookup->name, &copy, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	node_update(node, node->layer, &temp->version);
	/* The other names of a hard link stay with the original, and so does its number. */
	if (!S_ISDIR(copy.st_mode) && temp->version.st_nlink <= 1)
		node_keep_number(node);
	node_update(node, UPPER, &copy);
	node_expire(node);
	return redirect_readers(node, lookup);
}

int copy_up(struct node *node, enum copy purpose)
{
	if (node->layer == UPPER)
		return 0;
	AUTO(lookup) lookup = LOOKUP_INIT;
	AUTO(temp_copy) temp = { 0 };
	errno = ESTALE;
	if (!node->names || find_to_change(&lookup, node->names->parent, node->names->text) < 0)
		return -1;
	if (lookup_check(&lookup, node) < 0 || make_temp_copy(&lookup, purpose, &temp) < 0)
		return -1;
	errno = ESTALE;
	if ((node->readers.len && temp.version.st_ino != node->status.st_ino) ||
	    record_base(&lookup, purpose, &temp) < 0 || put_in_place(&temp, &lookup) < 0)
		return -1;
	return take_copy(node, &lookup, &temp);
}

int find_to_change(struct lookup *lookup, struct node *parent, const char *name)
{
	errno = EPERM;
	if (!layer_can_hold(ENGINE_FUSE, name) || copy_up(parent, COPY_TO_EDIT) < 0)
		return -1;
	return find(lookup, parent, name);
}
