#include "run/fuse_adapter/file_requests.h"

#include <errno.h>
#include <linux/fs.h>

#include "base/sys/fd.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "run/fuse_adapter/bases.h"
#include "run/fuse_adapter/copy_up.h"
#include "run/fuse_adapter/daemon_calls.h"
#include "run/fuse_adapter/read_versions.h"
#include "sandbox/overlay/fuse_adapter.h"

/* The daemon takes a socket for a directory, and then fails to find it. */
static bool is_socket(fuse_ino_t id)
{
	return S_ISSOCK(node_of(id)->status.st_mode);
}

/* Answers the request itself if the node cannot be had. */
static struct handle handle_for_request(fuse_req_t request, fuse_ino_t id, bool to_change)
{
	struct handle handle = { 0 };
	errno = EOPNOTSUPP;
	if (!is_socket(id) && (!to_change || copy_up(node_of(id), COPY_TO_EDIT) == 0))
		handle = handle_for(node_of(id));
	if (!handle.id)
		fuse_reply_err(request, errno);
	return handle;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_dev == b->st_dev && same_type(a->st_mode, b->st_mode);
}

/*
 * The host may have put anything on the path since the node was looked up: another file, a fifo, a link. The
 * daemon's own open would follow a link on the way, and takes six more walks of the path.
 */
static int open_lower(struct node *node)
{
	enum { TRIES = 100 };
	AUTO_FREE char *path = node_path(node, NULL);
	for (int i = 0; i < TRIES; i++) {
		struct stat status;
		AUTO_FD int file = path ? layer_open(node->layer, path, O_RDONLY | O_NONBLOCK | O_NOCTTY) : -1;
		if (file >= 0 && fstat(file, &status) == 0 && is_same_file(&status, &node->status)) {
			node_update(node, node->layer, &status);
			return take_fd(&file);
		}
		if (file < 0 && errno != ENOENT && errno != ENOTDIR && errno != ELOOP && errno != ENXIO)
			return -1;
		AUTO(lookup) lookup = LOOKUP_INIT;
		if (find_node(&lookup, node) < 0 || !lookup_node(&lookup))
			return -1;
	}
	errno = ESTALE;
	return -1;
}

/* Some programs open a file, and only then empty it. */
static int prepare_to_empty(struct node *node)
{
	if (node->layer != UPPER)
		return copy_up(node, COPY_TO_EMPTY);
	AUTO_FREE char *path = node_path(node, NULL);
	return path ? bases_record_overwrite(path, node->status.st_ino) : 0;
}

static int open_node(struct node *node, int flags)
{
	int access = flags & O_ACCMODE;
	if (flags & O_TRUNC ? prepare_to_empty(node) < 0 : access != O_RDONLY && copy_up(node, COPY_TO_EDIT) < 0)
		return -1;
	int file = node->layer == UPPER ? daemon_open(node, flags) : open_lower(node);
	if (file < 0)
		return -1;
	AUTO_FREE char *path = access == O_WRONLY ? NULL : node_path(node, NULL);
	if (path && node->layer == UPPER)
		reads_note_open_copy(path, node->status.st_ino);
	else if (path)
		reads_note_open(path, file, &node->status);
	if (node->layer != UPPER)
		vec_push(&node->readers, file);
	return file;
}

int files_open(struct node *node, struct fuse_file_info *file)
{
	/*
	 * The caller may have meant to create a file that is gone, so the kernel has to look again. It does that
	 * only once, so a host that deletes the file to write it anew is given a moment.
	 */
	enum { TRIES = 50, PAUSE_MICROSECONDS = 200 };
	int opened;
	for (int i = 0; (opened = open_node(node, file->flags & ~O_CREAT)) < 0 && errno == ENOENT && i < TRIES; i++)
		usleep(PAUSE_MICROSECONDS);
	if (opened < 0) {
		errno = errno == ENOENT ? ESTALE : errno;
		return -1;
	}
	if (node->outdated)
		node_expire(node);
	file->fh = (uint64_t)opened;
	file->keep_cache = !node->outdated;
	node->outdated = false;
	node->opens++;
	return 0;
}

static void serve_open(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	adapter.caller = fuse_req_ctx(request)->pid;
	if (files_open(node_of(id), file) < 0)
		fuse_reply_err(request, errno);
	else
		fuse_reply_open(request, file);
}

