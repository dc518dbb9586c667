#include "config/grant_setters.h"

#include <arpa/inet.h>
#include <cap-ng.h>
#include <ctype.h>

#include "base/path.h"
#include "base/text.h"
#include "base/url.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

enum { NAME_LIMIT = 253 };

int set_grant(struct policy *policy, const struct setting *setting, struct error *err)
{
	*(struct choice *)setting_field(policy, setting) = (struct choice){ setting->on, setting->origin };
	return 0;
}

static char *lower_case(const char *text)
{
	char *copy = xstrdup(text);
	for (char *at = copy; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return copy;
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

	AUTO_FREE char *text = lower_case(setting->value);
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

int add_host_port(struct policy *policy, const struct setting *setting, struct error *err)
{
	uint16_t port;
	if (read_port(setting->value, &port, err) < 0)
		return -1;
	vec_push(&policy->grants.host_ports, (struct port_rule){ port, port, setting->origin });
	return 0;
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
	AUTO_FREE char *name = lower_case(setting->value);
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
	AUTO_FREE char *spelled = lower_case(setting->value);
	const char *name = text_after(spelled, "cap_") ? text_after(spelled, "cap_") : spelled;
	if (capng_name_to_capability(name) < 0)
		return fail(err, "'%s' is not one capability; man 7 capabilities lists them, such as NET_RAW",
			    setting->value);
	vec_push(&policy->grants.capabilities, (struct name_rule){ xstrdup(name), setting->origin });
	return 0;
}
