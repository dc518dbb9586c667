#include "config/argv.h"
#include "unit.h"

static const struct {
	const char *typed;
	const char *host;
	unsigned port;
} domains[] = {
	{ "Example.ORG.", "example.org", 0 }, { "*.example.org:8443", "*.example.org", 8443 },
	{ "192.0.2.1:22", "192.0.2.1", 22 },  { "[2001:DB8::1]:443", "2001:db8::1", 443 },
	{ "2001:db8::1", "2001:db8::1", 0 },  { "[::1]", "::1", 0 },
};

TEST_EACH(a_domain_is_taken_apart, domains)
{
	AUTO(policy) policy = { 0 };
	AUTO(error) err = { 0 };
	ck_assert_int_eq(policy_read_argv(&policy, ARGV("--allow-domain", domains[row].typed), &err), 0);
	ck_assert_str_eq(policy.grants.domains.items->host, domains[row].host);
	ck_assert_uint_eq(policy.grants.domains.items->port, domains[row].port);
}

static const struct {
	const char *flag;
	const char *value;
	const char *cause;
} refusals[] = {
	{ "--allow-domain", "https://example.org", "is a URL" },
	{ "--allow-domain", "a.org,b.org", "looks like a list" },
	{ "--allow-domain", "*", "is not a host" },
	{ "--allow-domain", "*.", "is not a host" },
	{ "--allow-domain", "a.*.org", "is not a host" },
	{ "--allow-domain", ".example.org", "is not a host" },
	{ "--allow-domain", "a..org", "is not a host" },
	{ "--allow-domain", "me@example.org", "is not a host" },
	{ "--allow-domain", "8080", "is not a host" },
	{ "--allow-domain", "192.0.2", "is not a host" },
	{ "--allow-domain", "300.0.2.1", "is not a host" },
	{ "--allow-domain", "*.0.2.1", "is not a host" },
	{ "--allow-domain", "-a.org", "is not a host" },
	{ "--allow-domain", "[a.org]", "is not a host" },
	{ "--allow-domain", ":80", "is not a host" },
	{ "--allow-domain", "example.org:", "is not a port" },
	{ "--allow-domain", "example.org:65536", "is not a port" },
	{ "--allow-host-port", "0", "is not a port" },
	{ "--allow-host-port", "+80", "is not a port" },
	{ "--allow-host-port", "80-90", "is not a port" },
	{ "--publish", "0.0.0.0:80:80", "loopback only" },
	{ "--publish", "80:", "is not a port" },
	{ "--allow-ssh", "-oProxyCommand=x", "is not one ssh host" },
	{ "--allow-ssh", "a b", "is not one ssh host" },
	{ "--allow-ssh", "@a", "is not one ssh host" },
	{ "--allow-ssh", "*", "is not one ssh host" },
	{ "--cap-add", "net_raw,net_admin", "is not one capability" },
};

TEST_EACH(a_bad_grant_is_a_usage_error_with_its_cause, refusals)
{
	AUTO(policy) policy = { 0 };
	AUTO(error) err = { 0 };
	ck_assert_int_eq(policy_read_argv(&policy, ARGV(refusals[row].flag, refusals[row].value), &err), -1);
	ck_assert(err.usage);
	assert_has(err.text, refusals[row].cause);
}

static int settled_network(const char *const *words)
{
	AUTO(policy) policy = { 0 };
	AUTO(error) err = { 0 };
	ck_assert_int_eq(policy_read_argv(&policy, words, &err), 0);
	ck_assert_int_eq(grants_resolve(&policy.grants, &policy.network, &err), 0);
	return policy.network.value;
}

TEST(ssh_opens_the_network_only_if_nothing_else_sets_it)
{
	ck_assert_int_eq(settled_network(ARGV("--allow-ssh=a")), NETWORK_HOST);
	ck_assert_int_eq(settled_network(ARGV("--allow-ssh=a", "--allow-net=none")), NETWORK_NONE);
	ck_assert_int_eq(settled_network(ARGV("--allow-ssh=a", "--allow-net=isolated")), NETWORK_ISOLATED);
	ck_assert_int_eq(settled_network(ARGV("--allow-ssh=a", "--allow-domain=b")), NETWORK_NONE);
	ck_assert_int_eq(settled_network(ARGV("--allow-ssh=a", "--allow-host-port=5432")), NETWORK_NONE);
}
