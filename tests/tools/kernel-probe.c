/*
 * kernel-probe NAME...: makes each named request of the kernel, and prints "NAME ok" or NAME and the errno's name.
 * Calls that could do harm get arguments that the kernel rejects, so the errno tells whether it heard them at all.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/keyctl.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct {
	const char *name;
	long number;
	long arguments[3];
} calls[] = {
	{ "mount", SYS_mount, { 0 } },
	{ "umount", SYS_umount2, { 0, -1 } },
	{ "chroot", SYS_chroot, { 0 } },
	{ "setns", SYS_setns, { -1 } },
	{ "keyctl", SYS_keyctl, { KEYCTL_GET_KEYRING_ID, 0 } },
	{ "bpf", SYS_bpf, { -1 } },
	{ "perf", SYS_perf_event_open, { 0 } },
	{ "clone3", SYS_clone3, { 0 } },
	{ "io_uring", SYS_io_uring_setup, { 0 } },
	{ "unshare-user", SYS_unshare, { CLONE_NEWUSER } },
	{ "clone-user", SYS_clone, { CLONE_NEWUSER | SIGCHLD } },
	{ "packet-socket", SYS_socket, { AF_PACKET, SOCK_DGRAM } },
	{ "odd-socketpair", SYS_socketpair, { AF_AX25, SOCK_DGRAM } },
	{ "inet-socket", SYS_socket, { AF_INET, SOCK_DGRAM } },
	{ "tioclinux", SYS_ioctl, { STDOUT_FILENO, TIOCLINUX } },
};

/* Types into a controlling terminal of its own. */
static long inject(unsigned long request)
{
	int master = posix_openpt(O_RDWR | O_NOCTTY);
	if (master < 0 || unlockpt(master) < 0 || setsid() < 0 || signal(SIGHUP, SIG_IGN) == SIG_ERR)
		return -1;
	int terminal = ioctl(master, TIOCGPTPEER, O_RDWR);
	if (terminal < 0 || ioctl(terminal, TIOCSCTTY, 0) < 0)
		return -1;
	return syscall(SYS_ioctl, terminal, request, "x");
}

/* What Python's multiprocessing and asyncio are built on. */
static long share(void)
{
	char name[32];
	int pair[2];
	snprintf(name, sizeof(name), "/probe-%d", getpid());
	if (sem_open(name, O_CREAT | O_EXCL, 0600, 1) == SEM_FAILED || sem_unlink(name) < 0)
		return -1;
	return socketpair(AF_UNIX, SOCK_STREAM, 0, pair) < 0 ? -1 : syscall(SYS_pidfd_open, getpid(), 0);
}

static long attempt(const char *name)
{
	for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++)
		if (strcmp(name, calls[i].name) == 0)
			return syscall(calls[i].number, calls[i].arguments[0], calls[i].arguments[1],
				       calls[i].arguments[2], 0L, 0L);
	if (strcmp(name, "tiocsti") == 0)
		return inject(TIOCSTI);
	if (strcmp(name, "tiocsti-wide") == 0) /* The kernel ignores the upper half. */
		return inject(TIOCSTI | ~0xffffffffUL);
	if (strcmp(name, "share") == 0)
		return share();
	abort();
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		int status;
		pid_t pid = fork();
		if (pid == 0)
			_exit(attempt(argv[i]) < 0 ? errno : 0);
		if (pid < 0 || waitpid(pid, &status, 0) < 0 || !WIFEXITED(status))
			return 1;
		printf("%s %s\n", argv[i], status ? strerrorname_np(WEXITSTATUS(status)) : "ok");
	}
	return 0;
}
