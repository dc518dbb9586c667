/* agentwrap-nat starts slirp4netns on the sandbox's network, confines it, and reports its end. It reads no packet.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/if_tun.h>
#include <linux/nsfs.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <sched.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/mount.h"
#include "base/sys/process.h"
#include "base/text.h"
#include "grants/helper/main.h"

struct slirp {
	pid_t pid;
	int errors;
	int ready;
	int exit_pipe; /* it exits when this closes */
};

static void slirp_free(struct slirp *slirp)
{
	process_end(&slirp->pid);
	close_fd(&slirp->errors);
	close_fd(&slirp->ready);
	close_fd(&slirp->exit_pipe);
}

/* As root of the namespace that owns the network, slirp4netns can both make its device and confine itself. */
static int join_owner(int network, struct error *err)
{
	AUTO_FD int owner = ioctl(network, NS_GET_USERNS);
	if (owner < 0 || setns(owner, CLONE_NEWUSER) < 0 || unshare(CLONE_NEWNS) < 0 ||
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
		return fail_errno(err, "cannot enter namespaces for slirp4netns");
	return 0;
}

/* The sandbox of slirp4netns holds only /etc and /run, so the file itself takes the place of a link to it. */
static int flatten_resolver(void)
{
	AUTO_FREE char *real = realpath("/etc/resolv.conf", NULL);
	if (!real || streq(real, "/etc/resolv.conf"))
		return 0;
	AUTO_FD int file = mount_clone(AT_FDCWD, real, MOUNT_ATTR_RDONLY);
	AUTO_FD int link = open("/etc/resolv.conf", O_PATH | O_NOFOLLOW | O_CLOEXEC);
	return file < 0 || link < 0 ? -1 : mount_attach(file, link);
}

/* It parses the sandbox's packets, and /run has the sockets of the session bus and of container engines. */
static int hide_run(struct error *err)
{
	if (flatten_resolver() < 0 || mount("tmpfs", "/run", "tmpfs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
		return fail_errno(err, "cannot hide /run from slirp4netns");
	return 0;
}

static int inheritable_pipe(int *ours, int *theirs, int their_end)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	*theirs = ends[their_end];
	*ours = ends[!their_end];
	return fcntl(*theirs, F_SETFD, 0);
}

static int start(struct slirp *slirp, const char *program, int network, struct error *err)
{
	AUTO_FD int ready = -1;
	AUTO_FD int exit_pipe = -1;
	AUTO_FD int errors = -1;
	/* Nobody reads its errors while it lives, so what does not fit the pipe is dropped. */
	if (inheritable_pipe(&slirp->ready, &ready, 1) < 0 ||
	    inheritable_pipe(&slirp->exit_pipe, &exit_pipe, 0) < 0 ||
	    inheritable_pipe(&slirp->errors, &errors, 1) < 0 || fcntl(errors, F_SETFL, O_NONBLOCK) < 0 ||
	    fcntl(network, F_SETFD, 0) < 0)
		return fail_errno(err, "cannot prepare to run slirp4netns");

	AUTO_FREE char *ready_option = xasprintf("--ready-fd=%d", ready);
	AUTO_FREE char *exit_option = xasprintf("--exit-fd=%d", exit_pipe);
	AUTO_FREE char *namespace = fd_path(network);
	slirp->pid = process_start(ARGV(program, "--configure", "--mtu=65520", "--disable-host-loopback",
					"--enable-sandbox", "--enable-seccomp", ready_option, exit_option,
					"--netns-type=path", namespace, "tap0"),
				   (char *[]){ NULL }, (int[]){ -1, -1, errors }, err);
	return slirp->pid < 0 ? -1 : 0;
}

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

/*
 * Keeps packets for the loopback away from slirp4netns. Its --disable-host-loopback closes only the gateway's
 * address: a packet for 127.0.0.1 itself, as a socket that is bound to the device sends it, goes to the host's.
 * The filter belongs to the child's descriptor of the tap device, out of the sandbox's reach.
 */
static int loopback_filter_attach(pid_t child, struct error *err)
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

static int await_end(struct slirp *slirp, const char *advice, struct error *err)
{
	int code = process_wait(slirp->pid);
	slirp->pid = 0;
	AUTO(capture) capture = { 0 };
	read_all(slirp->errors, SMALL_FILE_LIMIT, &capture.errors);
	return fail(err, "slirp4netns has ended with status %d: %s; %s", code, capture_complaint(&capture), advice);
}

void helper_run(struct error *err)
{
	char *program;
	AUTO(slirp) slirp = { .errors = -1, .ready = -1, .exit_pipe = -1 };
	AUTO_FD int network = helper_settings_receive(serialize_text, &program, NULL, err) < 0
				      ? -1
				      : helper_ipc_receive_fd(HELPER_SOCKET, err);
	if (network < 0 || join_owner(network, err) < 0 || helper_ipc_die_with_parent(HELPER_SOCKET, err) < 0 ||
	    hide_run(err) < 0 || start(&slirp, program, network, err) < 0)
		return;

	char ready;
	if (TEMP_FAILURE_RETRY(read(slirp.ready, &ready, 1)) != 1)
		await_end(&slirp, "install version 1.0 or newer, or use --allow-domain", err);
	else if (loopback_filter_attach(slirp.pid, err) == 0 && helper_ipc_ready(HELPER_SOCKET, err) == 0)
		await_end(&slirp, "start the run again to get the network back", err);
}
