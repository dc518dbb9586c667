#include "sandbox/seccomp.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

static int load(enum filter filter, unsigned long flags)
{
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filters[filter]);
}

int seccomp_install(enum filter filter, struct error *err)
{
	if (load(filter, 0) == 0)
		return 0;
	error_set_errno(err, "cannot load the system call filter");
	return fail_advice(err, "the kernel needs CONFIG_SECCOMP_FILTER");
}

int seccomp_listen(enum filter filter)
{
	/* Since Linux 5.19 a signal need not interrupt a rename that init is working on. */
	int listener = load(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
	return listener < 0 && errno == EINVAL ? load(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER) : listener;
}
