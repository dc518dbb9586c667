#include "grants/ssh/config.h"

#include "base/text.h"
#include "grants/ssh/settings.h"

char *ssh_place(size_t index, const char *name)
{
	return xasprintf("/run/agentwrap/ssh/%zu/%s", index + 1, name);
}

char *ssh_certificate_place(size_t index, size_t certificate)
{
	AUTO_FREE char *name = xasprintf("%zu-cert.pub", certificate + 1);
	return ssh_place(index, name);
}

static void put(struct buf *out, const char *key, const char *value)
{
	AUTO_FREE char *quoted = settings_quote(value);
	buf_printf(out, "\t%s %s\n", key, quoted);
}

static void put_place(struct buf *out, const char *key, size_t index, const char *name)
{
	AUTO_FREE char *place = ssh_place(index, name);
	put(out, key, place);
}

/* An address may end in %zone, and in a HostName that would start a token. */
static void put_hostname(struct buf *out, const char *name)
{
	AUTO(buf) plain = { 0 };
	for (; *name; name++)
		buf_printf(&plain, "%s%c", *name == '%' ? "%" : "", *name);
	put(out, "HostName", buf_text(&plain));
}

/* The first value that ssh finds for a key wins, so each block decides all that says where a connection goes. */
static void put_block(struct buf *out, const struct ssh_host *host, size_t index)
{
	put_hostname(out, host->hostname);
	put(out, "Port", host->port);
	put(out, "User", host->users.items[0]);
	put(out, "HostKeyAlias", host->key_name);
	put_place(out, "UserKnownHostsFile", index, SSH_KNOWN_HOSTS);
	put_place(out, "IdentityAgent", index, SSH_AGENT_DOOR);
	if (host->revoked_file)
		put_place(out, "RevokedHostKeys", index, SSH_REVOKED_KEYS);
	for (size_t i = 0; i < host->certificate_files.len; i++) {
		AUTO_FREE char *place = ssh_certificate_place(index, i);
		put(out, "CertificateFile", place);
	}

	AUTO_FREE char *route = ssh_place(index, SSH_ROUTE_DOOR);
	if (host->routed)
		buf_printf(out, "\tProxyCommand ssh -F /dev/null -o ProxyCommand=false -S %s -W host:%%p host\n",
			   route);
	else
		buf_puts(out, "\tProxyCommand none\n");
	buf_puts(out, "\tIdentityFile none\n"
		      "\tGlobalKnownHostsFile /dev/null\n"
		      "\tStrictHostKeyChecking yes\n"
		      "\tUpdateHostKeys no\n");
	vec_each(line, &host->carried)
		buf_printf(out, "\t%s\n", *line);
}

/* One name of one host. Grants can share a name, and differ in user or port. */
struct use {
	const char *name;
	size_t index;
	const struct ssh_host *host;
	const struct ssh_host *usual; /* the one that the bare name means */
};

enum { BY_USER = 1, BY_PORT = 2 };

static bool names_port(const struct ssh_host *host)
{
	AUTO(destination) typed = destination_parse(host->name);
	return typed.port != NULL;
}

/* An alias goes before a real name, then a grant without a port, then the first. */
static const struct ssh_host *find_usual(const struct ssh_host *hosts, size_t count, const char *name)
{
	const struct ssh_host *usual = NULL;
	int best = 0;
	for (const struct ssh_host *host = hosts; host < hosts + count; host++) {
		int claim = streq(host->alias, name) ? 4 : streq(host->hostname, name) ? 2 : 0;
		if (claim && claim + !names_port(host) > best) {
			best = claim + !names_port(host);
			usual = host;
		}
	}
	return usual;
}

static int differences(const struct use *use)
{
	return (streq(use->host->users.items[0], use->usual->users.items[0]) ? 0 : BY_USER) |
	       (streq(use->host->port, use->usual->port) ? 0 : BY_PORT);
}

/* Match knows no port, but can run a test. */
static void put_match(struct buf *out, const struct use *use, int criteria)
{
	AUTO_FREE char *name = settings_quote(use->name);
	AUTO_FREE char *user = settings_quote(use->host->users.items[0]);
	buf_printf(out, "\nMatch originalhost %s", name);
	if (criteria & BY_USER)
		buf_printf(out, " user %s", user);
	if (criteria & BY_PORT)
		buf_printf(out, " exec \"test %%p = %s\"", use->host->port);
	buf_puts(out, "\n");
}

/* The most exact match comes first. */
void ssh_config_write(const struct ssh_host *hosts, size_t count, struct buf *out)
{
	VEC(struct use) uses = { 0 };
	for (size_t i = 0; i < count; i++) {
		const struct ssh_host *host = &hosts[i];
		vec_push(&uses, (struct use){ host->alias, i, host, find_usual(hosts, count, host->alias) });
		if (!streq(host->hostname, host->alias))
			vec_push(&uses,
				 (struct use){ host->hostname, i, host, find_usual(hosts, count, host->hostname) });
	}

	buf_puts(out, "# The hosts of agentwrap --allow-ssh.\n");
	/* Until a port is set, the test sees 22. */
	vec_each(use, &uses)
		if ((differences(use) & BY_PORT) && streq(use->host->port, "22")) {
			put_match(out, use, 0);
			put(out, "Port", use->usual->port);
		}
	for (int criteria = BY_USER | BY_PORT; criteria >= 0; criteria--)
		vec_each(use, &uses)
			if (criteria ? (differences(use) & criteria) == criteria : use->host == use->usual) {
				put_match(out, use, criteria);
				put_block(out, use->host, use->index);
			}
	free(uses.items);
}
