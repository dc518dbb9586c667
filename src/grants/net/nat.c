/* --allow-net=isolated: a network of the sandbox's own, with a way out through slirp4netns. */
#include "config/variables.h"
#include "grants/grant.h"
#include "grants/net/address.h"
#include "grants/net/resolver.h"
#include "plan/host/kernel.h"

#define SLIRP_DNS "10.0.2.3"

static bool is_open(const struct grants *grants, uint16_t port)
{
	vec_each(rule, &grants->host_ports)
		if (rule->host == port)
			return true;
	return false;
}

/* The port that a proxy's URL names, if that is on the loopback; else 0. */
static uint16_t local_port(const char *text)
{
	uint16_t port = 0;
	AUTO(url) url = url_parse(text, URL_PROXY);
	replace_text(&url.login, NULL);
	AUTO_FREE char *host = host_of_url(&url, &port);
	return host && host_is_local(host) ? port : 0;
}

/* The variable stays as it is: dropping it would route around the proxy, and opening its port was not asked for. */
static void warn_of_proxy(const struct grant_context *context, struct origin origin)
{
	for (const char *const *name =
		     ARGV("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY");
	     *name; name++) {
		const char *url = policy_value(context->facts->policy, *name);
		uint16_t port = url && url == getenv(*name) ? local_port(url) : 0;
		if (!port || is_open(context->grants, port))
			continue;
		report_warning(context->report,
			       "%s: %s names a proxy on the host's loopback, which is out of reach; add "
			       "--allow-host-port %u, or --unsetenv %s",
			       origin.label, *name, port, *name);
		return;
	}
}

static int check_tun(struct helper *helper, struct error *err)
{
	return kernel_check_device("/dev/net/tun", "tun", err);
}

int grant_nat(struct grant_context *context, struct error *err)
{
	struct choice network = context->facts->policy->network;
	if (network.value != NETWORK_ISOLATED)
		return 0;
	AUTO_FREE char *program = grant_find_program(context, "slirp4netns", "slirp4netns", err);
	if (!program)
		return fail_context(err, "%s", network.origin.label);

	struct helper helper = { "the NAT", network.origin, .takes_network = true, .program = "agentwrap-nat",
				 .prepare = check_tun };
	strv_take(&helper.settings, resolve_loosely(program));
	vec_push(&context->plan->helpers, helper);
	resolver_plan(context, SLIRP_DNS, network.origin);
	warn_of_proxy(context, network.origin);
	plan_note_grant(context->plan, "nat", network.origin, "through %s, without the host's loopback", program);
	return 0;
}
