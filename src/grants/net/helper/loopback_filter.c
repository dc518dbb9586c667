#include "grants/net/helper/loopback_filter.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/sys/fd.h"

/* The child starts with a handful, and makes the device before it serves anyone. */
enum { DESCRIPTOR_LIMIT = 64 };

static int borrow_tap(pid_t child)
{
	AUTO_FD int process = (int)syscall(SYS_pidfd_open, child, 0);
	if (process < 0)
		return -1;
	for (int number = 0; number < DESCRIPTOR_LIMIT; number++) {
		AUTO_FD int copy = (int)syscall(SYS_pidfd_getfd, process, number, 0);
		if (copy < 0 && errno != EBADF)
			return -1;
		if (copy >= 0 && ioctl(copy, TUNGETIFF, &(struct ifreq){ 0 }) == 0)
			return take_fd(&copy);
	}
	errno = ENODEV;
	return -1;
}

int loopback_filter_attach(pid_t child, struct error *err)
{
	/* Passes ARP, and IPv4 that is for neither 127.0.0.0/8 nor 0.0.0.0/8. */
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_H | BPF_ABS, offsetof(struct ethhdr, h_proto)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ETH_P_ARP, 4, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ETH_P_IP, 0, 4),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, ETH_HLEN + offsetof(struct iphdr, daddr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IN_LOOPBACKNET, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	AUTO_FD int tap = borrow_tap(child);
	if (tap >= 0 && ioctl(tap, TUNATTACHFILTER, &(struct sock_fprog){ ARRAY_LEN(code), code }) == 0)
		return 0;
	error_set_errno(err, "cannot keep slirp4netns from the host's loopback");
	if (err->code == EPERM)
		return fail_advice(err, "that takes ptrace access to it: set the kernel.yama.ptrace_scope sysctl "
					"below 3 and reboot, or use --allow-domain");
	return -1;
}
