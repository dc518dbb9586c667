#include "grants/registries.h"

#include "base/text.h"
#include "base/url.h"
#include "config/live_grants.h"

/* By its hosts, which --allow-net takes back. */
static bool has_profile(const struct grants *grants, const char *name)
{
	AUTO_FREE char *label = xasprintf("profile %s:", name);
	vec_each(rule, &grants->domains)
		if (text_after(rule->origin.label, label))
			return true;
	return false;
}

/* Such an address is the usual way to block a registry, and does not mean a port of the host's. */
static bool leads_nowhere(const char *text)
{
	AUTO(url) url = url_parse(text, URL_FULL);
	return streq(url.host, "0.0.0.0");
}

void grants_add_registries(struct extended_grants *extended, const struct facts *facts)
{
	const struct grants *asked = &facts->policy->grants;
	struct grants *grants = &extended->grants;
	*grants = *asked;
	memset(&grants->domains, 0, sizeof(grants->domains));
	memset(&grants->host_ports, 0, sizeof(grants->host_ports));

	vec_each(registry, &facts->configs.registries)
		if (has_profile(asked, registry->tool->profile) && !leads_nowhere(registry->url))
			grants_add_url(grants, registry->url,
				       (struct origin){ RANK_PROFILE, registry->tool->label });

	later_grants_drop_revoked(&facts->policy->later_grants, grants);

	/* The last rule names the proxy in messages. */
	vec_each(rule, &asked->host_ports)
		vec_push(&grants->host_ports, *rule);
	vec_each(rule, &asked->domains)
		vec_push(&grants->domains, (struct domain_rule){ xstrdup(rule->host), rule->port, rule->origin });
}

void extended_grants_free(struct extended_grants *extended)
{
	vec_each(rule, &extended->grants.domains)
		free(rule->host);
	free(extended->grants.domains.items);
	free(extended->grants.host_ports.items);
}
