/* The system call filters, as src/sandbox/filters/ compiles them during the build. */
#pragma once

#include <linux/filter.h>
#include <stdint.h>

enum filter {
	FILTER_CALLS,          /* the allow list */
	FILTER_ARGUMENTS,      /* what the allowed calls must not be asked for */
	FILTER_NESTING_CALLS,  /* FILTER_CALLS, and those that build a sandbox */
	FILTER_WIDE_ARGUMENTS, /* FILTER_ARGUMENTS, less its refusal of user namespaces and packet sockets */
	FILTER_FAKE_ROOT,      /* changes of owner and of identity succeed, and do nothing */
	FILTER_ALLOCATIONS,    /* hands large calls of fallocate() to a listener */
	FILTER_KERNEL_ENGINE,  /* the same with the rename calls too, and has files copied by reading them */
	FILTER_HELPER, /* for a helper outside the sandbox: no sockets, no namespaces, none of the refused calls */
	FILTER_RELAY,  /* for a helper that only uses the sockets that it has or is given, and threads */
	FILTER_DIALER, /* for one that also looks names up and connects: it may read files, and write none */
	FILTER_COUNT,
};

extern const struct sock_fprog filters[FILTER_COUNT];

/* How a listener tells the calls apart; any other is renameat. The native architecture comes first. */
struct rename_numbers {
	uint32_t architecture;
	int rename;
	int renameat2;
};

extern const struct rename_numbers rename_numbers[2];
