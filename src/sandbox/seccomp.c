#include "sandbox/seccomp.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/strv.h"
#include "sandbox/syscalls.h"
#include "sys/fd.h"

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

/* The kernel reads these arguments as 32 bits, so the upper half must not count. */
#define LOW_HALF_IS(index, value) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value)

/* Every function that adds rules returns 0, or a negative errno as libseccomp does. */
typedef int rule_set(scmp_filter_ctx filter);

static int add_calls(scmp_filter_ctx filter, uint32_t action, const char *const *names)
{
	int result = 0;
	for (; *names && result == 0; names++) {
		int number = seccomp_syscall_resolve_name(*names);
		if (number != __NR_SCMP_ERROR)
			result = seccomp_rule_add(filter, action, number, 0);
	}
	return result;
}

static int add_allow_list(scmp_filter_ctx filter)
{
	int result = add_calls(filter, SCMP_ACT_ALLOW, allowed_syscalls);
	return result ? result : add_calls(filter, SCMP_ACT_ERRNO(EPERM), refused_syscalls);
}

/* On i386 libseccomp turns these into a refusal of socketcall(SYS_SOCKET) too, whose family no filter can see. */
static int refuse_odd_families(scmp_filter_ctx filter)
{
	const uint32_t refuse = SCMP_ACT_ERRNO(EAFNOSUPPORT);
	int result = seccomp_rule_add(filter, refuse, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
	for (unsigned family = AF_INET + 1; family < AF_NETLINK && result == 0; family++)
		if (family != AF_INET6)
			result =
				seccomp_rule_add(filter, refuse, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_EQ, family));
	return result ? result
		      : seccomp_rule_add(filter, refuse, SCMP_SYS(socketpair), 1, SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
}

static int refuse_user_namespaces(scmp_filter_ctx filter)
{
	struct scmp_arg_cmp asked = SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER);
	int result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(unshare), 1, asked);
	return result ? result : seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1, asked);
}

static int add_argument_rules(scmp_filter_ctx filter)
{
	int result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1, LOW_HALF_IS(1, TIOCSTI));
	if (result == 0)
		result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
					  LOW_HALF_IS(1, TIOCLINUX));
	if (result == 0)
		result = refuse_user_namespaces(filter);
	return result ? result : refuse_odd_families(filter);
}

static int add_rename_rules(scmp_filter_ctx filter)
{
	return add_calls(filter, SCMP_ACT_NOTIFY, ARGV("rename", "renameat", "renameat2"));
}

static int add_helper_rules(scmp_filter_ctx filter)
{
	int result = add_calls(filter, SCMP_ACT_ERRNO(EPERM), refused_syscalls);
	return result ? result
		      : add_calls(filter, SCMP_ACT_ERRNO(EPERM),
				  ARGV("socket", "socketpair", "unshare", "clone", "clone3", "io_uring_setup",
				       "shmget", "shmat", "shmctl", "msgget", "msgsnd", "msgrcv", "semget",
				       "semop"));
}

static int add_32_bit(scmp_filter_ctx filter)
{
	uint32_t native = seccomp_arch_native();
	if (native != SCMP_ARCH_X86_64 && native != SCMP_ARCH_AARCH64)
		return 0;
	return seccomp_arch_add(filter, native == SCMP_ARCH_X86_64 ? SCMP_ARCH_X86 : SCMP_ARCH_ARM);
}

static int compile(uint32_t otherwise, rule_set *add_rules, bool with_32_bit, struct error *err)
{
	AUTO_FD int program = memory_file("", 0);
	scmp_filter_ctx filter = program < 0 ? NULL : seccomp_init(otherwise);
	if (!filter)
		return fail_errno(err, "cannot start a system call filter");

	int result = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS));
	if (result == 0 && with_32_bit)
		result = add_32_bit(filter);
	if (result == 0)
		result = add_rules(filter);
	if (result == 0)
		result = seccomp_export_bpf(filter, program);
	seccomp_release(filter);
	errno = -result;
	return result ? fail_errno(err, "cannot compile the system call filter") : take_fd(&program);
}

int seccomp_compile(enum filter filter, struct error *err)
{
	if (filter == FILTER_CALLS)
		return compile(SCMP_ACT_ERRNO(ENOSYS), add_allow_list, true, err);
	return compile(SCMP_ACT_ALLOW, filter == FILTER_ARGUMENTS ? add_argument_rules : add_rename_rules, true,
		       err);
}

static int load(int program, unsigned long flags)
{
	AUTO(buf) code = { 0 };
	if (lseek(program, 0, SEEK_SET) < 0 ||
	    read_all(program, BPF_MAXINSNS * sizeof(struct sock_filter), &code) < 0)
		return -1;
	struct sock_fprog filter = { (unsigned short)(code.len / sizeof(struct sock_filter)), (void *)code.data };
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
}

int seccomp_install(int program, struct error *err)
{
	if (load(program, 0) == 0)
		return 0;
	error_set_errno(err, "cannot load the system call filter");
	return fail_advice(err, "the kernel needs CONFIG_SECCOMP_FILTER");
}

int seccomp_listen(int program)
{
	/* Since Linux 5.19 a signal need not interrupt a rename that init is working on. */
	int listener = load(program, SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
	return listener < 0 && errno == EINVAL ? load(program, SECCOMP_FILTER_FLAG_NEW_LISTENER) : listener;
}

int seccomp_confine_helper(struct error *err)
{
	AUTO_FD int program = compile(SCMP_ACT_ALLOW, add_helper_rules, false, err);
	return program < 0 ? -1 : seccomp_install(program, err);
}
