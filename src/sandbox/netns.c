#include "sandbox/netns.h"

#include <errno.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/sys/fd.h"
#include "base/sys/process.h"
#include "plan/host/kernel.h"

enum { STACK_SIZE = 64 << 10 };

/* It shares init's memory, so it may only make system calls. Even errno is shared, and serves only the message. */
static int make(void *argument)
{
	struct netns *network = argument;
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING };
	int handle = unshare(CLONE_NEWNET) < 0 ? -1 : socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (handle < 0 || ioctl(handle, SIOCSIFFLAGS, &request) < 0 ||
	    (network->namespace = ioctl(handle, SIOCGSKNS)) < 0) {
		network->failure = errno;
		return 1;
	}
	return close(handle) < 0;
}

int netns_begin(struct netns *network, struct error *err)
{
	*network = (struct netns){ .stack = xreallocarray(NULL, 1, STACK_SIZE), .namespace = -1 };
	network->maker =
		clone(make, (char *)network->stack + STACK_SIZE, CLONE_VM | CLONE_FILES | SIGCHLD, network);
	return network->maker < 0 ? fail_errno(err, "cannot start on the sandbox's network") : 0;
}

int netns_enter(struct netns *network, struct error *err)
{
	int code = process_wait(network->maker);
	network->maker = 0;
	errno = network->failure;
	if (code == 0 && setns(network->namespace, CLONE_NEWNET) == 0)
		return 0;
	error_set_errno(err, "cannot create the sandbox's network namespace");
	/* From in here the host's limits cannot be read. */
	return err->code == ENOSPC ? fail_advice(err, "raise the user.max_net_namespaces sysctl")
				   : advise_namespaces(err);
}

void netns_free(struct netns *network)
{
	process_end(&network->maker);
	free(network->stack);
	close_fd(&network->namespace);
}
