/*
 * compile-filters [ARCHITECTURE]
 * Runs during the build: has libseccomp compile the filters for that architecture or this one, as C source.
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

/* Takes 0, or a negative errno as libseccomp gives it. Any failure ends the build. */
static void check(int result)
{
	if (result == 0)
		return;
	errno = -result;
	perror("cannot compile the system call filters");
	exit(1);
}

static void add_calls(scmp_filter_ctx filter, uint32_t action, const char *const *names)
{
	for (; *names; names++) {
		int number = seccomp_syscall_resolve_name(*names);
		if (number != __NR_SCMP_ERROR)
			check(seccomp_rule_add(filter, action, number, 0));
	}
}

static void add_lists(scmp_filter_ctx filter, uint32_t nesting)
{
	add_calls(filter, SCMP_ACT_ALLOW, allowed_syscalls);
	add_calls(filter, nesting, nesting_syscalls);
	add_calls(filter, SCMP_ACT_ERRNO(EPERM), refused_syscalls);
}

static void add_allow_list(scmp_filter_ctx filter)
{
	add_lists(filter, SCMP_ACT_ERRNO(EPERM));
}

static void add_nesting_allow_list(scmp_filter_ctx filter)
{
	add_lists(filter, SCMP_ACT_ALLOW);
}

/*
 * Prevents the use of rare socket families, whose modules the kernel would load on demand. On i386 libseccomp turns
 * these into a refusal of socketcall(SYS_SOCKET) too, whose family no filter can see.
 */
static void refuse_odd_families(scmp_filter_ctx filter, unsigned last)
{
	const uint32_t refuse = SCMP_ACT_ERRNO(EAFNOSUPPORT);
	check(seccomp_rule_add(filter, refuse, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_GT, last)));
	for (unsigned family = AF_INET + 1; family < AF_NETLINK; family++)
		if (family != AF_INET6)
			check(seccomp_rule_add(filter, refuse, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_EQ, family)));
	/* The kernel makes the two sockets, and loads their module, before it finds that they cannot be a pair. */
	check(seccomp_rule_add(filter, refuse, SCMP_SYS(socketpair), 1, SCMP_A0(SCMP_CMP_GT, AF_INET)));
}

/* Prevents a command from gaining capabilities in a namespace of its own, and with them much more of the kernel. */
static void refuse_user_namespaces(scmp_filter_ctx filter)
{
	struct scmp_arg_cmp asked = SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER);
	check(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(unshare), 1, asked));
	check(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1, asked));
}

/* Prevents a command from typing into a terminal, should it ever get hold of the user's. */
static void refuse_typing(scmp_filter_ctx filter)
{
	check(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1, LOW_HALF_IS(1, TIOCSTI)));
	check(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1, LOW_HALF_IS(1, TIOCLINUX)));
}

static void add_argument_rules(scmp_filter_ctx filter)
{
	refuse_typing(filter);
	refuse_user_namespaces(filter);
	refuse_odd_families(filter, AF_NETLINK);
}

static void add_wide_argument_rules(scmp_filter_ctx filter)
{
	_Static_assert(AF_PACKET == AF_NETLINK + 1, "no other family is let through");
	refuse_typing(filter);
	refuse_odd_families(filter, AF_PACKET);
}

/* Only one id is mapped, so these would fail, and package managers with them. */
static void add_fake_root_rules(scmp_filter_ctx filter)
{
	add_calls(filter, SCMP_ACT_ERRNO(0),
		  ARGV("chown", "chown32", "lchown", "lchown32", "fchown", "fchown32", "fchownat", "setuid",
		       "setuid32", "setgid", "setgid32", "setreuid", "setreuid32", "setregid", "setregid32",
		       "setresuid", "setresuid32", "setresgid", "setresgid32", "setgroups", "setgroups32"));
}

/* A 32-bit program passes its length in two later arguments, and so is not held up. */
static void add_allocation_rules(scmp_filter_ctx filter)
{
	enum { LARGE = 1 << 20 };
	check(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(fallocate), 1, SCMP_A3(SCMP_CMP_GE, LARGE)));
}

/* The kernel engine cuts copy_file_range() short at the size that a file had when it was first looked up. */
static void add_kernel_engine_rules(scmp_filter_ctx filter)
{
	add_calls(filter, SCMP_ACT_ERRNO(ENOSYS), ARGV("copy_file_range"));
	add_allocation_rules(filter);
	add_calls(filter, SCMP_ACT_NOTIFY, ARGV("rename", "renameat", "renameat2"));
}

