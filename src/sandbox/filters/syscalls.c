#include "sandbox/filters/syscalls.h"

#include <stddef.h>

/* clang-format off */
const char *const allowed_syscalls[] = {
	/* Descriptors and their contents */
	"read", "readv", "pread64", "preadv", "preadv2", "write", "writev", "pwrite64", "pwritev", "pwritev2",
	"open", "openat", "openat2", "creat", "close", "close_range", "dup", "dup2", "dup3", "pipe", "pipe2",
	"lseek", "_llseek", "fcntl", "fcntl64", "ioctl", "flock", "sendfile", "sendfile64", "splice", "tee",
	"vmsplice", "copy_file_range", "truncate", "truncate64", "ftruncate", "ftruncate64", "fallocate",
	"fsync", "fdatasync", "sync", "syncfs", "sync_file_range", "sync_file_range2", "arm_sync_file_range",
	"fadvise64", "fadvise64_64", "arm_fadvise64_64", "readahead", "cachestat", "memfd_create",
	"io_setup", "io_destroy", "io_submit", "io_cancel", "io_getevents", "io_pgetevents", "io_pgetevents_time64",

	/* Names and attributes */
	"stat", "stat64", "lstat", "lstat64", "fstat", "fstat64", "newfstatat", "fstatat64", "statx",
	"statfs", "statfs64", "fstatfs", "fstatfs64", "access", "faccessat", "faccessat2", "getdents", "getdents64",
	"getcwd", "chdir", "fchdir", "mkdir", "mkdirat", "rmdir", "mknod", "mknodat", "link", "linkat",
	"symlink", "symlinkat", "readlink", "readlinkat", "unlink", "unlinkat", "rename", "renameat", "renameat2",
	"chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "chown32", "lchown", "lchown32", "fchown", "fchown32",
	"fchownat", "umask", "utime", "utimes", "futimesat", "utimensat", "utimensat_time64",
	"getxattr", "lgetxattr", "fgetxattr", "setxattr", "lsetxattr", "fsetxattr", "listxattr", "llistxattr",
	"flistxattr", "removexattr", "lremovexattr", "fremovexattr", "name_to_handle_at",

	/* Waiting */
	"poll", "ppoll", "ppoll_time64", "select", "_newselect", "pselect6", "pselect6_time64",
	"epoll_create", "epoll_create1", "epoll_ctl", "epoll_wait", "epoll_pwait", "epoll_pwait2",
	"eventfd", "eventfd2", "inotify_init", "inotify_init1", "inotify_add_watch", "inotify_rm_watch",
	"futex", "futex_time64", "futex_waitv", "futex_wait", "futex_wake", "futex_requeue", "restart_syscall",

	/* Memory */
	"brk", "mmap", "mmap2", "munmap", "mremap", "mprotect", "madvise", "mincore", "msync", "mseal",
	"mlock", "mlock2", "mlockall", "munlock", "munlockall", "membarrier", "map_shadow_stack",
	"pkey_alloc", "pkey_free", "pkey_mprotect", "get_mempolicy", "set_mempolicy", "mbind",

	/* Processes and threads */
	"fork", "vfork", "clone", "unshare", "execve", "execveat", "exit", "exit_group", "wait4", "waitid", "waitpid",
	"getpid", "getppid", "gettid", "getpgid", "getpgrp", "setpgid", "getsid", "setsid",
	"pidfd_open", "pidfd_send_signal", "prctl", "arch_prctl", "personality", "rseq", "set_tid_address",
	"set_robust_list", "get_robust_list", "set_thread_area", "get_thread_area", "set_tls", "get_tls",
	"cacheflush", "breakpoint", "riscv_flush_icache", "riscv_hwprobe",
	"getrlimit", "ugetrlimit", "setrlimit", "prlimit64", "getrusage", "times", "uname", "sysinfo", "getrandom",

	/* Debuggers, and programs that confine themselves further */
	"ptrace", "process_vm_readv", "process_vm_writev", "kcmp",
	"seccomp", "landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self",

	/* Identity */
	"getuid", "getuid32", "geteuid", "geteuid32", "getgid", "getgid32", "getegid", "getegid32",
	"getresuid", "getresuid32", "getresgid", "getresgid32", "getgroups", "getgroups32",
	"setuid", "setuid32", "setgid", "setgid32", "setreuid", "setreuid32", "setregid", "setregid32",
	"setresuid", "setresuid32", "setresgid", "setresgid32", "setfsuid", "setfsuid32", "setfsgid", "setfsgid32",
	"setgroups", "setgroups32", "capget", "capset",

	/* Scheduling */
	"sched_yield", "sched_getaffinity", "sched_setaffinity", "sched_getparam", "sched_setparam",
	"sched_getscheduler", "sched_setscheduler", "sched_getattr", "sched_setattr", "sched_get_priority_max",
	"sched_get_priority_min", "sched_rr_get_interval", "sched_rr_get_interval_time64",
	"getpriority", "setpriority", "nice", "ioprio_get", "ioprio_set", "getcpu",

	/* Signals */
	"kill", "tkill", "tgkill", "pause", "signal", "sigaction", "rt_sigaction", "sigprocmask", "rt_sigprocmask",
	"sigpending", "rt_sigpending", "sigsuspend", "rt_sigsuspend", "sigreturn", "rt_sigreturn", "sigaltstack",
	"rt_sigtimedwait", "rt_sigtimedwait_time64", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "signalfd", "signalfd4",

	/* Time */
	"time", "gettimeofday", "clock_gettime", "clock_gettime64", "clock_getres", "clock_getres_time64",
	"nanosleep", "clock_nanosleep", "clock_nanosleep_time64", "alarm", "getitimer", "setitimer",
	"timer_create", "timer_delete", "timer_getoverrun", "timer_gettime", "timer_gettime64", "timer_settime",
	"timer_settime64", "timerfd_create", "timerfd_gettime", "timerfd_gettime64", "timerfd_settime",
	"timerfd_settime64",

	/* Sockets */
	"socket", "socketpair", "bind", "listen", "accept", "accept4", "connect", "shutdown", "getsockname",
	"getpeername", "getsockopt", "setsockopt", "send", "sendto", "sendmsg", "sendmmsg", "recv", "recvfrom",
	"recvmsg", "recvmmsg", "recvmmsg_time64",

	/* System V and POSIX IPC, which have a namespace of their own */
	"shmget", "shmat", "shmdt", "shmctl", "semget", "semop", "semtimedop", "semtimedop_time64", "semctl",
	"msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink", "mq_notify", "mq_getsetattr",
	"mq_timedsend", "mq_timedsend_time64", "mq_timedreceive", "mq_timedreceive_time64",
	NULL,
};

