#include "sandbox/overlay/seccomp_notify.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "sandbox/filters/filters.h"

static char *locate(pid_t caller, int dir, uint64_t address)
{
	/* Split at the page's end, since the string may be the last thing mapped. */
	AUTO_FREE char *path = xcalloc(PATH_MAX + 1, 1);
	size_t first = PATH_MAX - address % PATH_MAX;
	char *start = (char *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
	struct iovec remote[] = { { start, first }, { start + first, PATH_MAX - first } };
	if (process_vm_readv(caller, &(struct iovec){ path, PATH_MAX }, 1, remote, 2, 0) <= 0 || !*path)
		return NULL;

	for (size_t len = strlen(path); len > 1 && path[len - 1] == '/'; len--)
		path[len - 1] = '\0';
	if (*path == '/')
		return xasprintf("/proc/%d/root%s", caller, path);
	if (dir == AT_FDCWD)
		return xasprintf("/proc/%d/cwd/%s", caller, path);
	return xasprintf("/proc/%d/fd/%d/%s", caller, dir, path);
}

int notified_call_receive(struct notified_call *call, int listener)
{
	struct seccomp_notif held = { 0 };
	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &held) < 0)
		return -1;

	const __u64 *args = held.data.args;
	if (held.data.arch == rename_numbers[0].architecture && held.data.nr == SYS_fallocate) {
		*call = (struct notified_call){ .listener = listener,
						.id = held.id,
						.flags = (unsigned)args[1],
						.file = xasprintf("/proc/%u/fd/%d", held.pid, (int)args[0]),
						.offset = args[2],
						.length = args[3] };
		return 0;
	}
	const struct rename_numbers *numbers = &rename_numbers[held.data.arch != rename_numbers[0].architecture];
	bool plain = held.data.nr == numbers->rename;
	bool flagged = held.data.nr == numbers->renameat2;
	*call = (struct notified_call){ .listener = listener,
					.id = held.id,
					.flags = flagged ? (unsigned)args[4] : 0 };
	AUTO_FREE char *from = locate((pid_t)held.pid, plain ? AT_FDCWD : (int)args[0], args[plain ? 0 : 1]);
	call->to = from ? locate((pid_t)held.pid, plain ? AT_FDCWD : (int)args[2], args[plain ? 1 : 3]) : NULL;
	/* If the caller has died meanwhile, its pid may have led to another process. */
	call->from =
		call->to && ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &held.id) == 0 ? take_ptr(&from) : NULL;
	return 0;
}

void notified_call_continue(const struct notified_call *call)
{
	struct seccomp_notif_resp answer = { .id = call->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
	ioctl(call->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

void notified_call_finish(const struct notified_call *call, int failure)
{
	struct seccomp_notif_resp answer = { .id = call->id, .error = -failure };
	ioctl(call->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

void notified_call_free(struct notified_call *call)
{
	free(call->from);
	free(call->to);
	free(call->file);
}