static void add_helper_rules(scmp_filter_ctx filter)
{
	add_calls(filter, SCMP_ACT_ERRNO(EPERM), refused_syscalls);
	add_calls(filter, SCMP_ACT_ERRNO(EPERM), nesting_syscalls);
	add_calls(filter, SCMP_ACT_ERRNO(EPERM),
		  ARGV("socket", "socketpair", "unshare", "clone", "clone3", "io_uring_setup", "shmget", "shmat",
		       "shmctl", "msgget", "msgsnd", "msgrcv", "semget", "semop", "semctl", "semtimedop", "msgctl",
		       "mq_open", "mq_unlink"));
}

static void allow_if(scmp_filter_ctx filter, int call, unsigned argument, uint32_t mask, uint32_t value)
{
	check(seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
			       SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value)));
}

/* Both a pair of datagram sockets and TCP Fast Open would reach new peers without connect(). */
static void add_relay_rules(scmp_filter_ctx filter)
{
	add_calls(filter, SCMP_ACT_ALLOW, relay_syscalls);
	allow_if(filter, SCMP_SYS(clone), 0, CLONE_THREAD, CLONE_THREAD);
	allow_if(filter, SCMP_SYS(socketpair), 1, ~SOCK_CLOEXEC, SOCK_SEQPACKET);
	allow_if(filter, SCMP_SYS(sendto), 3, MSG_FASTOPEN, 0);
	allow_if(filter, SCMP_SYS(sendmsg), 2, MSG_FASTOPEN, 0);
}

static void add_dialer_rules(scmp_filter_ctx filter)
{
	add_relay_rules(filter);
	add_calls(filter, SCMP_ACT_ALLOW, dialer_syscalls);
	allow_if(filter, SCMP_SYS(openat), 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY);
	allow_if(filter, SCMP_SYS(ioctl), 1, UINT32_MAX, FIONREAD);
}

/* Each filter's rules, and its answer to any other call. A call in another ABI than those listed gets ENOSYS. */
static const struct filter_source {
	void (*add_rules)(scmp_filter_ctx filter);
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

static void compile(const struct filter_source *source, uint32_t target, int out)
{
	scmp_filter_ctx filter = seccomp_init(source->otherwise);
	check(filter ? 0 : -ENOMEM);
	check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
	/* As a tree: at each load the kernel runs the filter once for every call that it knows. */
	check(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2));
	if (target != seccomp_arch_native()) {
		check(shares_constants(target) && shares_constants(seccomp_arch_native()) ? 0 : -EOPNOTSUPP);
		check(seccomp_arch_add(filter, target));
		check(seccomp_arch_remove(filter, SCMP_ARCH_NATIVE));
	}
	if (source->with_32_bit && sibling(target))
		check(seccomp_arch_add(filter, sibling(target)));
	source->add_rules(filter);
	check(seccomp_export_bpf(filter, out));
	seccomp_release(filter);
}

static void print_filter(const struct filter_source *source, uint32_t target)
{
	unsigned count = 0;
	FILE *code = tmpfile();
	check(code ? 0 : -errno);
	compile(source, target, fileno(code));
	check(fseek(code, 0, SEEK_SET) < 0 ? -errno : 0);
	puts("\t{ .filter = (struct sock_filter[]){");
	for (struct sock_filter step; fread(&step, sizeof(step), 1, code) == 1; count++)
		printf("\t\t{ %#x, %u, %u, %#x },\n", step.code, step.jt, step.jf, step.k);
	printf("\t}, .len = %u },\n", count);
	check(ferror(code) || !count || fclose(code) != 0 ? -EIO : 0);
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
	check(seccomp_api_set(API_WITH_LISTENERS));
	puts("#include \"sandbox/filters/filters.h\"\n\nconst struct sock_fprog filters[FILTER_COUNT] = {");
	for (size_t i = 0; i < FILTER_COUNT; i++)
		print_filter(&sources[i], target);
	puts("};\n\nconst struct rename_numbers rename_numbers[2] = {");
	print_numbers(target);
	print_numbers(sibling(target) ? sibling(target) : target);
	puts("};");
	check(fflush(stdout) == 0 && !ferror(stdout) ? 0 : -EIO);
	return 0;
}
