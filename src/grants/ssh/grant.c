/* --allow-ssh: the settings, known keys and identities of the granted hosts. */
#include <pwd.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "grants/helper_settings.h"
#include "grants/ssh/config.h"
#include "grants/ssh/includes.h"
#include "grants/ssh/key_agent.h"
#include "grants/ssh/masks.h"
#include "plan/environment.h"

#define HELPER_NAME "the ssh helper"

/* What the two helpers are prepared from. The agent's helper owns it. */
struct ssh_grant {
	struct ssh_programs programs;
	VEC(struct ssh_host) hosts;
	struct key_agent key_agent;
	int environment; /* a memfd, or -1 */
	struct report *report;
};

static void release(void *data)
{
	struct ssh_grant *ssh = data;
	key_agent_free(&ssh->key_agent);
	close_fd(&ssh->environment);
	vec_free(&ssh->hosts, ssh_host_free);
	free(ssh->programs.ssh);
	free(ssh->programs.keygen);
	free(ssh->programs.agent);
	free(ssh->programs.add);
	free(ssh);
}

/* Loads the keys, and gives the helper their public halves. */
static int prepare_agent(struct helper *helper, struct error *err)
{
	struct ssh_grant *ssh = helper->data;
	if (key_agent_start(&ssh->key_agent, ssh->programs.agent, err) < 0)
		return -1;
	vec_each(host, &ssh->hosts) {
		if (identities_load(host, &ssh->programs, &ssh->key_agent, ssh->report, err) < 0)
			return -1;
		serialize_ssh_keys(&helper->settings, host);
	}
	return 0;
}

/* A ProxyCommand may depend on any variable, as it does outside. */
static int pack_environment(struct helper *helper, struct error *err)
{
	struct ssh_grant *ssh = helper->data;
	AUTO(buf) packed = { 0 };
	for (char **variable = environ; *variable; variable++)
		buf_add(&packed, *variable, strlen(*variable) + 1);
	ssh->environment = memory_file(packed.data, packed.len);
	return ssh->environment < 0 ? fail_errno(err, "cannot start %s", helper->name) : 0;
}

static void plan_routes(struct plan *plan, struct ssh_grant *ssh, struct origin origin)
{
	struct helper helper = { HELPER_NAME, origin, .program = "agentwrap-ssh-route",
				 .settings_fd = &ssh->environment, .data = ssh };
	vec_each(host, &ssh->hosts) {
		if (!host->routed)
			continue;
		vec_push(&helper.listeners,
			 (struct listener){
				 AF_UNIX, ssh_sandbox_path((size_t)(host - ssh->hosts.items), SSH_ROUTE_SOCKET) });
		serialize_ssh_route(&helper.settings, host);
		if (host->proxy.len)
			helper.prepare = pack_environment;
	}
	if (helper.listeners.len)
		vec_push(&plan->helpers, helper);
}

static int find_programs(const struct grant_context *context, struct ssh_programs *programs, struct error *err)
{
	static const char package[] = "openssh-client";
	bool found = (programs->ssh = grant_find_program(context, "ssh", package, err)) &&
		     (programs->keygen = grant_find_program(context, "ssh-keygen", package, err)) &&
		     (programs->agent = grant_find_program(context, "ssh-agent", package, err)) &&
		     (programs->add = grant_find_program(context, "ssh-add", package, err));
	return found ? 0 : -1;
}

static int copy_certificate(struct grant_context *context, const char *file, const char *place,
			    struct origin origin, struct error *err)
{
	AUTO_FREE char *text = file_read_text(AT_FDCWD, file);
	if (!text)
		return fail_errno(err, "cannot read %s", file);
	if (strstr(text, "PRIVATE KEY"))
		return fail(err, "%s is a private key, and no certificate; correct CertificateFile", file);
	plan_add(context->plan, STEP_FILE, place, text, origin);
	return 0;
}

static int add_files(struct grant_context *context, const struct ssh_host *host, size_t index, struct error *err)
{
	AUTO_FREE char *known = ssh_sandbox_path(index, SSH_KNOWN_HOSTS);
	plan_add_file(context->plan, known, &host->known_lines, host->origin);
	for (size_t i = 0; i < host->certificate_files.len; i++) {
		AUTO_FREE char *place = ssh_certificate_path(index, i);
		if (copy_certificate(context, host->certificate_files.items[i], place, host->origin, err) < 0)
			return -1;
	}
	if (ssh_mask_host(context->facts, host, err) < 0)
		return -1;

	AUTO_FREE char *revoked = ssh_sandbox_path(index, SSH_REVOKED_KEYS);
	AUTO_FREE char *source =
		host->revoked_file ? path_absolute(context->facts->user->cwd, host->revoked_file) : NULL;
	return source ? grant_show(context, STEP_RO, source, revoked, host->origin, err) : 0;
}

