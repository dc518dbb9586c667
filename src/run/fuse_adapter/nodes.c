#include "run/fuse_adapter/nodes.h"

#include <errno.h>
#include <limits.h>

#include "base/path.h"
#include "base/sys/file.h"

static struct node root;
static struct set by_inode;  /* the upper layer's files */
static struct set by_number; /* the nodes that show a number of another's */

struct node *node_of(fuse_ino_t id)
{
	return id == FUSE_ROOT_ID ? &root : (struct node *)(uintptr_t)id; /* NOLINT(performance-no-int-to-ptr) */
}

fuse_ino_t node_id(const struct node *node)
{
	return node == &root ? FUSE_ROOT_ID : (uintptr_t)node;
}

static int compare_inodes(const void *a, const void *b)
{
	ino_t first = ((const struct node *)a)->status.st_ino;
	ino_t second = ((const struct node *)b)->status.st_ino;
	return (first > second) - (first < second);
}

static int compare_numbers(const void *a, const void *b)
{
	ino_t first = ((const struct node *)a)->number;
	ino_t second = ((const struct node *)b)->number;
	return (first > second) - (first < second);
}

struct node *node_child(const struct node *parent, const char *text)
{
	const struct name *name = set_find(&parent->children, &text, compare_strings);
	return name ? name->node : NULL;
}

struct node *node_by_inode(ino_t inode)
{
	return set_find(&by_inode, &(struct node){ .status.st_ino = inode }, compare_inodes);
}

struct node *node_new(void)
{
	struct node *node = xcalloc(1, sizeof(*node));
	node->layer = LOWER;
	return node;
}

void node_forget_inode(const struct node *node)
{
	if (node->layer == UPPER && node_by_inode(node->status.st_ino) == node)
		set_remove(&by_inode, node, compare_inodes);
}

static void forget_number(struct node *node)
{
	if (node->number)
		set_remove(&by_number, node, compare_numbers);
	node->number = 0;
}

static void remove_temp_name(struct node *node)
{
	if (node->unlinked_path && node->layer == UPPER)
		file_remove(adapter.dir, node->unlinked_path);
	replace_text(&node->unlinked_path, NULL);
}

void node_release(struct node *node)
{
	if (node == &root || node->lookups || node->children.tree)
		return;
	for (struct name *name = node->names, *next; name; name = next) {
		struct node *parent = name->parent;
		next = name->next;
		node_drop_name(parent, name->text);
		node_release(parent);
	}
	node_forget_inode(node);
	forget_number(node);
	remove_temp_name(node);
	free(node->readers.items);
	free(node);
}

void node_add_name(struct node *node, struct node *parent, const char *text)
{
	size_t size = strlen(text) + 1;
	struct name *name = xcalloc(1, sizeof(*name) + size);
	*name = (struct name){ memcpy(name + 1, text, size), parent, node, node->names };
	node->names = name;
	set_add(&parent->children, name, compare_strings);
	remove_temp_name(node);
}

void node_drop_name(struct node *parent, const char *text)
{
	struct name *name = set_find(&parent->children, &text, compare_strings);
	if (!name)
		return;
	struct name **link = &name->node->names;
	while (*link != name)
		link = &(*link)->next;
	*link = name->next;
	set_remove(&parent->children, name, compare_strings);
	free(name);
}

ino_t shown_number(dev_t device, ino_t inode)
{
	return device == adapter.device ? inode : inode ^ ((ino_t)(device % UINT16_MAX + 1) << 47);
}

/* Two files with one number would pass for the same, and the host's file system hands a freed one out at once. */
static void reclaim_number(const struct node *claimant, ino_t number)
{
	struct node *other = set_find(&by_number, &(struct node){ .number = number }, compare_numbers);
	if (!other || other == claimant)
		return;
	forget_number(other);
	node_expire(other);
}

void node_update(struct node *node, enum layer layer, const struct stat *status)
{
	bool moved = layer != node->layer || status->st_ino != node->status.st_ino;
	if (layer != UPPER) {
		struct stat_data was = stat_data_of(&node->status);
		struct stat_data is = stat_data_of(status);
		node->outdated |= node->status.st_mode && !stat_data_is_unchanged(&was, &is);
		forget_number(node);
	}
	if (moved)
		node_forget_inode(node);
	node->layer = layer;
	node->status = *status;
	if (moved && layer == UPPER && !S_ISDIR(status->st_mode))
		set_add(&by_inode, node, compare_inodes);
	if (moved)
		reclaim_number(node, shown_number(status->st_dev, status->st_ino));
}

void node_keep_number(struct node *node)
{
	if (node->number)
		return;
	ino_t number = shown_number(node->status.st_dev, node->status.st_ino);
	reclaim_number(node, number);
	node->number = number;
	set_add(&by_number, node, compare_numbers);
}

void node_expire(const struct node *node)
{
	/* With a negative offset this takes no lock that a waiting request could hold. */
	if (node->lookups || node == &root)
		fuse_lowlevel_notify_inval_inode(adapter.session, node_id(node), -1, 0);
}

static int build_path(const struct node *node, struct buf *path, bool *merged, int depth)
{
	/* The daemon cuts a longer one short, and would take it for another file. */
	enum { PATH_LIMIT = PATH_MAX - 64 };
	*merged &= !node->opaque;
	if (node == &root)
		return 0;
	errno = node->names ? ENAMETOOLONG : ESTALE;
	if (!node->names || depth > PATH_LIMIT / 2 || build_path(node->names->parent, path, merged, depth + 1) < 0)
		return -1;
	path_push(path, node->names->text);
	errno = ENAMETOOLONG;
	return path->len > PATH_LIMIT ? -1 : 0;
}

char *node_path(const struct node *node, bool *merged)
{
	AUTO(buf) path = { 0 };
	bool through = true;
	if (build_path(node, &path, &through, 0) < 0)
		return NULL;
	if (merged)
		*merged = through;
	return buf_take(&path);
}

char *node_daemon_path(const struct node *node)
{
	if (node->unlinked_path)
		return xstrdup(node->unlinked_path);
	AUTO_FREE char *path = node_path(node, NULL);
	return path ? path_join(layer_paths[node->layer], path) : NULL;
}