static void forget_reader(struct node *node, int file)
{
	vec_each(reader, &node->readers) {
		if (*reader != file)
			continue;
		struct stat status;
		AUTO_FREE char *path = node_path(node, NULL);
		if (path && fstat(file, &status) == 0)
			reads_note_close(path, &status);
		*reader = node->readers.items[--node->readers.len];
		return;
	}
}

static void serve_release(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	node_of(id)->opens--;
	forget_reader(node_of(id), (int)file->fh);
	daemon_ops.release(request, daemon_any_handle(), file);
}

static void serve_read(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *file)
{
	/* If the host has written to the file since it was opened, the kernel must not stop at the old size. */
	struct node *node = node_of(id);
	off_t known = node->status.st_size;
	if (node->readers.len)
		node_refresh(node);
	if (node->status.st_size != known)
		node_expire(node);
	daemon_ops.read(request, daemon_any_handle(), size, offset, file);
}

static void serve_write(fuse_req_t request, fuse_ino_t id, struct fuse_bufvec *data, off_t offset,
			struct fuse_file_info *file)
{
	/* A mapped page belongs at its offset, whatever the descriptor was opened for. */
	int fd = (int)file->fh;
	int flags = file->writepage ? fcntl(fd, F_GETFL) : 0;
	bool appends = flags > 0 && (flags & O_APPEND) && fcntl(fd, F_SETFL, flags & ~O_APPEND) == 0;
	daemon_ops.write_buf(request, daemon_any_handle(), data, offset, file);
	if (appends)
		fcntl(fd, F_SETFL, flags);
}

static void serve_fsync(fuse_req_t request, fuse_ino_t id, int only_data, struct fuse_file_info *file)
{
	daemon_ops.fsync(request, daemon_any_handle(), only_data, file);
}

static void serve_statfs(fuse_req_t request, fuse_ino_t id)
{
	daemon_ops.statfs(request, daemon_any_handle());
}

static struct timespec time_to_set(struct timespec time, int which, int given, int now)
{
	if (which & now)
		return (struct timespec){ .tv_nsec = UTIME_NOW };
	return which & given ? time : (struct timespec){ .tv_nsec = UTIME_OMIT };
}

static int set_socket_attributes(const struct node *node, const struct stat *attributes, int which)
{
	AUTO_FREE char *path = node_daemon_path(node);
	struct timespec times[] = {
		time_to_set(attributes->st_atim, which, FUSE_SET_ATTR_ATIME, FUSE_SET_ATTR_ATIME_NOW),
		time_to_set(attributes->st_mtim, which, FUSE_SET_ATTR_MTIME, FUSE_SET_ATTR_MTIME_NOW)
	};
	if (!path ||
	    ((which & FUSE_SET_ATTR_MODE) && fchmodat(adapter.dir, path, attributes->st_mode & ALLPERMS, 0) < 0))
		return -1;
	return utimensat(adapter.dir, path, times, AT_SYMLINK_NOFOLLOW);
}

static void serve_setattr(fuse_req_t request, fuse_ino_t id, struct stat *attributes, int which,
			  struct fuse_file_info *file)
{
	struct node *node = node_of(id);
	adapter.caller = fuse_req_ctx(request)->pid;
	if (!adapter.caller && (which & FUSE_SET_ATTR_MTIME) && attributes->st_mtim.tv_sec == ANNOUNCEMENT.tv_sec &&
	    attributes->st_mtim.tv_nsec == ANNOUNCEMENT.tv_nsec) {
		serve_getattr(request, id, file);
		return;
	}

	bool empties = (which & FUSE_SET_ATTR_SIZE) && !attributes->st_size;
	if ((empties ? prepare_to_empty(node) : copy_up(node, COPY_TO_EDIT)) < 0 ||
	    (is_socket(id) ? set_socket_attributes(node, attributes, which)
			   : daemon_setattr(node, attributes, which, file)) < 0)
		fuse_reply_err(request, errno);
	else
		serve_getattr(request, id, file);
}

static void serve_readlink(fuse_req_t request, fuse_ino_t id)
{
	AUTO(handle) handle = handle_for_request(request, id, false);
	if (handle.id)
		daemon_ops.readlink(request, handle.id);
}

