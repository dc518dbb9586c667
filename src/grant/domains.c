/* --allow-domain: the proxy, and all that makes programs use it. */
#include "base/text.h"
#include "grant/authorities.h"
#include "grant/network.h"
#include "net/proxy.h"
#include "plan/environment.h"
#include "policy/shipped.h"

#define NODE_PRELOAD "/run/agentwrap/proxy.cjs"

/* No server's default, and below the ports that the kernel hands out. */
enum { FIRST_PORT = 31280 };

static const char own_loopback[] = "localhost,127.0.0.1,::1,0.0.0.0";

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

static bool ends_in(const char *name, const char *ending)
{
	return strlen(name) >= strlen(ending) && strcasecmp(name + strlen(name) - strlen(ending), ending) == 0;
}

/* A user's name alone may be an e-mail address's too. */
static bool quotes_login(const char *value, const struct upstream *upstream)
{
	if (!upstream->login_len)
		return false;
	const char *found = memmem(value, strlen(value), upstream->login, upstream->login_len + strlen("@"));
	return found && (memchr(upstream->login, ':', upstream->login_len) || (found > value && found[-1] == '/'));
}

/* What a variable of the host's must hold inside, if it bears on the host's proxy; else NULL. */
static const char *replacement(const char *name, const char *value, const char *url,
			       const struct upstreams *upstreams)
{
	if (ends_in(name, "no_proxy") || ends_in(name, "_noproxy"))
		return own_loopback;
	if (ends_in(name, "_proxy") && strpbrk(value, ":@"))
		return url;
	bool secret = quotes_login(value, &upstreams->plain) || quotes_login(value, &upstreams->tunnel) ||
		      strstr(value, ".proxyPassword=") || ends_in(name, "proxy_password") ||
		      ends_in(name, "proxy_pass");
	return secret ? "" : NULL;
}

/* ALL_PROXY could name SOCKS, but some clients then refuse to start without a library for it. */
static void set_variables(struct granting *granting, const char *url, const struct upstreams *upstreams,
			  const char *label)
{
	struct plan *plan = granting->plan;
	for (char *const *text = granting->facts->environment; *text; text++) {
		const char *equals = strchr(*text, '=');
		AUTO_FREE char *name = xstrndup(*text, strcspn(*text, "="));
		const char *value = equals ? replacement(name, equals + 1, url, upstreams) : NULL;
		if (value)
			plan_set_variable(plan, name, value, label);
	}
	static const char *const names[] = { "http_proxy",  "HTTP_PROXY", "https_proxy",
					     "HTTPS_PROXY", "all_proxy",  "ALL_PROXY" };
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		plan_set_variable(plan, names[i], url, label);
	plan_set_variable(plan, "no_proxy", own_loopback, label);
	plan_set_variable(plan, "NO_PROXY", own_loopback, label);
}

static void teach_node(struct plan *plan, struct origin origin)
{
	plan_add(plan, STEP_FILE, NODE_PRELOAD, shipped_node_proxy, origin);
	vec_push(&plan->prefixes,
		 (struct variable){ xstrdup("NODE_OPTIONS=--require=" NODE_PRELOAD), origin.label });
	plan_set_variable(plan, "NODE_USE_ENV_PROXY", "1", origin.label);
}

static void note_rule(struct granting *granting, const struct domain_rule *rule)
{
	AUTO_FREE char *spelled = host_with_port(rule->host, rule->port);
	plan_note_grant(granting->plan, "domain", rule->origin, "%s", spelled);
	if (streq(rule->host, "localhost"))
		report_note(granting->report,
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

int grant_domains(struct granting *granting, struct error *err)
{
	const struct domain_rules *rules = &granting->grants->domains;
	if (!rules->len)
		return 0;
	struct origin origin = vec_last(rules)->origin;
	AUTO(upstreams) upstreams = { 0 };
	if (upstreams_read(&upstreams, granting->facts->environment, err) < 0)
		return fail_context(err, "%s", origin.label);

	vec_each(rule, rules)
		note_rule(granting, rule);
	note_upstream(granting->plan, &upstreams.plain, "plain HTTP");
	note_upstream(granting->plan, &upstreams.tunnel, "tunnels");

	uint16_t port = FIRST_PORT;
	while (is_granted(granting->grants, port))
		port++;
	AUTO_FREE char *url = xasprintf("http://127.0.0.1:%u", port);
	set_variables(granting, url, &upstreams, origin.label);
	teach_node(granting->plan, origin);
	proxy_plan(granting->plan, port, rules, &upstreams, origin);
	return grant_authorities(granting, origin, err);
}
