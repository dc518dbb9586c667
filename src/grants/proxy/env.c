#include "grants/proxy/env.h"

#include "base/text.h"
#include "config/embedded.h"
#include "config/variables.h"
#include "plan/environment.h"

#define NODE_PRELOAD "/run/agentwrap/proxy.cjs"

static const char own_loopback[] = "localhost,127.0.0.1,::1,0.0.0.0";

static bool ends_in(const char *name, const char *const *endings)
{
	for (; *endings; endings++)
		if (strlen(name) >= strlen(*endings) &&
		    strcasecmp(name + strlen(name) - strlen(*endings), *endings) == 0)
			return true;
	return false;
}

/* A user name without a password counts only in a URL, since an e-mail address may start with it too. */
static bool contains_login(const char *value, const struct upstream *upstream)
{
	if (!upstream->login)
		return false;
	AUTO_FREE char *spelled = xasprintf("%s@", upstream->login);
	const char *found = strstr(value, spelled);
	return found && (strchr(upstream->login, ':') || (found > value && found[-1] == '/'));
}

static bool sets_java_proxy(const char *word)
{
	return text_after(word, "-Dhttp.proxy") || text_after(word, "-Dhttps.proxy") ||
	       text_after(word, "-Dhttp.nonProxyHosts");
}

/* The value without the words that name the host's proxy, or NULL if it has none. */
static char *without_upstream(const char *value, const struct upstreams *upstreams)
{
	AUTO(buf) kept = { 0 };
	AUTO_FREE char *words = xstrdup(value);
	bool dropped = false;
	for (char *rest = words; rest;) {
		const char *word = strsep(&rest, " ");
		if (sets_java_proxy(word) || contains_login(word, &upstreams->plain) ||
		    contains_login(word, &upstreams->tunnel))
			dropped = true;
		else
			buf_printf(&kept, "%s%s", kept.len ? " " : "", word);
	}
	return dropped ? buf_take(&kept) : NULL;
}

/* What a variable of the host's must hold inside, or NULL if it can stay. */
static char *replacement(const char *name, const char *value, const char *url, const struct upstreams *upstreams)
{
	if (ends_in(name, ARGV("no_proxy", "_noproxy")))
		return xstrdup(own_loopback);
	if (ends_in(name,
		    ARGV("http_proxy", "https_proxy", "ftp_proxy", "npm_config_proxy", "pip_proxy", "yarn_proxy")))
		return xstrdup(url);
	if (ends_in(name, ARGV("proxy_password", "proxy_pass")))
		return xstrdup("");
	return without_upstream(value, upstreams);
}

static void replace_inherited(struct grant_context *context, const char *url, const struct upstreams *upstreams,
			      const char *label)
{
	for (char *const *text = context->facts->environment; *text; text++) {
		const char *equals = strchr(*text, '=');
		AUTO_FREE char *name = xstrndup(*text, strcspn(*text, "="));
		if (!equals || !policy_inherits(context->facts->policy, name))
			continue;
		AUTO_FREE char *value = replacement(name, equals + 1, url, upstreams);
		if (value && !policy_withholds(context->facts->policy, name, value))
			plan_set_variable(context->plan, name, value, label);
	}
}

/* JAVA_TOOL_OPTIONS would reach every Java program, but each then prints a line about it. */
static void configure_java(struct plan *plan, uint16_t port, const char *label)
{
	for (const char *const *name = ARGV("MAVEN_OPTS", "GRADLE_OPTS"); *name; name++)
		vec_push(&plan->prefixes,
			 (struct variable){ xasprintf("%s=-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%u "
						      "-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%u "
						      "-Daether.connector.http.useSystemProperties=true",
						      *name, port, port),
					    label });
}

static void configure_node(struct plan *plan, struct origin origin)
{
	plan_add(plan, STEP_FILE, NODE_PRELOAD, shipped_node_proxy, origin);
	vec_push(&plan->prefixes,
		 (struct variable){ xstrdup("NODE_OPTIONS=--require=" NODE_PRELOAD), origin.label });
	plan_set_variable(plan, "NODE_USE_ENV_PROXY", "1", origin.label);
}

/* A proxy in the user's git config would win over the variables. */
static void configure_git(struct plan *plan, const char *url, const char *label)
{
	vec_push(&plan->prefixes,
		 (struct variable){ xasprintf("GIT_CONFIG_PARAMETERS='http.proxy=%s'", url), label });
}

/* ALL_PROXY could name SOCKS, but some clients then refuse to start without a library for it. */
void proxy_env_plan(struct grant_context *context, uint16_t port, const struct upstreams *upstreams,
		    struct origin origin)
{
	static const char *const names[] = { "http_proxy", "HTTP_PROXY", "https_proxy",     "HTTPS_PROXY",
					     "all_proxy",  "ALL_PROXY",  "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY" };
	struct plan *plan = context->plan;
	AUTO_FREE char *url = xasprintf("http://127.0.0.1:%u", port);
	replace_inherited(context, url, upstreams, origin.label);
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		plan_set_variable(plan, names[i], url, origin.label);
	plan_set_variable(plan, "no_proxy", own_loopback, origin.label);
	plan_set_variable(plan, "NO_PROXY", own_loopback, origin.label);
	configure_git(plan, url, origin.label);
	configure_java(plan, port, origin.label);
	configure_node(plan, origin);
}
