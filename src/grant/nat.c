#include "grant/network.h"
#include "grant/resolver.h"
#include "net/slirp.h"
#include "net/upstream.h"
#include "plan/environment.h"
#include "policy/variables.h"

static bool is_open(const struct grants *grants, uint16_t port)
{
	vec_each(rule, &grants->host_ports)
		if (rule->host == port)
			return true;
	return false;
}

/* The variable stays as it is: dropping it would route around the proxy, and opening its port was not asked for. */
static void warn_of_proxy(const struct granting *granting, struct origin origin)
{
	AUTO(upstreams) upstreams = { 0 };
	AUTO(error) unusable = { 0 };
	upstreams_read(&upstreams, granting->facts->environment, &unusable);
	const struct upstream *proxy = upstreams.tunnel.host ? &upstreams.tunnel : &upstreams.plain;
	if (proxy->host && host_is_local(proxy->host) && !is_open(granting->grants, proxy->port) &&
	    policy_inherits(granting->facts->policy, proxy->variable))
		report_warning(granting->report,
			       "%s: %s names a proxy on the host's loopback, which is out of reach; add "
			       "--allow-host-port %u, or --unsetenv %s",
			       origin.label, proxy->variable, proxy->port, proxy->variable);
}

int grant_nat(struct granting *granting, struct error *err)
{
	struct choice network = granting->facts->policy->network;
	if (network.value != NETWORK_ISOLATED)
		return 0;
	AUTO_FREE char *program = grant_find_program(granting, "slirp4netns", "slirp4netns", err);
	if (!program)
		return fail_context(err, "%s", network.origin.label);

	vec_push(&granting->plan->helpers, slirp_helper(resolve_loosely(program), network.origin));
	resolver_plan(granting, SLIRP_DNS, network.origin);
	warn_of_proxy(granting, network.origin);
	plan_note_grant(granting->plan, "nat", network.origin, "through %s, without the host's loopback", program);
	return 0;
}
