/*
 * compile-filters [ARCHITECTURE]
 * Runs during the build: has libseccomp compile the filters for that architecture or this one, and prints them as
 * C.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <sched.h>
#include <seccomp.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/strv.h"
#include "sandbox/filters/filters.h"
#include "sandbox/filters/syscalls.h"

/* The kernel reads these arguments as 32 bits, so the upper half must not count. */
#define LOW_HALF_IS(index, value) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value)

/* Every function that adds rules returns 0, or a negative errno as libseccomp does. */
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

static int add_lists(scmp_filter_ctx filter, uint32_t nesting)
{
	int result = add_calls(filter, SCMP_ACT_ALLOW, allowed_syscalls);
	if (result == 0)
		result = add_calls(filter, nesting, nesting_syscalls);
	return result ? result : add_calls(filter, SCMP_ACT_ERRNO(EPERM), refused_syscalls);
}

static int add_allow_list(scmp_filter_ctx filter)
{
	return add_lists(filter, SCMP_ACT_ERRNO(EPERM));
}

static int add_nesting_allow_list(scmp_filter_ctx filter)
{
	return add_lists(filter, SCMP_ACT_ALLOW);
}

/*
 * Prevents the use of rare socket families, whose modules the kernel would load on demand. On i386 libseccomp turns
 * these into a refusal of socketcall(SYS_SOCKET) too, whose family no filter can see.
 */
static int refuse_odd_families(scmp_filter_ctx filter, unsigned last)
{
	const uint32_t refuse = SCMP_ACT_ERRNO(EAFNOSUPPORT);
	int result = seccomp_rule_add(filter, refuse, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_GT, last));
	for (unsigned family = AF_INET + 1; family < AF_NETLINK && result == 0; family++)
		if (family != AF_INET6)
			result =
				seccomp_rule_add(filter, refuse, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_EQ, family));
	/* The kernel makes the two sockets, and loads their module, before it finds that they cannot be a pair. */
	return result ? result
		      : seccomp_rule_add(filter, refuse, SCMP_SYS(socketpair), 1, SCMP_A0(SCMP_CMP_GT, AF_INET));
}

/* Prevents a command from gaining capabilities in a namespace of its own, and with them much more of the kernel. */
static int refuse_user_namespaces(scmp_filter_ctx filter)
{
	struct scmp_arg_cmp asked = SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER);
	int result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(unshare), 1, asked);
	return result ? result : seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1, asked);
}

/* Prevents a command from typing into a terminal, should it ever get hold of the user's. */
static int refuse_typing(scmp_filter_ctx filter)
{
	int result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1, LOW_HALF_IS(1, TIOCSTI));
	return result ? result
		      : seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
					 LOW_HALF_IS(1, TIOCLINUX));
}

static int add_argument_rules(scmp_filter_ctx filter)
{
	int result = refuse_typing(filter);
	if (result == 0)
		result = refuse_user_namespaces(filter);
	return result ? result : refuse_odd_families(filter, AF_NETLINK);
}

static int add_wide_argument_rules(scmp_filter_ctx filter)
{
	_Static_assert(AF_PACKET == AF_NETLINK + 1, "no other family is let through");
	int result = refuse_typing(filter);
	return result ? result : refuse_odd_families(filter, AF_PACKET);
}

/* Only one id is mapped, so these would fail, and package managers with them. */
static int add_fake_root_rules(scmp_filter_ctx filter)
{
	return add_calls(filter, SCMP_ACT_ERRNO(0),
			 ARGV("chown", "chown32", "lchown", "lchown32", "fchown", "fchown32", "fchownat", "setuid",
			      "setuid32", "setgid", "setgid32", "setreuid", "setreuid32", "setregid", "setregid32",
			      "setresuid", "setresuid32", "setresgid", "setresgid32", "setgroups", "setgroups32"));
}

