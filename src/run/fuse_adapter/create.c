#include "run/fuse_adapter/create.h"

#include <errno.h>

#include "base/sys/tree.h"
#include "run/fuse_adapter/bases.h"
#include "run/fuse_adapter/copy_up.h"
#include "run/fuse_adapter/file_requests.h"

struct creation {
	mode_t mode;
	const char *target;          /* of a symlink */
	struct node *original;       /* of a hard link */
	struct fuse_file_info *file; /* of a file that is opened too */
	int opened;
};

static void creation_free(struct creation *creation)
{
	close_fd(&creation->opened);
}

static int make(struct creation *creation, int dir, const char *name)
{
	mode_t permissions = creation->mode & ALLPERMS;
	if (creation->original) {
		AUTO_FREE char *path = node_daemon_path(creation->original);
		return path ? linkat(adapter.dir, path, dir, name, 0) : -1;
	}
	if (creation->file) {
		int flags = (creation->file->flags & ~O_DIRECT) | O_CREAT | O_EXCL | O_CLOEXEC;
		return creation->opened = openat(dir, name, flags, permissions);
	}
	if (creation->target)
		return symlinkat(creation->target, dir, name);
	return S_ISDIR(creation->mode) ? mkdirat(dir, name, permissions) : mknodat(dir, name, creation->mode, 0);
}

/* The layer's file system knows whether a default ACL overrules the umask. */
static int make_masked(fuse_req_t request, struct creation *creation, int dir, const char *name)
{
	mode_t own = umask(fuse_req_ctx(request)->umask);
	int result = make(creation, dir, name);
	umask(own);
	return result;
}

/* What was deleted must not show again, be it for a moment or inside a new directory. */
static int replace_whiteout(fuse_req_t request, struct creation *creation, const struct lookup *lookup)
{
	AUTO_FREE char *temp = adapter_temp_name();
	if (make_masked(request, creation, adapter.temp_dir, temp) < 0)
		return -1;
	AUTO_FD int dir = S_ISDIR(creation->mode) ? dir_open(adapter.temp_dir, temp) : -1;
	if (S_ISDIR(creation->mode) && (dir < 0 || layer_set_opaque(ENGINE_FUSE, dir) < 0))
		return -1;
	return layer_rename(adapter.temp_dir, temp, lookup->dir, lookup->name, false);
}

/* The host has made the name since the kernel looked. */
static struct node *open_hosts_entry(const struct creation *creation, const struct lookup *lookup)
{
	bool may_exist = creation->file && !(creation->file->flags & O_EXCL);
	errno = may_exist ? ESTALE : EEXIST;
	struct node *node = may_exist && S_ISREG(lookup_status(lookup)->st_mode) ? lookup_node(lookup) : NULL;
	if (!node)
		return NULL;
	if (files_open(node, creation->file) == 0) {
		node_refresh(node);
		return node;
	}
	int failure = errno;
	node_release(node);
	errno = failure;
	return NULL;
}

static struct node *create(fuse_req_t request, struct creation *creation, struct node *parent, const char *name)
{
	AUTO(lookup) lookup = LOOKUP_INIT;
	if ((creation->original && copy_up(creation->original, COPY_TO_EDIT) < 0) ||
	    find_to_change(&lookup, parent, name) < 0)
		return NULL;
	if (lookup_status(&lookup)->st_mode)
		return open_hosts_entry(creation, &lookup);
	if (bases_record_replacement(&lookup) < 0)
		return NULL;
	if (lookup.entry == LAYER_WHITEOUT ? replace_whiteout(request, creation, &lookup) < 0
					   : make_masked(request, creation, lookup.dir, name) < 0)
		return NULL;

	node_drop_name(parent, name);
	lookup.entry = LAYER_PRESENT;
	return fstatat(lookup.dir, name, &lookup.upper, AT_SYMLINK_NOFOLLOW) < 0 ? NULL : lookup_node(&lookup);
}

static void serve(fuse_req_t request, fuse_ino_t parent, const char *name, struct creation asked)
{
	AUTO(creation) creation = asked;
	creation.opened = -1;
	adapter.caller = fuse_req_ctx(request)->pid;
	struct node *node = create(request, &creation, node_of(parent), name);
	if (!node) {
		fuse_reply_err(request, errno);
		return;
	}
	struct fuse_entry_param entry = node_entry(node);
	node->lookups++;
	if (creation.opened >= 0) {
		node->opens++;
		creation.file->fh = (uint64_t)take_fd(&creation.opened);
	}
	if (creation.file)
		fuse_reply_create(request, &entry, creation.file);
	else
		fuse_reply_entry(request, &entry);
}

void serve_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode, struct fuse_file_info *file)
{
	serve(request, parent, name, (struct creation){ mode, .file = file });
}

void serve_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode)
{
	serve(request, parent, name, (struct creation){ S_IFDIR | mode });
}

/* The one device that needs no privilege would be a whiteout. */
void serve_mknod(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode, dev_t device)
{
	if (S_ISCHR(mode) || S_ISBLK(mode))
		fuse_reply_err(request, EPERM);
	else
		serve(request, parent, name, (struct creation){ mode });
}

void serve_symlink(fuse_req_t request, const char *target, fuse_ino_t parent, const char *name)
{
	serve(request, parent, name, (struct creation){ S_IFLNK, .target = target });
}

void serve_link(fuse_req_t request, fuse_ino_t id, fuse_ino_t parent, const char *name)
{
	serve(request, parent, name, (struct creation){ .original = node_of(id) });
}
