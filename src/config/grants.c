#include "config/grants.h"

#include <arpa/inet.h>
#include <cap-ng.h>

#include "base/path.h"
#include "base/text.h"
#include "base/url.h"
#include "config/setters.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

enum { NAME_LIMIT = 253 };

int set_grant(struct policy *policy, const struct setting *setting, struct error *err)
{
	*(struct choice *)setting_field(policy, setting) = (struct choice){ setting->on, setting->origin };
	return 0;
}

static int read_port(const char *text, uint16_t *port, struct error *err)
{
	int number = url_port_number(text);
	if (number < 1)
		return fail(err, "'%s' is not a port; give one number from 1 to 65535", text);
	*port = (uint16_t)number;
	return 0;
}

static bool is_host_name(const char *name)
{
	const char *last = strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
	return *name != '.' && *name != '-' && strlen(name) <= NAME_LIMIT && !strstr(name, "..") &&
	       !name[strspn(name, LETTERS DIGITS "-_.")] && last[strspn(last, DIGITS)];
}

static bool is_ipv4(const char *text)
{
	struct in_addr address;
	return inet_pton(AF_INET, text, &address) == 1;
}

static bool is_ipv6(const char *text)
{
	struct in6_addr address;
	return inet_pton(AF_INET6, text, &address) == 1;
}

static int read_domain(struct domain_rules *rules, const struct setting *setting, struct error *err)
{
	if (strchr(setting->value, '/'))
		return fail(err, "'%s' is a URL or a range; give only a host, as in example.org:8443",
			    setting->value);
	if (strpbrk(setting->value, ", \t"))
		return fail(err, "'%s' looks like a list; give each host on its own", setting->value);

	AUTO_FREE char *text = text_lower(setting->value);
	AUTO(url) url = url_parse(text, URL_AUTHORITY);
	char *host = url.host;
	if (text_ends_with(host, "."))
		host[strlen(host) - 1] = '\0';
	const char *below = text_after(host, "*.");
	if (url.login ||
	    (!is_ipv6(host) && (url.bracketed || !(is_ipv4(host) || is_host_name(below ? below : host)))))
		return fail(err, "'%s' is not a host; write example.org, *.example.org or an address, in ASCII",
			    setting->value);

	struct domain_rule rule = { .origin = setting->origin };
	if (url.port && read_port(url.port, &rule.port, err) < 0)
		return -1;
	rule.host = xstrdup(host);
	vec_push(rules, rule);
	return 0;
}

int add_domain(struct policy *policy, const struct setting *setting, struct error *err)
{
	return read_domain(&policy->grants.domains, setting, err);
}

int add_ignored_domain(struct policy *policy, const struct setting *setting, struct error *err)
{
	return read_domain(setting_field(policy, setting), setting, err);
}

int add_caution(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (read_domain(&policy->grants.cautions, setting, err) < 0)
		return -1;
	vec_last(&policy->grants.cautions)->caution = xstrdup(setting->second);
	return 0;
}

int add_host_port(struct policy *policy, const struct setting *setting, struct error *err)
{
	uint16_t port;
	if (read_port(setting->value, &port, err) < 0)
		return -1;
	vec_push(&policy->grants.host_ports, (struct port_rule){ port, port, setting->origin });
	return 0;
}

bool grants_add_url(struct grants *grants, const char *text, struct origin origin)
{
	AUTO(url) url = url_parse(text, URL_FULL);
	int scheme = url.scheme ? text_index(ARGV("http", "https"), url.scheme) : -1;
	int port = url_port_number(url.port ? url.port : scheme ? "443" : "80");
	if (scheme < 0 || strchr(url.host, '*') || port < 1)
		return false;
	/* Inside, these names mean the sandbox's own loopback, so the port has to appear there. */
	if (text_index(ARGV("localhost", "127.0.0.1", "::1", "0.0.0.0"), url.host) >= 0) {
		vec_push(&grants->host_ports, (struct port_rule){ (uint16_t)port, (uint16_t)port, origin });
		return true;
	}
	AUTO_FREE char *authority = xasprintf(url.bracketed ? "[%s]:%d" : "%s:%d", url.host, port);
	AUTO(error) refusal = { 0 };
	return read_domain(&grants->domains, &(struct setting){ .value = authority, .origin = origin }, &refusal) ==
	       0;
}

int add_published_port(struct policy *policy, const struct setting *setting, struct error *err)
{
	AUTO_FREE char *host = xstrndup(setting->value, strcspn(setting->value, ":"));
	const char *colon = strchr(setting->value, ':');
	struct port_rule rule = { .origin = setting->origin };
	if (colon && strchr(colon + 1, ':'))
		return fail(err, "a port is published on the host's loopback only; write PORT or HOSTPORT:PORT");
	if (read_port(host, &rule.host, err) < 0 || read_port(colon ? colon + 1 : host, &rule.inside, err) < 0)
		return -1;
	vec_push(&policy->grants.published, rule);
	return 0;
}

/* The name goes into ssh's command line and into a config file, where it must be no option and no pattern. */
int add_ssh_host(struct policy *policy, const struct setting *setting, struct error *err)
{
	AUTO_FREE char *name = text_lower(setting->value);
	if (strchr("-@", *name) || strlen(name) > NAME_LIMIT || name[strspn(name, LETTERS DIGITS "-_.@:+[]")])
		return fail(err, "'%s' is not one ssh host; write it as you would after ssh", setting->value);
	vec_push(&policy->grants.ssh_hosts, (struct name_rule){ xstrdup(setting->value), setting->origin });
	return 0;
}

int add_device(struct policy *policy, const struct setting *setting, struct error *err)
{
	/* Names below /dev/disk and /dev/serial hold colons of their own. */
	const char *joint = strstr(setting->value, ":/");
	if (*setting->value != '/')
		return fail(err, "'%s' is not a full path; write one like /dev/kvm", setting->value);
	AUTO_FREE char *source =
		joint ? xstrndup(setting->value, (size_t)(joint - setting->value)) : xstrdup(setting->value);
	vec_push(&policy->grants.devices,
		 (struct device_rule){ path_absolute("/", source), path_absolute("/", joint ? joint + 1 : source),
				       setting->origin });
	return 0;
}

int add_capability(struct policy *policy, const struct setting *setting, struct error *err)
{
	AUTO_FREE char *spelled = text_lower(setting->value);
	const char *name = text_after(spelled, "cap_") ? text_after(spelled, "cap_") : spelled;
	if (capng_name_to_capability(name) < 0)
		return fail(err, "'%s' is not one capability; man 7 capabilities lists them, such as NET_RAW",
			    setting->value);
	vec_push(&policy->grants.capabilities, (struct name_rule){ xstrdup(name), setting->origin });
	return 0;
}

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
static void resolve_nesting(struct grants *grants)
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
	resolve_nesting(grants);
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
	vec_each(rule, rules) {
		free(rule->host);
		free(rule->caution);
	}
	free(rules->items);
}

void grants_free(struct grants *grants)
{
	domain_rules_free(&grants->domains);
	domain_rules_free(&grants->ignored);
	domain_rules_free(&grants->ignored_at_start);
	domain_rules_free(&grants->cautions);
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
