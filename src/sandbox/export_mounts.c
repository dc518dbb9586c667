#include "sandbox/export_mounts.h"

#include "base/sys/mount.h"
#include "sandbox/message.h"

static int pass_out(int socket, int made)
{
	AUTO_FD int fd = made;
	return fd < 0 ? -1 : message_send(socket, (struct message){ .type = MESSAGE_LISTENER }, &fd, 1);
}

int export_mounts(const struct plan *plan, const struct mount_table *mounts, int socket, struct error *err)
{
	vec_each(helper, &plan->helpers) {
		if (helper->takes_userns && pass_out(socket, open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC)) < 0)
			return fail_errno(err, "%s: cannot share the user namespace", helper->origin.label);
		vec_each(path, &helper->shared) {
			AUTO_FD int place = mountpoint_open(mounts, *path, 0);
			if (place < 0 || pass_out(socket, mount_clone(place, "", MOUNT_ATTR_NOSUID)) < 0)
				return fail_errno(err, "%s: cannot share %s", helper->origin.label, *path);
		}
	}
	return 0;
}
