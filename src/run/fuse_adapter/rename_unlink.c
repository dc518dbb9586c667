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
	struct lookup lookup;
	struct node *node;
};

#define OPERAND_INIT        \
	{                   \
		LOOKUP_INIT \
	}

static void operand_free(struct operand *operand)
{
	lookup_free(&operand->lookup);
}

static int operand_find(struct operand *operand, fuse_ino_t parent, const char *name)
{
	const struct lookup *lookup = &operand->lookup;
	if (find_to_change(&operand->lookup, node_of(parent), name) < 0)
		return -1;
	if (!lookup_status(lookup)->st_mode)
		return 0;
	errno = EBUSY;
	if (adapter_holds_mount(lookup->path))
		return -1;
	operand->node = node_child(lookup->parent, name);
	return lookup_check(lookup, operand->node);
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
	return S_ISDIR(lookup_status(&operand->lookup)->st_mode);
}

/*
 * The kernel may use a file after its last name has gone: it is open, or about to be. temp_name is the name that
 * the entry has in the temporary directory by now, or NULL.
 */
static void retire_name(const struct operand *operand, const char *temp_name)
{
	const struct lookup *lookup = &operand->lookup;
	struct node *node = operand->node;
	node_drop_name(lookup->parent, lookup->name);
	bool is_needed = node && !node->names && !is_directory(operand);
	if (is_needed && lookup_shows_lower(lookup))
		node->unlinked_path = path_join(layer_paths[lookup->lower_layer], lookup->path);
	else if (is_needed && temp_name)
		node->unlinked_path = path_join(TEMP_PATH, temp_name);
	else if (is_needed)
		node_forget_inode(node);
	else if (temp_name)
		tree_remove(adapter.temp_dir, temp_name);
}

static int remove_name(fuse_ino_t parent, const char *name, bool directory)
{
	AUTO(operand) target = OPERAND_INIT;
	const struct lookup *lookup = &target.lookup;
	if (operand_find_existing(&target, parent, name) < 0)
		return -1;
	errno = directory ? ENOTDIR : EISDIR;
	if (directory != is_directory(&target) || (directory && listing_check_empty(target.node) < 0) ||
	    bases_record_deletion(lookup) < 0)
		return -1;

	AUTO_FREE char *temp_name = lookup_shows_lower(lookup) ? NULL : adapter_temp_name();
	if (temp_name ? layer_rename(lookup->dir, name, adapter.temp_dir, temp_name, lookup->lower.st_mode) < 0
		      : layer_add_whiteout(ENGINE_FUSE, lookup->dir, name) < 0) {
		/* On a full disk there may be no room for another name, and deleting is what makes room. */
		if (!temp_name || lookup->lower.st_mode || errno != ENOSPC || tree_remove(lookup->dir, name) < 0)
			return -1;
		replace_text(&temp_name, NULL);
	}
	retire_name(&target, temp_name);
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
	if (S_ISDIR(from->lookup.lower.st_mode) && !from->node->opaque)
		return copy_up_directory(from->node);
	return from->node->opaque || S_ISDIR(to->lookup.lower.st_mode) ? directory_set_opaque(from->node) : 0;
}

/*
 * The same for the entry that the move replaces. A directory is rid of its whiteouts, and a file gets a second
 * name, which *temp_name is set to.
 */
static int make_replaceable(const struct operand *target, char **temp_name)
{
	const struct lookup *lookup = &target->lookup;
	if (bases_record_replacement(lookup) < 0)
		return -1;
	if (lookup->entry != LAYER_PRESENT)
		return 0;
	if (is_directory(target)) {
		AUTO_FD int dir = directory_set_opaque(target->node) < 0 ? -1 : dir_open(lookup->dir, lookup->name);
		return dir < 0 ? -1 : dir_clear(dir);
	}
	*temp_name = adapter_temp_name();
	if (linkat(lookup->dir, lookup->name, adapter.temp_dir, *temp_name, 0) < 0)
		replace_text(temp_name, NULL);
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
	const struct lookup *source = &from->lookup;
	const struct lookup *target = &to->lookup;
	AUTO_FREE char *temp_name = NULL;
	if (check_target(from, to, flags) < 0 || make_movable(from, to) < 0 || make_replaceable(to, &temp_name) < 0)
		return -1;
	if (layer_rename(source->dir, source->name, target->dir, target->name, source->lower.st_mode) < 0) {
		int failure = errno;
		if (temp_name)
			file_remove(adapter.temp_dir, temp_name);
		directory_follow_project(from->node);
		errno = failure;
		return -1;
	}
	retire_name(to, temp_name);
	node_drop_name(source->parent, source->name);
	node_add_name(from->node, target->parent, target->name);
	directory_follow_project(from->node);
	return 0;
}

static int exchange(const struct operand *a, const struct operand *b)
{
	const struct lookup *first = &a->lookup;
	const struct lookup *second = &b->lookup;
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
