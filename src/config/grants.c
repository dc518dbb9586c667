#include "config/grants.h"

#include "base/text.h"
#include "config/policy.h"

const char *const x11_words[] = { "none", "real", "virtual", NULL };

#define drop_below(least, rules, release)                       \
	do {                                                    \
		size_t kept = 0;                                \
		vec_each(rule, rules)                           \
			if (rule->origin.rank >= (least))       \
				(rules)->items[kept++] = *rule; \
			else                                    \
				release;                        \
		(rules)->len = kept;                            \
	} while (0)

/* With CAP_SYS_ADMIN a command can do all that nesting allows, and needs the same calls. */
static void settle_nesting(struct grants *grants)
{
	if (!grants->nested.value && grants->apptainer.value)
		grants->nested = grants->apptainer;
	vec_each(rule, &grants->capabilities)
		if (!grants->nested.value && streq(rule->name, "sys_admin"))
			grants->nested = (struct choice){ true, rule->origin };
}

/* A label is a flag, or FILE:LINE. */
static bool is_same_source(struct origin a, struct origin b)
{
	if (a.rank != b.rank || a.rank != RANK_PROFILE)
		return a.rank == b.rank;
	const char *colon = strrchr(a.label, ':'); /* A base URL's variable has none. */
	return colon && strncmp(a.label, b.label, (size_t)(colon - a.label) + 1) == 0;
}

static int refuse_contradiction(const struct grants *grants, const struct choice *network, struct error *err)
{
	vec_each(rule, &grants->domains) {
		if (network->value == NETWORK_NONE || !is_same_source(rule->origin, network->origin))
			continue;
		error_set(err, "%s opens every host, so %s would limit nothing; drop one of them",
			  network->origin.label, rule->origin.label);
		err->usage = rule->origin.rank == RANK_COMMAND_LINE;
		return -1;
	}
	return 0;
}

int grants_resolve(struct grants *grants, struct choice *network, struct error *err)
{
	settle_nesting(grants);
	if (refuse_contradiction(grants, network, err) < 0)
		return -1;

	/* A mode from a higher source takes back what a lower one opened, and so --allow-net=none means none. */
	drop_below(network->origin.rank, &grants->domains, free(rule->host));
	if (network->value == NETWORK_NONE) {
		drop_below(network->origin.rank, &grants->host_ports, (void)0);
		drop_below(network->origin.rank, &grants->ssh_hosts, free(rule->name));
	} else if (grants->domains.len && vec_last(&grants->domains)->origin.rank == RANK_PROFILE) {
		/* A profile's hosts are a need, which an open network meets. */
		drop_below(RANK_COMMAND_LINE, &grants->domains, free(rule->host));
	}

	const struct domain_rule *domain = grants->domains.len ? vec_last(&grants->domains) : NULL;
	if (domain && network->value != NETWORK_NONE)
		*network = (struct choice){ NETWORK_NONE, domain->origin };

	bool network_is_set = network->origin.label || domain || grants->host_ports.len || grants->published.len;
	if (grants->ssh_hosts.len && !network_is_set)
		*network = (struct choice){ NETWORK_HOST, grants->ssh_hosts.items->origin };
	return 0;
}

static void domain_rules_free(struct domain_rules *rules)
{
	vec_each(rule, rules)
		free(rule->host);
	free(rules->items);
}

void grants_free(struct grants *grants)
{
	domain_rules_free(&grants->domains);
	domain_rules_free(&grants->ignored);
	domain_rules_free(&grants->ignored_at_start);
	name_rules_free(&grants->ssh_hosts);
	name_rules_free(&grants->capabilities);
	vec_each(rule, &grants->devices) {
		free(rule->source);
		free(rule->dest);
	}
	free(grants->host_ports.items);
	free(grants->published.items);
	free(grants->devices.items);
}
