#include <arpa/inet.h>

#include "base/text.h"
#include "grant/network.h"
#include "grant/resolver.h"
#include "net/slirp.h"
#include "plan/environment.h"

static bool is_loopback(const char *host)
{
	struct in_addr address;
	if (inet_pton(AF_INET, host, &address) == 1)
		return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return text_index(ARGV("localhost", "[::1]"), host) >= 0;
}

/* The port of a proxy at [SCHEME://][USER@]HOST:PORT, if that is on the loopback; else 0. */
static unsigned long loopback_port(const char *url)
{
	const char *start = strstr(url, "://") ? strstr(url, "://") + strlen("://") : url;
	AUTO_FREE char *authority = xstrndup(start, strcspn(start, "/"));
	char *host = strrchr(authority, '@') ? strrchr(authority, '@') + 1 : authority;
	char *colon = strrchr(host, ':');
	if (!colon)
		return 0;
	*colon = '\0';
	return is_loopback(host) ? strtoul(colon + 1, NULL, 10) : 0;
}

static bool is_open(const struct grants *grants, unsigned long port)
{
	vec_each(rule, &grants->host_ports)
		if (rule->host == port)
			return true;
	return false;
}

/* The variable stays as it is: dropping it would route around the proxy, and opening its port was not asked for. */
static void warn_of_proxy(const struct granting *granting, struct origin origin)
{
	AUTO(plan) preview = { 0 };
	plan_environment(&preview, granting->facts);
	vec_each(variable, &preview.environment) {
		AUTO_FREE char *name = xstrndup(variable->text, strcspn(variable->text, "="));
		if (text_index(ARGV("http_proxy", "https_proxy", "all_proxy"), name) < 0 ||
		    !streq(variable->origin, "inherited"))
			continue;
		unsigned long port = loopback_port(variable->text + strlen(name) + 1);
		if (!port || is_open(granting->grants, port))
			continue;
		report_warning(granting->report,
			       "%s: %s names a proxy on the host's loopback, which is out of reach; add "
			       "--allow-host-port %lu, or --unsetenv %s",
			       origin.label, name, port, name);
		return;
	}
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
