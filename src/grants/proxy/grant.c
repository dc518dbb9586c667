/*
 * --allow-domain: the proxy, and the variables that go with it.
 *
 * The proxy is two programs. The frontend parses what the sandbox sends, and is given only the connections that the
 * connector has allowed and made. Taking the frontend over gains a sandbox no file, no other host and no
 * credentials.
 */
#include "grants/grant.h"
#include "base/text.h"
#include "config/libexec.h"
#include "grants/helper_settings.h"
#include "grants/proxy/env.h"

/* No server's default, and below the ports that the kernel hands out. */
enum { FIRST_PORT = 31280 };

void proxy_pack_update(struct serializer *update, struct domain_rules *allowed)
{
	serialize_domain_rules(update, allowed);
}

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

static int add_frontend(struct helper *helper, struct error *err)
{
	AUTO_FREE char *path = libexec_find("agentwrap-proxy", err);
	if (!path)
		return -1;
	serialize_text(&helper->settings, &path);
	return 0;
}

static void plan_proxy(struct grant_context *context, uint16_t port, struct origin origin)
{
	struct helper helper = { "the proxy",
				 origin,
				 .is_on_demand = !context->grants->domains.len,
				 .takes_updates = true,
				 .program = "agentwrap-connector",
				 .prepare = add_frontend };
	vec_push(&helper.listeners, (struct listener){ AF_INET, .port = port });
	const struct grants *grants = context->grants;
	AUTO(strv) variables = { 0 };
	for (char *const *text = context->facts->environment; *text; text++) {
		AUTO_FREE char *name = xstrndup(*text, strcspn(*text, "="));
		if (text_index(ARGV("http_proxy", "https_proxy", "all_proxy", "no_proxy"), name) >= 0)
			strv_add(&variables, *text);
	}
	struct proxy_settings settings = { grants->domains, grants->ignored, grants->ignored_at_start, variables,
					   grants->cautions };
	settings.sandbox = context->facts->policy->name;
	serialize_proxy(&helper.settings, &settings);
	vec_push(&context->plan->helpers, helper);
}

/*
 * A program reads its variables once, so a run with no host has them too, and the proxy's port, for a later
 * --grant. Nothing is started until something connects there.
 */
static bool may_get_domains(const struct grant_context *context)
{
	const struct policy *policy = context->facts->policy;
	AUTO(upstreams) upstreams = { 0 };
	AUTO(error) unusable = { 0 };
	return policy->network.value == NETWORK_NONE && !policy->serving.on && !policy->clear_env &&
	       upstreams_read(&upstreams, context->facts->environment, &unusable) == 0;
}

int grant_domains(struct grant_context *context, struct error *err)
{
	const struct domain_rules *rules = &context->grants->domains;
	if (!rules->len && !may_get_domains(context))
		return 0;
	struct origin origin =
		rules->len ? vec_last(rules)->origin : (struct origin){ RANK_BUILT_IN, "for --grant" };
	AUTO(upstreams) upstreams = { 0 };
	if (upstreams_read(&upstreams, context->facts->environment, err) < 0)
		return fail_context(err, "%s", origin.label);

	vec_each(rule, rules)
		note_rule(context, rule);
	if (rules->len) {
		note_upstream(context->plan, &upstreams.plain, "plain HTTP");
		note_upstream(context->plan, &upstreams.tunnel, "tunnels");
	}

	uint16_t port = FIRST_PORT;
	while (is_granted(context->grants, port))
		port++;
	plan_proxy(context, port, origin);
	proxy_env_plan(context, port, &upstreams, origin);
	return 0;
}
