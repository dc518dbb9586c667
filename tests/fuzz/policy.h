/* What the later layers take for granted in a policy, whether it was typed or read from a file. */
#pragma once

#include "config/mode.h"
#include "config/policy.h"
#include "fuzz.h"
#include "grants/net/address.h"
#include "grants/proxy/allowlist.h"

#define POLICY_INIT                               \
	{                                         \
		.home = "/home/me", .cwd = "/cwd" \
	}

/* It becomes part of a directory's name and of a branch's. */
static void check_name(const char *name)
{
	assert(!name || (*name && !strchr("-.", *name) && strlen(name) <= SANDBOX_NAME_LIMIT &&
			 consists_of(name, ALPHANUMERIC "-_.") && !strstr(name, "..")));
}

static void check_mounts(const struct mount_rules *mounts)
{
	vec_each(rule, mounts) {
		bool is_unset = text_ends_with(rule->source, "is not set)");
		assert(!streq(rule->dest, "/"));
		assert(*rule->source == '/' ? is_plain_path(rule->source) && is_plain_path(rule->dest) : is_unset);
	}
}

static void check_variables(const struct env_rules *env)
{
	vec_each(rule, env)
		assert(*rule->text && *rule->text != '=' && !strchr(rule->text, '=') == (rule->verb != ENV_SET));
}

/* A rule that the proxy could never match would grant nothing, without a word. */
static void check_domain(struct domain_rule *rule)
{
	const char *below = text_after(rule->host, "*.");
	AUTO_FREE char *asked = xasprintf("%s%s", below ? "x." : "", below ? below : rule->host);
	AUTO_FREE char *host = host_normalize(asked, strlen(asked));
	assert(host && allowlist_allows(&(struct domain_rules){ rule, 1 }, host, rule->port ? rule->port : 443));
}

static void check_grants(const struct grants *grants)
{
	vec_each(rule, &grants->domains)
		check_domain(rule);
	vec_each(rule, &grants->host_ports)
		assert(rule->host && rule->host == rule->inside);
	vec_each(rule, &grants->published)
		assert(rule->host && rule->inside);
	vec_each(rule, &grants->ssh_hosts)
		assert(*rule->name && *rule->name != '-' && consists_of(rule->name, ALPHANUMERIC "-_.@:+[]"));
	vec_each(rule, &grants->devices)
		assert(is_plain_path(rule->source) && is_plain_path(rule->dest));
}

static void check_limit(struct limit limit)
{
	assert(limit.origin.label ? limit.value > 0 : !limit.value);
}

static void check_policy(struct policy *policy)
{
	check_name(policy->name);
	check_name(policy->label);
	check_name(policy->label_owner);
	check_name(policy->box.name);
	check_mounts(&policy->mounts);
	check_variables(&policy->env);
	check_grants(&policy->grants);
	check_limit(policy->limits.memory);
	check_limit(policy->limits.cpus);
	check_limit(policy->limits.pids);
	assert(policy->timeout >= 0 && policy->log_limit >= 0 && policy->undo_limit >= 0);
	assert(policy->hide.len == policy->hide_origins.len);
	vec_each(profile, &policy->profiles)
		assert(*profile->name && *profile->name != '.' && !strchr(profile->name, '/'));

	AUTO(error) err = { 0 };
	if (!succeeded(grants_resolve(&policy->grants, &policy->network, &err), &err))
		return;
	assert(!policy->grants.domains.len || policy->network.value == NETWORK_NONE);
	if (succeeded(mode_resolve(policy, &err), &err))
		assert(policy_overlays(policy) || !policy->hide.len);
}
