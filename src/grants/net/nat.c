/* --allow-net=isolated: a network of the sandbox's own, with a way out through slirp4netns. */
#include "grants/net/nat.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "config/variables.h"
#include "grants/grant.h"
#include "grants/net/address.h"
#include "plan/host/kernel.h"

#define SLIRP_DNS "10.0.2.3"
#define RESOLV_CONF "/etc/resolv.conf"

static bool has_keyword(const char *line, const char *keyword)
{
	const char *rest = text_after(line, keyword);
	return rest && (*rest == ' ' || *rest == '\t');
}

bool resolver_rewrite(const char *host_file, const char *server, struct buf *out)
{
	bool four = false;
	bool six = false;
	AUTO(strv) lines = { 0 };
	strv_split(&lines, host_file, strlen(host_file), '\n');
	buf_printf(out, "nameserver %s\n", server);
	vec_each(line, &lines) {
		if (has_keyword(*line, "nameserver"))
			*((*line)[strcspn(*line, ":#;")] == ':' ? &six : &four) = true;
		else if (has_keyword(*line, "search") || has_keyword(*line, "domain") ||
			 has_keyword(*line, "options"))
			buf_printf(out, "%s\n", *line);
	}
	return four || !six;
}

/* The path that a dangling symlink points to. */
static char *dangling_end(const struct link *last)
{
	AUTO_FREE char *parent = path_parent(last->path);
	return path_absolute(parent, last->target);
}

/* Plans an /etc/resolv.conf that names only the NAT's server, which passes queries to the host's. */
static void resolver_plan(struct grant_context *context, struct origin origin)
{
	AUTO(resolved) found = { 0 };
	bool exists = resolve(RESOLV_CONF, &found) == 0;
	if (!exists && found.links.len)
		replace_text(&found.real, dangling_end(vec_last(&found.links)));
	if (context->facts->root) {
		replace_text(&found.real, xstrdup(RESOLV_CONF));
	} else if (!exists && path_within(found.real, "/etc")) {
		report_warning(context->report,
			       "%s: names will not resolve, since the host has no " RESOLV_CONF "; create it",
			       origin.label);
		return;
	}

	AUTO_FREE char *host_file = file_read_text(AT_FDCWD, RESOLV_CONF);
	AUTO(buf) contents = { 0 };
	if (!resolver_rewrite(host_file ? host_file : "", SLIRP_DNS, &contents))
		report_warning(context->report,
			       "%s: names may not resolve, since " RESOLV_CONF " has no IPv4 name server; add one",
			       origin.label);

	/* At the end of the links: a later mount, such as the private /run, would cover one that followed them. */
	plan_add_file(context->plan, found.real, &contents, (struct origin){ RANK_BUILT_IN, origin.label });
}

static bool is_open(const struct grants *grants, uint16_t port)
{
	vec_each(rule, &grants->host_ports)
		if (rule->host == port)
			return true;
	return false;
}

/* The port that a proxy's URL names, if that is on the loopback; else 0. */
static uint16_t local_port(const char *text)
{
	uint16_t port = 0;
	AUTO(url) url = url_parse(text, URL_PROXY);
	replace_text(&url.login, NULL);
	AUTO_FREE char *host = host_of_url(&url, &port);
	return host && host_is_local(host) ? port : 0;
}

/* The variable stays as it is: dropping it would route around the proxy, and opening its port was not asked for. */
static void warn_of_proxy(const struct grant_context *context, struct origin origin)
{
	for (const char *const *name =
		     ARGV("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY");
	     *name; name++) {
		const char *url = policy_value(context->facts->policy, *name);
		uint16_t port = url && url == getenv(*name) ? local_port(url) : 0;
		if (!port || is_open(context->grants, port))
			continue;
		report_warning(context->report,
			       "%s: %s names a proxy on the host's loopback, which is out of reach; add "
			       "--allow-host-port %u, or --unsetenv %s",
			       origin.label, *name, port, *name);
		return;
	}
}

static int check_tun(struct helper *helper, struct error *err)
{
	return kernel_check_device("/dev/net/tun", "tun", err);
}

int grant_nat(struct grant_context *context, struct error *err)
{
	struct choice network = context->facts->policy->network;
	if (network.value != NETWORK_ISOLATED)
		return 0;
	AUTO_FREE char *program = grant_find_program(context, "slirp4netns", "slirp4netns", err);
	if (!program)
		return fail_context(err, "%s", network.origin.label);

	struct helper helper = { "the NAT", network.origin, .takes_network = true, .program = "agentwrap-nat",
				 .prepare = check_tun };
	AUTO_FREE char *real = resolve_loosely(program);
	serialize_text(&helper.settings, &real);
	vec_push(&context->plan->helpers, helper);
	resolver_plan(context, network.origin);
	warn_of_proxy(context, network.origin);
	plan_note_grant(context->plan, "nat", network.origin, "through %s, without the host's loopback", program);
	return 0;
}