/* A 32-bit program passes its length in two later arguments, and so is not held up. */
static int add_allocation_rules(scmp_filter_ctx filter)
{
	enum { LARGE = 1 << 20 };
	return seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(fallocate), 1, SCMP_A3(SCMP_CMP_GE, LARGE));
}

/* The kernel engine cuts copy_file_range() short at the size that a file had when it was first looked up. */
static int add_kernel_engine_rules(scmp_filter_ctx filter)
{
	int result = add_calls(filter, SCMP_ACT_ERRNO(ENOSYS), ARGV("copy_file_range"));
	if (result == 0)
		result = add_allocation_rules(filter);
	return result ? result : add_calls(filter, SCMP_ACT_NOTIFY, ARGV("rename", "renameat", "renameat2"));
}

static int add_helper_rules(scmp_filter_ctx filter)
{
	int result = add_calls(filter, SCMP_ACT_ERRNO(EPERM), refused_syscalls);
	if (result == 0)
		result = add_calls(filter, SCMP_ACT_ERRNO(EPERM), nesting_syscalls);
	return result ? result
		      : add_calls(filter, SCMP_ACT_ERRNO(EPERM),
				  ARGV("socket", "socketpair", "unshare", "clone", "clone3", "io_uring_setup",
				       "shmget", "shmat", "shmctl", "msgget", "msgsnd", "msgrcv", "semget", "semop",
				       "semctl", "semtimedop", "msgctl", "mq_open", "mq_unlink"));
}

static int allow_if(scmp_filter_ctx filter, int call, unsigned argument, uint32_t mask, uint32_t value)
{
	return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
				SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value));
}

/* Both a pair of datagram sockets and TCP Fast Open would reach new peers without connect(). */
static int add_relay_rules(scmp_filter_ctx filter)
{
	int result = add_calls(filter, SCMP_ACT_ALLOW, relay_syscalls);
	result = result ? result : allow_if(filter, SCMP_SYS(clone), 0, CLONE_THREAD, CLONE_THREAD);
	result = result ? result : allow_if(filter, SCMP_SYS(socketpair), 1, ~SOCK_CLOEXEC, SOCK_SEQPACKET);
	result = result ? result : allow_if(filter, SCMP_SYS(sendto), 3, MSG_FASTOPEN, 0);
	return result ? result : allow_if(filter, SCMP_SYS(sendmsg), 2, MSG_FASTOPEN, 0);
}

static int add_dialer_rules(scmp_filter_ctx filter)
{
	int result = add_relay_rules(filter);
	result = result ? result : add_calls(filter, SCMP_ACT_ALLOW, dialer_syscalls);
	result = result ? result : allow_if(filter, SCMP_SYS(openat), 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY);
	return result ? result : allow_if(filter, SCMP_SYS(ioctl), 1, UINT32_MAX, FIONREAD);
}

/* Each filter's rules, and its answer to any other call. A call in another ABI than those listed gets ENOSYS. */
static const struct filter_source {
	int (*add_rules)(scmp_filter_ctx filter);
	uint32_t otherwise;
	bool with_32_bit;
} sources[FILTER_COUNT] = {
	[FILTER_CALLS] = { add_allow_list, SCMP_ACT_ERRNO(ENOSYS), true },
	[FILTER_ARGUMENTS] = { add_argument_rules, SCMP_ACT_ALLOW, true },
	[FILTER_NESTING_CALLS] = { add_nesting_allow_list, SCMP_ACT_ERRNO(ENOSYS), true },
	[FILTER_WIDE_ARGUMENTS] = { add_wide_argument_rules, SCMP_ACT_ALLOW, true },
	[FILTER_FAKE_ROOT] = { add_fake_root_rules, SCMP_ACT_ALLOW, true },
	[FILTER_ALLOCATIONS] = { add_allocation_rules, SCMP_ACT_ALLOW, true },
	[FILTER_KERNEL_ENGINE] = { add_kernel_engine_rules, SCMP_ACT_ALLOW, true },
	[FILTER_HELPER] = { add_helper_rules, SCMP_ACT_ALLOW, false },
	[FILTER_RELAY] = { add_relay_rules, SCMP_ACT_ERRNO(ENOSYS), false },
	[FILTER_DIALER] = { add_dialer_rules, SCMP_ACT_ERRNO(ENOSYS), false },
};

