/* --allow-host-port and --publish: single loopback ports, outward and inward. */
#include "grants/net/ports.h"

#include "base/text.h"
#include "config/live_grants.h"
#include "grants/grant.h"
#include "grants/helper_settings.h"

#define PORTS_PROGRAM "agentwrap-ports"

/* Takes word. Each port that the user names has a forwarder of its own, which --revoke can end. */
static struct helper *add_forwarder(struct plan *plan, char *word, bool takes_network, struct origin origin)
{
	struct helper helper = { "the port forwarder", origin, word, .takes_network = takes_network,
				 .program = PORTS_PROGRAM };
	serialize_text(&helper.settings, &origin.label);
	serialize_value(&helper.settings, &takes_network);
	vec_push(&plan->helpers, helper);
	return vec_last(&plan->helpers);
}

static void add_route(struct helper *helper, struct listener listener, const char *host, uint16_t port)
{
	vec_push(&helper->listeners, listener);
	serialize_port_route(&helper->settings, &(struct port_route){ listener.family, 0, host, port });
}

void forward_plan(struct plan *plan, struct listener listener, const char *host, uint16_t port,
		  struct origin origin)
{
	struct helper *shared = NULL;
	vec_each(helper, &plan->helpers)
		if (same_text(helper->program, PORTS_PROGRAM) && !helper->word &&
		    streq(helper->origin.label, origin.label))
			shared = helper;
	add_route(shared ? shared : add_forwarder(plan, NULL, false, origin), listener, host, port);
}

/* Whether a later rule repeats it, or one from a higher source names the same port of the host. */
static bool is_replaced(const struct port_rule *rule, const struct port_rule *last)
{
	for (const struct port_rule *later = rule + 1; later <= last; later++)
		if (later->host == rule->host &&
		    (later->inside == rule->inside || later->origin.rank > rule->origin.rank))
			return true;
	return false;
}

static void allow_host_port(struct plan *plan, const struct port_rule *rule, bool own_network)
{
	plan_note_grant(plan, "host-port", rule->origin, "%u%s", rule->host,
			own_network ? "" : ", open already in the host's network");
	if (!own_network)
		return;
	struct helper *helper = add_forwarder(plan, host_port_word(rule), false, rule->origin);
	add_route(helper, (struct listener){ AF_INET, .port = rule->inside }, NULL, rule->host);
	add_route(helper, (struct listener){ AF_INET6, .port = rule->inside }, NULL, rule->host);
}

/* Forwards that feed each other could pass one connection round for ever. */
static int refuse_chain(const struct grants *grants, const struct port_rule *rule, bool own_network,
			struct error *err)
{
	const struct port_rule *feeding = NULL;
	vec_each(other, &grants->host_ports)
		if (own_network && other->inside == rule->inside)
			feeding = other;
	vec_each(other, &grants->published)
		if (!own_network && other->host == rule->inside && other->host != other->inside)
			feeding = other;
	if (feeding)
		return fail(err, "%s: port %u inside is taken by %s; choose another", rule->origin.label,
			    rule->inside, feeding->origin.label);
	return 0;
}

static int publish(struct grant_context *context, const struct port_rule *rule, bool own_network, struct error *err)
{
	if (!own_network && rule->host == rule->inside) {
		plan_note_grant(context->plan, "publish", rule->origin, "%u, open already in the host's network",
				rule->host);
		return 0;
	}
	for (const struct port_rule *later = rule + 1; later <= vec_last(&context->grants->published); later++)
		if (later->host == rule->host)
			return fail(err, "%s: port %u of the host is published twice; give each its own HOSTPORT",
				    later->origin.label, rule->host);
	if (refuse_chain(context->grants, rule, own_network, err) < 0)
		return -1;
	plan_note_grant(context->plan, "publish", rule->origin, "%u at localhost:%u", rule->inside, rule->host);
	struct helper *helper = add_forwarder(context->plan, publish_word(rule), own_network, rule->origin);
	serialize_port_route(&helper->settings, &(struct port_route){ AF_INET, rule->host, NULL, rule->inside });
	serialize_port_route(&helper->settings, &(struct port_route){ AF_INET6, rule->host, NULL, rule->inside });
	return 0;
}

int grant_ports(struct grant_context *context, struct error *err)
{
	const struct grants *grants = context->grants;
	bool own_network = context->facts->policy->network.value != NETWORK_HOST;
	vec_each(rule, &grants->host_ports)
		if (!is_replaced(rule, vec_last(&grants->host_ports)))
			allow_host_port(context->plan, rule, own_network);
	vec_each(rule, &grants->published)
		if (!is_replaced(rule, vec_last(&grants->published)) &&
		    publish(context, rule, own_network, err) < 0)
			return -1;
	return 0;
}