static void note(struct plan *plan, const struct ssh_host *host)
{
	AUTO(buf) text = { 0 };
	buf_printf(&text, "%s port %s%s, as ", host->hostname, host->port, host->proxy.len ? " by proxy" : "");
	vec_each(user, &host->users)
		buf_printf(&text, "%s%s", user == host->users.items ? "" : " or ", *user);
	vec_each(file, &host->key_files)
		buf_printf(&text, ", with %s", *file);
	if (host->takes_any_key && host->user_agent)
		buf_puts(&text, ", with any key of the ssh-agent's");
	plan_note_grant(plan, "ssh", host->origin, "%s: %s", host->name, buf_text(&text));
}

static bool is_in_mount(const struct facts *facts, const char *place)
{
	vec_each(mount, &facts->mounts)
		if (path_within(place, mount->dest) || path_within(place, mount->source))
			return true;
	return facts_writable_root(facts, place) != NULL;
}

/* No mount point is made on the host, so below a mount only a file that is there can be replaced. */
static bool place_config(struct grant_context *context, const char *place, const struct buf *config,
			 struct origin origin)
{
	AUTO_FREE char *real = realpath(place, NULL);
	if (is_in_mount(context->facts, place) && !(real && streq(real, place)))
		return false;
	plan_add_file(context->plan, place, config, (struct origin){ RANK_BUILT_IN, origin.label });
	return true;
}

/*
 * ssh reads the user's config and then the system's, and the host's own would name keys and jumps that are not
 * here. Where the user's cannot be replaced, the mask on ~/.ssh hides it.
 */
static int add_config(struct grant_context *context, const struct ssh_grant *ssh, const char *home,
		      struct error *err)
{
	struct origin origin = context->grants->ssh_hosts.items->origin;
	AUTO(buf) config = { 0 };
	ssh_config_write(ssh->hosts.items, ssh->hosts.len, &config);
	AUTO_FREE char *real_home = resolve_loosely(home);
	AUTO_FREE char *dir = path_join(real_home, ".ssh");
	AUTO_FREE char *users = path_join(dir, "config");
	AUTO_FREE char *systems = realpath(SSH_SYSTEM_CONFIG, NULL);
	if (ssh_mask_directory(context->facts, dir, origin, err) < 0)
		return -1;
	bool placed = place_config(context, users, &config, origin);
	if (systems && place_config(context, systems, &config, origin))
		placed = true;
	return placed ? 0 : fail(err, "the sandbox has no place for ssh's config; create %s", users);
}

static int add_hosts(struct grant_context *context, struct helper *helper, const char *home, struct error *err)
{
	struct ssh_grant *ssh = helper->data;
	AUTO(strv) defaults = { 0 };
	if (find_programs(context, &ssh->programs, err) < 0 || ssh_defaults(&ssh->programs, &defaults, err) < 0)
		return fail_context(err, "%s", helper->origin.label);

	vec_each(rule, &context->grants->ssh_hosts) {
		size_t index = ssh->hosts.len;
		vec_push(&ssh->hosts, (struct ssh_host){ rule->name, rule->origin });
		struct ssh_host *host = vec_last(&ssh->hosts);
		if (ssh_host_resolve(host, &ssh->programs, &defaults, home, err) < 0 ||
		    add_files(context, host, index, err) < 0)
			return fail_context(err, "%s", rule->origin.label);
		host->routed = host->proxy.len || context->facts->policy->network.value != NETWORK_HOST;
		vec_push(&helper->listeners,
			 (struct listener){ AF_UNIX, ssh_sandbox_path(index, SSH_AGENT_SOCKET) });
		note(context->plan, host);
	}
	return 0;
}

int grant_ssh(struct grant_context *context, struct error *err)
{
	if (!context->grants->ssh_hosts.len)
		return grant_ssh_includes(context, err);

	struct ssh_grant *ssh = xcalloc(1, sizeof(*ssh));
	*ssh = (struct ssh_grant){ .key_agent.socket = -1, .environment = -1, .report = context->report };
	vec_push(&context->plan->helpers,
		 (struct helper){ HELPER_NAME, context->grants->ssh_hosts.items->origin,
				  .program = "agentwrap-ssh-agent", .settings_fd = &ssh->key_agent.socket,
				  .prepare = prepare_agent, .data = ssh, .release = release });
	struct helper *helper = vec_last(&context->plan->helpers);

	/* ssh ignores HOME. */
	const struct passwd *entry = getpwuid(context->facts->user->uid);
	AUTO_FREE char *home = path_absolute("/", entry ? entry->pw_dir : context->facts->user->home);
	if (add_hosts(context, helper, home, err) < 0 || add_config(context, ssh, home, err) < 0)
		return -1;
	AUTO_FREE char *agent = ssh_sandbox_path(0, SSH_AGENT_SOCKET);
	plan_set_variable(context->plan, "SSH_AUTH_SOCK", agent, helper->origin.label);
	plan_routes(context->plan, ssh, helper->origin);
	return 0;
}
