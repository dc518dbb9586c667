#include "run/fuse_adapter/copy_up_dir.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "run/fuse_adapter/bases.h"
#include "run/fuse_adapter/copy_up.h"
#include "run/fuse_adapter/readdir.h"

/* How many moved directories can find their way back. */
enum { MOVED_LIMIT = 64 };

/* An entry that the project had when its directory was copied. */
struct original {
	char *name;
	/* The copy that was made of a file, or the directory that was merged with it; else a mode of 0. */
	struct stat_data copy;
	VEC(struct original) below;
};

/* The latest last. Here the name is the whole path. */
static VEC(struct original) moved;

static void original_free(struct original *original)
{
	vec_free(&original->below, original_free);
	free(original->name);
}

static int open_upper(const struct node *dir)
{
	AUTO_FREE char *path = node_path(dir, NULL);
	return path ? open_beneath(adapter.layers[UPPER], path, O_RDONLY | O_DIRECTORY, 0) : -1;
}

static int upper_stat_data(const struct node *node, struct stat_data *data)
{
	struct stat status;
	AUTO_FREE char *path = node_path(node, NULL);
	if (!path || layer_status(UPPER, path, &status) < 0)
		return -1;
	*data = stat_data_of(&status);
	return 0;
}

int directory_set_opaque(struct node *dir)
{
	AUTO_FD int upper = open_upper(dir);
	if (upper < 0 || layer_set_opaque(ENGINE_FUSE, upper) < 0)
		return -1;
	node_refresh(dir);
	node_keep_number(dir);
	dir->opaque = true;
	return 0;
}

static int copy_contents(struct node *dir, struct original *original);

/* The node is held meanwhile as if the kernel had looked it up. */
static int copy_entry(struct node *dir, struct original *original)
{
	AUTO(lookup) lookup = LOOKUP_INIT;
	if (find(&lookup, dir, original->name) < 0)
		return -1;
	bool are_directories = S_ISDIR(lookup.upper.st_mode) && S_ISDIR(lookup.lower.st_mode);
	if (!lookup_shows_lower(&lookup) && !are_directories)
		return 0;
	struct node *node = lookup_node(&lookup);
	if (!node)
		return -1;
	node->lookups++;
	int result = 0;
	if (S_ISDIR(node->status.st_mode))
		result = node->opaque ? 0 : copy_contents(node, original);
	else
		result = copy_up(node, COPY_TO_MOVE) < 0 ? -1 : upper_stat_data(node, &original->copy);
	int failure = errno;
	node->lookups--;
	node_release(node);
	errno = failure;
	return result;
}

static int copy_contents(struct node *dir, struct original *original)
{
	AUTO(listing) listing = { 0 };
	if (copy_up(dir, COPY_TO_MOVE) < 0 || upper_stat_data(dir, &original->copy) < 0 ||
	    listing_read(&listing, dir) < 0)
		return -1;
	vec_each(entry, &listing.entries) {
		if (!entry->in_lower)
			continue;
		vec_push(&original->below, (struct original){ take_ptr(&entry->name) });
		/* What the host deletes meanwhile is left out. */
		if (copy_entry(dir, vec_last(&original->below)) < 0 && errno != ENOENT)
			return -1;
	}
	return 0;
}

static bool is_same_directory(const struct original *original, int parent, const struct stat *status)
{
	AUTO_FD int dir = S_ISDIR(original->copy.mode) && status->st_ino == original->copy.inode
				  ? dir_open(parent, original->name)
				  : -1;
	return dir >= 0 && layer_is_opaque(ENGINE_FUSE, parent, original->name, dir) == 0;
}

/* Says entry by entry what the opaque mark has hidden. dir is its node, or NULL if the kernel does not know it. */
static int cover_changes(int upper, struct node *dir, const struct original *original)
{
	vec_each(child, &original->below) {
		struct stat status;
		int entry = layer_stat(ENGINE_FUSE, upper, child->name, &status);
		if (entry < 0 || (entry == LAYER_ABSENT && layer_add_whiteout(ENGINE_FUSE, upper, child->name) < 0))
			return -1;
		if (!S_ISDIR(status.st_mode))
			continue;
		struct node *node = dir ? node_child(dir, child->name) : NULL;
		bool is_same = is_same_directory(child, upper, &status);
		AUTO_FD int below = dir_open(upper, child->name);
		if (below < 0 ||
		    (is_same ? cover_changes(below, node, child) : layer_set_opaque(ENGINE_FUSE, below)) < 0)
			return -1;
		if (node && !is_same)
			node->opaque = true;
	}
	return 0;
}

static void drop_copy(int upper, const char *path, struct node *node, const struct original *original,
		      const struct stat *status)
{
	struct stat_data is = stat_data_of(status);
	if (!is.mode || !stat_data_is_unchanged(&is, &original->copy) || (node && node->opens) ||
	    unlinkat(upper, original->name, 0) < 0)
		return;
	bases_record_void(path);
	if (!node)
		return;
	node_update(node, LOWER, &node->status);
	node_refresh(node);
	node_expire(node);
}

static void drop_copies(int upper, const char *path, struct node *dir, const struct original *original)
{
	vec_each(child, &original->below) {
		struct stat status;
		struct node *node = dir ? node_child(dir, child->name) : NULL;
		if (file_status(upper, child->name, &status) < 0)
			continue;
		AUTO_FREE char *inside = path_join(path, child->name);
		AUTO_FD int below = is_same_directory(child, upper, &status) ? dir_open(upper, child->name) : -1;
		if (below >= 0)
			drop_copies(below, inside, node, child);
		else if (!S_ISDIR(status.st_mode))
			drop_copy(upper, inside, node, child, &status);
	}
}

/* In this order no step changes what shows, other than by what the host has done since. */
static void undo_copy(struct node *dir, const struct original *original)
{
	AUTO(lookup) lookup = LOOKUP_INIT;
	AUTO_FD int upper = find_node(&lookup, dir) < 0 || !S_ISDIR(lookup.lower.st_mode) ? -1 : open_upper(dir);
	if (upper < 0 || cover_changes(upper, dir, original) < 0 ||
	    layer_clear_opaque(ENGINE_FUSE, lookup.dir, lookup.name, upper) < 0)
		return;
	dir->opaque = false;
	drop_copies(upper, original->name, dir, original);
}

static void forget_moved(struct original *original)
{
	original_free(original);
	moved.len--;
	memmove(original, original + 1, (size_t)(moved.items + moved.len - original) * sizeof(*original));
}

int copy_up_directory(struct node *dir)
{
	struct original original = { node_path(dir, NULL) };
	if (original.name && copy_contents(dir, &original) == 0 && directory_set_opaque(dir) == 0) {
		if (moved.len == MOVED_LIMIT)
			forget_moved(moved.items);
		vec_push(&moved, original);
		return 0;
	}
	int failure = errno;
	AUTO_FD int upper = open_upper(dir);
	if (upper >= 0)
		drop_copies(upper, original.name, dir, &original);
	original_free(&original);
	errno = failure;
	return -1;
}

void directory_follow_project(struct node *node)
{
	struct stat_data is;
	AUTO_FREE char *path = moved.len && node->opaque ? node_path(node, NULL) : NULL;
	if (!path || upper_stat_data(node, &is) < 0)
		return;
	vec_each_reverse(original, &moved) {
		if (!streq(original->name, path) || original->copy.inode != is.inode)
			continue;
		undo_copy(node, original);
		forget_moved(original);
		return;
	}
}
