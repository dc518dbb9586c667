/* Where the adapter comes in: libfuse is given its table of operations in place of the daemon's. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/fuse.h>
#include <stdio.h>

#include "base/sys/fd.h"
#include "run/fuse_adapter/create.h"
#include "run/fuse_adapter/daemon_calls.h"
#include "run/fuse_adapter/file_requests.h"
#include "run/fuse_adapter/lookup.h"
#include "run/fuse_adapter/readdir.h"
#include "run/fuse_adapter/rename_unlink.h"
#include "sandbox/overlay/fuse_adapter.h"

static struct fuse_lowlevel_ops operations = {
	.lookup = serve_lookup,
	.forget = serve_forget,
	.forget_multi = serve_forget_multi,
	.getattr = serve_getattr,
	.opendir = serve_opendir,
	.readdir = serve_readdir,
	.releasedir = serve_releasedir,
	.create = serve_create,
	.mkdir = serve_mkdir,
	.mknod = serve_mknod,
	.symlink = serve_symlink,
	.link = serve_link,
	.unlink = serve_unlink,
	.rmdir = serve_rmdir,
	.rename = serve_rename,
};

static const char *hooked; /* the function by which the daemon came in */

static _Noreturn void die(const char *reason)
{
	dprintf(STDERR_FILENO, "agentwrap's adapter cannot work with it: %s\n", reason);
	_exit(1);
}

/* Returns libfuse's own function of that name. */
static void *install_adapter(const char *function, const struct fuse_lowlevel_ops *ops, size_t size, void *data)
{
	if (adapter_open() < 0)
		die(strerror(errno));
	const char *fault = daemon_adopt(ops, size, data);
	if (fault)
		die(fault);
	operations.init = daemon_ops.init;
	files_add_operations(&operations);
	node_refresh(node_of(FUSE_ROOT_ID));
	hooked = function;
	return dlsym(RTLD_NEXT, function);
}

struct fuse_session *hook_session_new(struct fuse_args *args, const struct fuse_lowlevel_ops *ops, size_t size,
				      void *data) REPLACES(fuse_session_new);
struct fuse_session *hook_session_new(struct fuse_args *args, const struct fuse_lowlevel_ops *ops, size_t size,
				      void *data)
{
	typeof(hook_session_new) *next = install_adapter("fuse_session_new", ops, size, data);
	return next(args, &operations, sizeof(operations), data);
}

/* The way in since libfuse 3.17. */
struct fuse_session *hook_session_new_versioned(struct fuse_args *args, const struct fuse_lowlevel_ops *ops,
						size_t size, void *version, void *data)
	REPLACES(fuse_session_new_versioned);
struct fuse_session *hook_session_new_versioned(struct fuse_args *args, const struct fuse_lowlevel_ops *ops,
						size_t size, void *version, void *data)
{
	/* There the older function calls this one. */
	typeof(hook_session_new_versioned) *next =
		hooked ? dlsym(RTLD_NEXT, "fuse_session_new_versioned")
		       : install_adapter("fuse_session_new_versioned", ops, size, data);
	return next(args, &operations, sizeof(operations), version, data);
}

int hook_session_mount(struct fuse_session *session, const char *place) REPLACES(fuse_session_mount);
int hook_session_mount(struct fuse_session *session, const char *place)
{
	if (!hooked)
		die("it enters libfuse by a function that is not known");
	typeof(hook_session_mount) *next = dlsym(RTLD_NEXT, "fuse_session_mount");
	AUTO_FREE char *device = xasprintf("/dev/fd/%d", ADAPTER_DEVICE);
	AUTO_FD int report = ADAPTER_REPORT;
	adapter.session = session;
	if (next(session, device) != 0)
		return -1;
	return dprintf(report, "the adapter has hooked %s of libfuse %s", hooked, fuse_pkgversion()) < 0 ? -1 : 0;
}

/* A libfuse 3.18 that was built without statx() never answers the request for it, and the caller waits for good. */
static bool refuse_statx(const struct fuse_buf *request)
{
	enum { OPCODE_STATX = 52 };
	const struct fuse_in_header *header = request->mem;
	if ((request->flags & FUSE_BUF_IS_FD) || header->opcode != OPCODE_STATX)
		return false;
	struct fuse_out_header reply = { .len = sizeof(reply), .error = -ENOSYS, .unique = header->unique };
	return write(fuse_session_fd(adapter.session), &reply, sizeof(reply)) > 0;
}

int hook_session_loop(struct fuse_session *session) REPLACES(fuse_session_loop);
int hook_session_loop(struct fuse_session *session)
{
	static struct fuse_buf request[2]; /* A newer libfuse has a longer structure. */
	while (!fuse_session_exited(session)) {
		int size = fuse_session_receive_buf(session, request);
		if (size <= 0 && size != -EINTR)
			return size;
		if (size > 0 && !refuse_statx(request))
			fuse_session_process_buf(session, request);
	}
	return 0;
}
