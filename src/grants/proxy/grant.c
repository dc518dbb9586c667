/* --allow-domain: the proxy, and the variables and certificates that go with it. */
#include "grants/grant.h"
#include "base/text.h"
#include "grants/proxy/ca_certs.h"
#include "grants/proxy/env.h"
#include "grants/proxy/proxy.h"

/* No server's default, and below the ports that the kernel hands out. */
enum { FIRST_PORT = 31280 };

static bool is_granted(const struct grants *grants, uint16_t port)
{
	vec_each(rule, &grants->host_ports)
		if (rule->inside == port)
			return true;
	vec_each(rule, &grants->published)
		if (rule->inside == port)
			return true;
	return false;
}

static void note_rule(struct grant_context *context, const struct domain_rule *rule)
{
	AUTO_FREE char *spelled = host_with_port(rule->host, rule->port);
	plan_note_grant(context->plan, "domain", rule->origin, "%s", spelled);
	if (streq(rule->host, "localhost"))
		report_note(context->report,
			    "%s: localhost is the sandbox's own; reach the host's with --allow-host-port",
			    rule->origin.label);
}

static void note_upstream(struct plan *plan, const struct upstream *upstream, const char *use)
{
	if (!upstream->host)
		return;
	AUTO_FREE char *place = host_with_port(upstream->host, upstream->port);
	plan_note_grant(plan, "proxy", (struct origin){ RANK_BUILT_IN, upstream->variable }, "%s through %s", use,
			place);
}

int grant_domains(struct grant_context *context, struct error *err)
{
	const struct domain_rules *rules = &context->grants->domains;
	if (!rules->len)
		return 0;
	struct origin origin = vec_last(rules)->origin;
	AUTO(upstreams) upstreams = { 0 };
	if (upstreams_read(&upstreams, context->facts->environment, err) < 0)
		return fail_context(err, "%s", origin.label);

	vec_each(rule, rules)
		note_rule(context, rule);
	note_upstream(context->plan, &upstreams.plain, "plain HTTP");
	note_upstream(context->plan, &upstreams.tunnel, "tunnels");

	uint16_t port = FIRST_PORT;
	while (is_granted(context->grants, port))
		port++;
	proxy_env_plan(context, port, &upstreams, origin);
	proxy_plan(context->plan, port, context->grants, &upstreams, origin);
	return grant_ca_certs(context, origin, err);
}
