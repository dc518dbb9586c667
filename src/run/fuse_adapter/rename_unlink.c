#include "run/fuse_adapter/rename_unlink.h"

#include <errno.h>
#include <stdio.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "run/fuse_adapter/bases.h"
#include "run/fuse_adapter/copy_up.h"
#include "run/fuse_adapter/copy_up_dir.h"
#include "run/fuse_adapter/readdir.h"

/* One name of a request: what is there, and the node that the kernel takes it for, if any. */
struct operand {
	struct found found;
	struct node *node;
};

#define OPERAND_INIT       \
	{                  \
		FOUND_INIT \
	}

static void operand_free(struct operand *operand)
{
	found_free(&operand->found);
}

static int operand_find(struct operand *operand, fuse_ino_t parent, const char *name)
{
	const struct found *found = &operand->found;
	if (find_to_change(&operand->found, node_of(parent), name) < 0)
		return -1;
	if (!found_status(found)->st_mode)
		return 0;
	errno = EBUSY;
	if (adapter_holds_mount(found->path))
		return -1;
	operand->node = node_child(found->parent, name);
	return found_check(found, operand->node);
}

static int operand_find_existing(struct operand *operand, fuse_ino_t parent, const char *name)
{
	if (operand_find(operand, parent, name) < 0)
		return -1;
	errno = ENOENT;
	return operand->node ? 0 : -1;
}

static bool is_directory(const struct operand *operand)
{
	return S_ISDIR(found_status(&operand->found)->st_mode);
}

/*
 * The kernel may use a file after its last name has gone: it is open, or about to be. held is the name that the
 * entry has in the directory held by now, or NULL.
 */
static void lose_name(const struct operand *operand, const char *held)
{
	const struct found *found = &operand->found;
	struct node *node = operand->node;
	node_drop_name(found->parent, found->name);
	bool is_needed = node && !node->names && !is_directory(operand);
	if (is_needed && found_shows_lower(found))
		node->held = path_join(layer_paths[found->lower_layer], found->path);
	else if (is_needed && held)
		node->held = path_join(HELD_PATH, held);
	else if (is_needed)
		node_forget_inode(node);
	else if (held)
		tree_remove(adapter.held, held);
}

static int remove_name(fuse_ino_t parent, const char *name, bool directory)
{
	AUTO(operand) target = OPERAND_INIT;
	const struct found *found = &target.found;
	if (operand_find_existing(&target, parent, name) < 0)
		return -1;
	errno = directory ? ENOTDIR : EISDIR;
	if (directory != is_directory(&target) || (directory && listing_check_empty(target.node) < 0) ||
	    bases_record_deletion(found) < 0)
		return -1;

	AUTO_FREE char *held = found_shows_lower(found) ? NULL : adapter_held_name();
	if (held ? layer_rename(found->dir, name, adapter.held, held, found->lower.st_mode) < 0
		 : layer_add_whiteout(ENGINE_FUSE, found->dir, name) < 0) {
		/* On a full disk there may be no room for another name, and deleting is what makes room. */
		if (!held || found->lower.st_mode || errno != ENOSPC || tree_remove(found->dir, name) < 0)
			return -1;
		replace_text(&held, NULL);
	}
	lose_name(&target, held);
	return 0;
}

void serve_unlink(fuse_req_t request, fuse_ino_t parent, const char *name)
{
	reply_outcome(request, remove_name(parent, name, false));
}

void serve_rmdir(fuse_req_t request, fuse_ino_t parent, const char *name)
{
	reply_outcome(request, remove_name(parent, name, true));
}

/* Readies an entry for its move, in steps of which none changes what shows. */
static int make_movable(const struct operand *from, const struct operand *to)
{
	if (!is_directory(from))
		return copy_up(from->node, COPY_TO_EDIT);
	if (S_ISDIR(from->found.lower.st_mode) && !from->node->opaque)
		return copy_up_directory(from->node);
	return from->node->opaque || S_ISDIR(to->found.lower.st_mode) ? directory_set_opaque(from->node) : 0;
}

/*
 * The same for the entry that the move replaces. A directory is rid of its whiteouts, and a file gets a second
 * name, which *held is set to.
 */
static int make_replaceable(const struct operand *target, char **held)
{
	const struct found *found = &target->found;
	if (bases_record_replacement(found) < 0)
		return -1;
	if (found->entry != LAYER_PRESENT)
		return 0;
	if (is_directory(target)) {
		AUTO_FD int dir = directory_set_opaque(target->node) < 0 ? -1 : dir_open(found->dir, found->name);
		return dir < 0 ? -1 : dir_clear(dir);
	}
	*held = adapter_held_name();
	if (linkat(found->dir, found->name, adapter.held, *held, 0) < 0)
		replace_text(held, NULL);
	return 0;
}

static int check_target(const struct operand *from, const struct operand *to, unsigned flags)
{
	if (!to->node)
		return 0;
	errno = flags & RENAME_NOREPLACE ? EEXIST : is_directory(from) ? ENOTDIR : EISDIR;
	if ((flags & RENAME_NOREPLACE) || is_directory(from) != is_directory(to))
		return -1;
	return is_directory(to) ? listing_check_empty(to->node) : 0;
}

static int move(const struct operand *from, const struct operand *to, unsigned flags)
{
	const struct found *source = &from->found;
	const struct found *target = &to->found;
	AUTO_FREE char *held = NULL;
	if (check_target(from, to, flags) < 0 || make_movable(from, to) < 0 || make_replaceable(to, &held) < 0)
		return -1;
	if (layer_rename(source->dir, source->name, target->dir, target->name, source->lower.st_mode) < 0) {
		int failure = errno;
		if (held)
			file_remove(adapter.held, held);
		directory_follow_project(from->node);
		errno = failure;
		return -1;
	}
	lose_name(to, held);
	node_drop_name(source->parent, source->name);
	node_add_name(from->node, target->parent, target->name);
	directory_follow_project(from->node);
	return 0;
}

static int exchange(const struct operand *a, const struct operand *b)
{
	const struct found *first = &a->found;
	const struct found *second = &b->found;
	errno = ENOENT;
	if (!b->node || make_movable(a, b) < 0 || make_movable(b, a) < 0 ||
	    renameat2(first->dir, first->name, second->dir, second->name, RENAME_EXCHANGE) < 0)
		return -1;
	node_drop_name(first->parent, first->name);
	node_drop_name(second->parent, second->name);
	node_add_name(a->node, second->parent, second->name);
	node_add_name(b->node, first->parent, first->name);
	directory_follow_project(a->node);
	directory_follow_project(b->node);
	return 0;
}

void serve_rename(fuse_req_t request, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
		  const char *new_name, unsigned flags)
{
	AUTO(operand) from = OPERAND_INIT;
	AUTO(operand) to = OPERAND_INIT;
	adapter.caller = fuse_req_ctx(request)->pid;
	if (flags & ~(unsigned)(RENAME_NOREPLACE | RENAME_EXCHANGE))
		fuse_reply_err(request, EINVAL);
	else if (operand_find_existing(&from, parent, name) < 0 || operand_find(&to, new_parent, new_name) < 0)
		fuse_reply_err(request, errno);
	else
		reply_outcome(request, flags & RENAME_EXCHANGE ? exchange(&from, &to) : move(&from, &to, flags));
}