static void serve_fsyncdir(fuse_req_t request, fuse_ino_t id, int only_data, struct fuse_file_info *file)
{
	AUTO(handle) handle = handle_for_request(request, id, false);
	if (handle.id)
		daemon_ops.fsyncdir(request, handle.id, only_data, file);
}

static void serve_fallocate(fuse_req_t request, fuse_ino_t id, int mode, off_t offset, off_t length,
			    struct fuse_file_info *file)
{
	AUTO(handle) handle = handle_for_request(request, id, true);
	if (handle.id)
		daemon_ops.fallocate(request, handle.id, mode, offset, length, file);
}

/* The kernel asks for a file's capabilities before each write. On this mount they would count for nothing. */
static void serve_getxattr(fuse_req_t request, fuse_ino_t id, const char *name, size_t size)
{
	if (streq(name, "security.capability")) {
		fuse_reply_err(request, ENODATA);
		return;
	}
	AUTO(handle) handle = handle_for_request(request, id, false);
	if (handle.id)
		daemon_ops.getxattr(request, handle.id, name, size);
}

static void serve_listxattr(fuse_req_t request, fuse_ino_t id, size_t size)
{
	AUTO(handle) handle = handle_for_request(request, id, false);
	if (handle.id)
		daemon_ops.listxattr(request, handle.id, size);
}

static struct handle handle_for_xattr(fuse_req_t request, fuse_ino_t id, const char *name)
{
	if (!layer_owns_attribute(name))
		return handle_for_request(request, id, true);
	fuse_reply_err(request, EPERM);
	return (struct handle){ 0 };
}

static void serve_setxattr(fuse_req_t request, fuse_ino_t id, const char *name, const char *value, size_t size,
			   int flags)
{
	AUTO(handle) handle = handle_for_xattr(request, id, name);
	if (handle.id)
		daemon_ops.setxattr(request, handle.id, name, value, size, flags);
}

static void serve_removexattr(fuse_req_t request, fuse_ino_t id, const char *name)
{
	AUTO(handle) handle = handle_for_xattr(request, id, name);
	if (handle.id)
		daemon_ops.removexattr(request, handle.id, name);
}

static void serve_ioctl(fuse_req_t request, fuse_ino_t id, unsigned command, void *argument,
			struct fuse_file_info *file, unsigned flags, const void *input, size_t input_size,
			size_t output_size)
{
	bool changes = command == FS_IOC_SETFLAGS || command == FS_IOC_SETVERSION;
	if (!changes && command != FS_IOC_GETFLAGS && command != FS_IOC_GETVERSION) {
		fuse_reply_err(request, ENOTTY);
		return;
	}
	AUTO(handle) handle = handle_for_request(request, id, changes);
	if (handle.id)
		daemon_ops.ioctl(request, handle.id, command, argument, file, flags, input, input_size,
				 output_size);
}

/* The daemon would open the source again by its path, where the host may have saved another version. */
static void serve_copy_file_range(fuse_req_t request, fuse_ino_t source, off_t from, struct fuse_file_info *input,
				  fuse_ino_t target, off_t to, struct fuse_file_info *output, size_t len, int flags)
{
	ssize_t copied = copy_file_range((int)input->fh, &from, (int)output->fh, &to, len, 0);
	if (copied < 0)
		fuse_reply_err(request, errno);
	else
		fuse_reply_write(request, (size_t)copied);
}

void files_add_operations(struct fuse_lowlevel_ops *ops)
{
	ops->open = serve_open;
	ops->release = serve_release;
	ops->read = serve_read;
	ops->write_buf = serve_write;
	ops->fsync = serve_fsync;
	ops->statfs = serve_statfs;
	ops->setattr = serve_setattr;
	ops->readlink = serve_readlink;
	ops->fsyncdir = serve_fsyncdir;
	ops->fallocate = serve_fallocate;
	ops->getxattr = serve_getxattr;
	ops->listxattr = serve_listxattr;
	ops->setxattr = serve_setxattr;
	ops->removexattr = serve_removexattr;
	ops->ioctl = serve_ioctl;
	ops->copy_file_range = serve_copy_file_range;
}
