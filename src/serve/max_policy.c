#include "serve/max_policy.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "config/expand.h"
#include "serve/mcp/arguments.h"

enum { YEAR = 365 * 86400, VARIABLE_LIMIT = 1000, VARIABLES_SIZE_LIMIT = 100 << 10 };

static bool find_site(struct cgroup_site *site, const char *const *names)
{
	AUTO(strv) controllers = { 0 };
	AUTO(error) none = { 0 };
	strv_add_all(&controllers, names);
	return cgroup_site_find(site, &controllers, &none) == 0;
}

static int64_t if_enforced(struct limit limit, bool can)
{
	return can || limit.origin.rank != RANK_BUILT_IN ? limit.value : 0;
}

void max_policy_find(struct max_policy *max_policy, const struct policy *policy)
{
	const struct grants *grants = &policy->grants;
	/* Older versions of systemd give a user all but the processor. */
	max_policy->limits_cpu = find_site(&max_policy->site, ARGV("memory", "cpu", "pids"));
	bool limits_memory = max_policy->limits_cpu || find_site(&max_policy->site, ARGV("memory", "pids"));
	max_policy->settings =
		(struct served_settings){ .mode = (enum mode)policy->mode.value,
					  .network = policy->network.value != NETWORK_NONE || grants->domains.len ||
						     grants->host_ports.len || grants->published.len ||
						     grants->ssh_hosts.len,
					  .timeout = policy->timeout,
					  .expiry = policy->serving.expiry,
					  .memory = if_enforced(policy->limits.memory, limits_memory),
					  .cpus = if_enforced(policy->limits.cpus, max_policy->limits_cpu),
					  .pids = policy->limits.pids.value };
}

void max_policy_free(struct max_policy *max_policy)
{
	cgroup_site_free(&max_policy->site);
}

bool max_policy_has_cgroups(const struct max_policy *max_policy, const struct served_settings *settings)
{
	return max_policy->site.dir >= 0 && (max_policy->limits_cpu || !settings->cpus);
}

struct range {
	const char *key;
	double least;
	double most;
	double scale; /* of the setting's unit to the argument's */
	bool enforced;
};

static int narrow_number(const json_t *arguments, struct range range, int64_t *value, struct error *err)
{
	double asked = 0;
	if (argument_number(arguments, range.key, range.least, range.most, &asked, err) < 0)
		return -1;
	int64_t scaled = (int64_t)(asked * range.scale + 0.5);
	if (scaled && !range.enforced)
		return fail_as(err, EPERM, "this server has no cgroup, and cannot enforce %s; leave it out",
			       range.key);
	if (*value && scaled > *value)
		return fail_as(err, EPERM, "%s is at most %.15g on this server; ask for less", range.key,
			       (double)*value / range.scale);
	*value = scaled ? scaled : *value;
	return 0;
}

static int narrow_mode(const json_t *arguments, enum mode *mode, struct error *err)
{
	const char *word = mode_words[*mode];
	if (argument_text(arguments, "mode", false, &word, err) < 0)
		return -1;
	int asked = text_index(mode_words, word);
	if (asked < 0)
		return fail_as(err, EINVAL, "mode must be one of review, write, read, discard and none");
	if (*mode == MODE_NONE && asked != MODE_NONE)
		return fail_as(err, EPERM, "this server has no project; leave mode out");
	if (asked != (int)*mode && asked != MODE_READ && asked != MODE_NONE)
		return fail_as(err, EPERM, "this server's mode is %s; ask for that, read or none",
			       mode_words[*mode]);
	*mode = (enum mode)asked;
	return 0;
}

static int narrow_network(const json_t *arguments, bool *network, struct error *err)
{
	bool granted = *network;
	if (argument_flag(arguments, "network", network, err) < 0)
		return -1;
	return *network && !granted ? fail_as(err, EPERM, "this server grants no network; leave network out") : 0;
}

static int read_variables(const json_t *env, struct strv *variables, struct error *err)
{
	if (env && (!json_is_object(env) || json_object_size(env) > VARIABLE_LIMIT))
		return fail_as(err, EINVAL, "env must be an object of up to %d strings", VARIABLE_LIMIT);
	size_t total = 0;
	const char *name;
	json_t *value;
	json_object_foreach((json_t *)env, name, value) {
		const char *text = NULL;
		if (!*name || name[variable_name_length(name)])
			return fail_as(err, EINVAL, "env: '%.64s' is not the name of a variable", name);
		if (argument_text(env, name, true, &text, err) < 0)
			return fail_context(err, "env");
		if ((total += strlen(name) + strlen(text)) > VARIABLES_SIZE_LIMIT)
			return fail_as(err, EFBIG, "env is larger than %d KiB; put long values in files",
				       VARIABLES_SIZE_LIMIT >> 10);
		strv_take(variables, xasprintf("%s=%s", name, text));
	}
	return 0;
}

int max_policy_narrow(const struct max_policy *max_policy, const json_t *arguments,
		      struct served_settings *settings, struct strv *variables, struct error *err)
{
	bool has_site = max_policy->site.dir >= 0;
	const struct range timeout = { "timeout", 0.001, YEAR, 1000, true };
	const struct range expire = { "expire", 0.001, YEAR, 1000, true };
	const struct range memory = { "memory", 8 << 20, 1e15, 1, has_site };
	const struct range cpus = { "cpus", 0.01, 8192, 1000, max_policy->limits_cpu };
	const struct range pids = { "pids", 2, 4e6, 1, has_site || geteuid() != 0 };
	*settings = max_policy->settings;
	if (arguments_check(arguments,
			    ARGV("mode", "network", "timeout", "expire", "memory", "cpus", "pids", "env"),
			    err) < 0 ||
	    narrow_mode(arguments, &settings->mode, err) < 0 ||
	    narrow_network(arguments, &settings->network, err) < 0 ||
	    narrow_number(arguments, timeout, &settings->timeout, err) < 0 ||
	    narrow_number(arguments, expire, &settings->expiry, err) < 0 ||
	    narrow_number(arguments, memory, &settings->memory, err) < 0 ||
	    narrow_number(arguments, cpus, &settings->cpus, err) < 0 ||
	    narrow_number(arguments, pids, &settings->pids, err) < 0)
		return -1;
	return read_variables(argument_find(arguments, "env"), variables, err);
}

json_t *json_thousandths(int64_t count)
{
	return !count ? json_null() : count % 1000 ? json_real((double)count / 1000) : json_integer(count / 1000);
}

json_t *served_settings_describe(const struct served_settings *settings)
{
	return json_pack("{ss sb s{so so so so so}}", "mode", mode_words[settings->mode], "network",
			 settings->network, "limits", "timeout", json_thousandths(settings->timeout), "expire",
			 json_thousandths(settings->expiry), "memory",
			 settings->memory ? json_integer(settings->memory) : json_null(), "cpus",
			 json_thousandths(settings->cpus), "pids",
			 settings->pids ? json_integer(settings->pids) : json_null());
}
