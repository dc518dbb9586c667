#include "run/fuse_adapter/daemon_calls.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/param.h>

struct fuse_lowlevel_ops daemon_ops;
static void *daemon_data;
static fuse_ino_t any_handle;

/* A request of the adapter's own is the address of this, which the hooks below fill in place of the kernel. */
static struct {
	int failure;
	uint64_t value;
} answer;

#define OWN_REQUEST ((fuse_req_t)(void *)&answer)

/* Calls the function of libfuse's that a hook has replaced. */
#define LIBFUSE(name, ...)                                               \
	__extension__({                                                  \
		static typeof(name) *next_;                              \
		if (!next_)                                              \
			next_ = (typeof(name) *)dlsym(RTLD_NEXT, #name); \
		next_(__VA_ARGS__);                                      \
	})

static int note_answer(int failure, uint64_t value)
{
	answer.failure = failure;
	answer.value = value;
	return 0;
}

void *hook_req_userdata(fuse_req_t request) REPLACES(fuse_req_userdata);
void *hook_req_userdata(fuse_req_t request)
{
	return daemon_data;
}

int hook_reply_err(fuse_req_t request, int failure) REPLACES(fuse_reply_err);
int hook_reply_err(fuse_req_t request, int failure)
{
	return request == OWN_REQUEST ? note_answer(failure, 0) : LIBFUSE(fuse_reply_err, request, failure);
}

void hook_reply_none(fuse_req_t request) REPLACES(fuse_reply_none);
void hook_reply_none(fuse_req_t request)
{
	if (request != OWN_REQUEST)
		LIBFUSE(fuse_reply_none, request);
}

int hook_reply_entry(fuse_req_t request, const struct fuse_entry_param *entry) REPLACES(fuse_reply_entry);
int hook_reply_entry(fuse_req_t request, const struct fuse_entry_param *entry)
{
	return request == OWN_REQUEST ? note_answer(entry->ino ? 0 : ENOENT, entry->ino)
				      : LIBFUSE(fuse_reply_entry, request, entry);
}

int hook_reply_attr(fuse_req_t request, const struct stat *status, double timeout) REPLACES(fuse_reply_attr);
int hook_reply_attr(fuse_req_t request, const struct stat *status, double timeout)
{
	return request == OWN_REQUEST ? note_answer(0, 0) : LIBFUSE(fuse_reply_attr, request, status, timeout);
}

int hook_reply_open(fuse_req_t request, const struct fuse_file_info *file) REPLACES(fuse_reply_open);
int hook_reply_open(fuse_req_t request, const struct fuse_file_info *file)
{
	return request == OWN_REQUEST ? note_answer(0, file->fh) : LIBFUSE(fuse_reply_open, request, file);
}

static fuse_req_t ask(void)
{
	note_answer(EIO, 0);
	return OWN_REQUEST;
}

/* The daemon joins a name to its parent's path and looks no further, so a whole path serves as a name. */
static struct handle handle_at(const char *path)
{
	daemon_ops.lookup(ask(), FUSE_ROOT_ID, path);
	struct handle handle = { answer.value };
	int failure = answer.failure;
	/* A file that vanished half way through is left in its table, which only this operation cleans up. */
	if (failure)
		daemon_ops.forget_multi(ask(), 0, NULL);
	errno = failure;
	return handle;
}

struct handle handle_for(const struct node *node)
{
	AUTO_FREE char *path = node_daemon_path(node);
	return path ? handle_at(path) : (struct handle){ 0 };
}

void handle_free(struct handle *handle)
{
	int saved = errno;
	if (handle->id)
		daemon_ops.forget(ask(), handle->id, 1);
	errno = saved;
}

fuse_ino_t daemon_any_handle(void)
{
	return any_handle;
}

const char *daemon_adopt(const struct fuse_lowlevel_ops *ops, size_t size, void *data)
{
	const struct fuse_lowlevel_ops *own = &daemon_ops;
	memcpy(&daemon_ops, ops, MIN(size, sizeof(daemon_ops)));
	daemon_data = data;
	if (!own->lookup || !own->forget || !own->forget_multi || !own->open || !own->read || !own->write_buf ||
	    !own->release || !own->setattr || !own->readlink || !own->fsync || !own->fsyncdir || !own->fallocate ||
	    !own->getxattr || !own->listxattr || !own->setxattr || !own->removexattr || !own->ioctl || !own->statfs)
		return "it lacks an operation on files";
	any_handle = handle_at(TEMP_PATH).id;
	return any_handle ? NULL : "it does not find a file by its path";
}

int daemon_open(const struct node *node, int flags)
{
	/* A newer libfuse has a longer structure. */
	struct fuse_file_info file[2] = { { .flags = flags } };
	AUTO(handle) handle = handle_for(node);
	if (!handle.id)
		return -1;
	daemon_ops.open(ask(), handle.id, file);
	errno = answer.failure;
	return errno ? -1 : (int)answer.value;
}

int daemon_setattr(const struct node *node, struct stat *attributes, int which, struct fuse_file_info *file)
{
	AUTO(handle) handle = handle_for(node);
	if (!handle.id)
		return -1;
	daemon_ops.setattr(ask(), handle.id, attributes, which, file);
	errno = answer.failure;
	return errno ? -1 : 0;
}
