/*
 * interrupt kill|fail|fill N COMMAND...   Stops a command at its Nth system call that changes a file system.
 *
 * kill sends SIGKILL; fail answers that call with ENOSPC; fill also answers so each later one that may need space.
 * The exit status is the command's, or 99 if it ended before the Nth call.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { NOT_REACHED = 99 };

static const struct call {
	int number;
	bool needs_space;
} calls[] = {
	{ SYS_openat, true },     { SYS_write, true },      { SYS_pwrite64, true },  { SYS_copy_file_range, true },
	{ SYS_sendfile, true },   { SYS_mkdirat, true },    { SYS_mknodat, true },   { SYS_symlinkat, true },
	{ SYS_linkat, true },     { SYS_renameat2, true },  { SYS_fsetxattr, true }, { SYS_fremovexattr, false },
	{ SYS_unlinkat, false },  { SYS_ftruncate, false }, { SYS_fchmod, false },   { SYS_fchmodat, false },
	{ SYS_utimensat, false }, { SYS_fchown, false },    { SYS_fsync, false },    { SYS_fdatasync, false },
	{ SYS_syncfs, false },
#ifdef SYS_chmod
	{ SYS_chmod, false },     { SYS_mkdir, true },      { SYS_rename, true },    { SYS_unlink, false },
#endif
#ifdef SYS_renameat
	{ SYS_renameat, true },
#endif
};

/* This process is under the filter too, so from here on it makes none of the calls. */
static int listen_to_calls(void)
{
	struct sock_filter code[COUNT(calls) + 3] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		[COUNT(calls) + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
	};
	for (size_t i = 0; i < COUNT(calls); i++)
		code[i + 1] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number,
							   (unsigned char)(COUNT(calls) - i), 0);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return -1;
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
			    &(struct sock_fprog){ COUNT(code), code });
}

static const struct call *change_of(const struct seccomp_data *data)
{
	if ((data->nr == SYS_openat && !(data->args[2] & O_CREAT)) ||
	    (data->nr == SYS_write && data->args[0] <= STDERR_FILENO))
		return NULL;
	const struct call *call = calls;
	while (call->number != data->nr)
		call++;
	return call;
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "usage: interrupt kill|fail|fill N COMMAND...");
	long left = strtol(argv[2], NULL, 10);
	int listener = listen_to_calls();
	if (listener < 0)
		err(2, "seccomp");
	pid_t child = fork();
	if (child == 0) {
		execvp(argv[3], argv + 3);
		err(2, "%s", argv[3]);
	}

	struct pollfd events[] = { { listener, POLLIN, 0 }, { (int)syscall(SYS_pidfd_open, child, 0), POLLIN, 0 } };
	while (child > 0 && poll(events, COUNT(events), -1) > 0 && !events[1].revents) {
		struct seccomp_notif notice = { 0 };
		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) < 0)
			continue;
		const struct call *call = change_of(&notice.data);
		bool hit = call && (--left == 0 || (left < 0 && call->needs_space && strcmp(argv[1], "fill") == 0));
		if (hit && strcmp(argv[1], "kill") == 0)
			kill(child, SIGKILL);
		struct seccomp_notif_resp answer = { .id = notice.id,
						     .error = hit ? -ENOSPC : 0,
						     .flags = hit ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE };
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
	}

	int status = 0;
	waitpid(child, &status, 0);
	_exit(left > 0 ? NOT_REACHED : WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}