/* Refused unless nesting or CAP_SYS_CHROOT is granted. */
const char *const nesting_syscalls[] = {
	"mount", "umount", "umount2", "pivot_root", "chroot", "open_tree", "move_mount", "fsopen", "fsconfig",
	"fsmount", "fspick", "mount_setattr", "setns", "sethostname", "setdomainname",
	NULL,
};

/* The rest, clone3 and io_uring among them, get ENOSYS, on which libraries fall back to older calls. */
const char *const refused_syscalls[] = {
	"open_by_handle_at", "bpf", "perf_event_open", "userfaultfd", "keyctl", "add_key", "request_key",
	"init_module", "finit_module", "delete_module", "kexec_load", "kexec_file_load", "reboot", "swapon",
	"swapoff", "acct", "syslog",
	NULL,
};

const char *const relay_syscalls[] = {
	"read", "write", "close", "pipe2", "splice", "accept4", "recv", "recvfrom", "recvmsg", "send", "shutdown",
	"getsockopt", "setsockopt", "poll", "ppoll", "ppoll_time64", "epoll_create1", "epoll_ctl", "epoll_wait",
	"epoll_pwait", "brk", "mmap", "mmap2", "munmap", "mremap", "mprotect", "madvise", "futex", "futex_time64",
	"rseq", "set_robust_list", "sched_yield", "sched_getaffinity", "getpid", "gettid", "getrandom",
	"clock_gettime", "clock_gettime64", "gettimeofday", "rt_sigaction", "rt_sigprocmask", "rt_sigreturn",
	"sigaltstack", "restart_syscall", "exit", "exit_group",
	NULL,
};

/* With what the C library's resolver and its modules use. */
const char *const dialer_syscalls[] = {
	"socket", "connect", "bind", "getsockname", "getpeername", "sendmmsg", "readv", "writev", "pread64", "lseek",
	"_llseek", "fcntl", "fcntl64", "stat", "stat64", "fstat", "fstat64", "newfstatat", "fstatat64", "statx",
	"access", "faccessat", "faccessat2", "readlink", "readlinkat", "uname", "getuid", "getuid32", "geteuid",
	"geteuid32", "getgid", "getgid32", "getegid", "getegid32",
	NULL,
};
/* clang-format on */