/* The 32-bit architecture whose programs this one runs too, or 0. */
static uint32_t sibling(uint32_t target)
{
	return target == SCMP_ARCH_X86_64 ? SCMP_ARCH_X86 : target == SCMP_ARCH_AARCH64 ? SCMP_ARCH_ARM : 0;
}

/* libseccomp translates the calls' numbers, but not the flags and requests in the rules. These two agree on all. */
static bool shares_constants(uint32_t architecture)
{
	return architecture == SCMP_ARCH_X86_64 || architecture == SCMP_ARCH_AARCH64;
}

static int set_target(scmp_filter_ctx filter, uint32_t target)
{
	if (target == seccomp_arch_native())
		return 0;
	if (!shares_constants(target) || !shares_constants(seccomp_arch_native()))
		return -EOPNOTSUPP;
	int result = seccomp_arch_add(filter, target);
	return result ? result : seccomp_arch_remove(filter, SCMP_ARCH_NATIVE);
}

static int compile(const struct filter_source *source, uint32_t target, int out)
{
	scmp_filter_ctx filter = seccomp_init(source->otherwise);
	if (!filter)
		return -ENOMEM;
	int result = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS));
	/* As a tree: at each load the kernel runs the filter once for every call that it knows. */
	if (result == 0)
		result = seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2);
	if (result == 0)
		result = set_target(filter, target);
	if (result == 0 && source->with_32_bit && sibling(target))
		result = seccomp_arch_add(filter, sibling(target));
	if (result == 0)
		result = source->add_rules(filter);
	if (result == 0)
		result = seccomp_export_bpf(filter, out);
	seccomp_release(filter);
	return result;
}

static int print_code(FILE *code)
{
	unsigned count = 0;
	if (fseek(code, 0, SEEK_SET) < 0)
		return -errno;
	puts("\t{ .filter = (struct sock_filter[]){");
	for (struct sock_filter step; fread(&step, sizeof(step), 1, code) == 1; count++)
		printf("\t\t{ %#x, %u, %u, %#x },\n", step.code, step.jt, step.jf, step.k);
	printf("\t}, .len = %u },\n", count);
	return ferror(code) || !count ? -EIO : 0;
}

static int print_filter(const struct filter_source *source, uint32_t target)
{
	FILE *code = tmpfile();
	if (!code)
		return -errno;
	int result = compile(source, target, fileno(code));
	if (result == 0)
		result = print_code(code);
	return fclose(code) == 0 ? result : -errno;
}

static void print_numbers(uint32_t architecture)
{
	printf("\t{ %#x, %d, %d },\n", architecture, seccomp_syscall_resolve_name_arch(architecture, "rename"),
	       seccomp_syscall_resolve_name_arch(architecture, "renameat2"));
}

int main(int argc, char **argv)
{
	uint32_t target = argc > 1 ? seccomp_arch_resolve_name(argv[1]) : seccomp_arch_native();
	/* Otherwise libseccomp asks the kernel of the build, or an emulator, whether it has listeners. */
	enum { API_WITH_LISTENERS = 5 };
	int result = seccomp_api_set(API_WITH_LISTENERS);
	puts("#include \"sandbox/filters/filters.h\"\n\nconst struct sock_fprog filters[FILTER_COUNT] = {");
	for (size_t i = 0; i < FILTER_COUNT && result == 0; i++)
		result = print_filter(&sources[i], target);
	puts("};\n\nconst struct rename_numbers rename_numbers[2] = {");
	print_numbers(target);
	print_numbers(sibling(target) ? sibling(target) : target);
	puts("};");

	errno = -result;
	if (result == 0 && fflush(stdout) == 0 && !ferror(stdout))
		return 0;
	perror("cannot compile the system call filters");
	return 1;
}
