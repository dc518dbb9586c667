#include "grants/ssh/config.h"

#include "base/text.h"
#include "grants/ssh/settings.h"

char *ssh_sandbox_path(size_t index, const char *name)
{
	return xasprintf("/run/agentwrap/ssh/%zu/%s", index + 1, name);
}

char *ssh_certificate_path(size_t index, size_t certificate)
{
	AUTO_FREE char *name = xasprintf("%zu-cert.pub", certificate + 1);
	return ssh_sandbox_path(index, name);
}

static void put(struct buf *out, const char *key, const char *value)
{
	AUTO_FREE char *quoted = settings_quote(value);
	buf_printf(out, "\t%s %s\n", key, quoted);
}

static void put_path(struct buf *out, const char *key, size_t index, const char *name)
{
	AUTO_FREE char *place = ssh_sandbox_path(index, name);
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
	put_path(out, "UserKnownHostsFile", index, SSH_KNOWN_HOSTS);
	put_path(out, "IdentityAgent", index, SSH_AGENT_SOCKET);
	if (host->revoked_file)
		put_path(out, "RevokedHostKeys", index, SSH_REVOKED_KEYS);
	for (size_t i = 0; i < host->certificate_files.len; i++) {
		AUTO_FREE char *place = ssh_certificate_path(index, i);
		put(out, "CertificateFile", place);
	}

	AUTO_FREE char *route = ssh_sandbox_path(index, SSH_ROUTE_SOCKET);
	if (host->routed)
		buf_printf(out, "\tProxyCommand ssh -F /dev/null -o ProxyCommand=false -S %s -W host:%%p host\n",
			   route);
	else
		buf_puts(out, "\tProxyCommand none\n");
	buf_puts(out, "\tIdentityFile none\n"
		      "\tGlobalKnownHostsFile /dev/null\n"
		      "\tStrictHostKeyChecking yes\n"
		      "\tUpdateHostKeys no\n");
	vec_each(line, &host->copied)
		buf_printf(out, "\t%s\n", *line);
}

/* One name by which ssh may be asked for a host. Grants can share a name, and differ in user or port. */
struct host_name {
	const char *name;
	size_t index;
	const struct ssh_host *host;
	const struct ssh_host *preferred; /* the host that the name means without a user or port */
};

enum { BY_USER = 1, BY_PORT = 2 };

static bool names_port(const struct ssh_host *host)
{
	AUTO(url) typed = url_parse(host->name, URL_SSH);
	return typed.port != NULL;
}

/* An alias goes before a real name, then a grant without a port, then the first. */
static const struct ssh_host *find_preferred(const struct ssh_host *hosts, size_t count, const char *name)
{
	const struct ssh_host *preferred = NULL;
	int best = 0;
	for (const struct ssh_host *host = hosts; host < hosts + count; host++) {
		int rank = streq(host->alias, name) ? 4 : streq(host->hostname, name) ? 2 : 0;
		if (rank && rank + !names_port(host) > best) {
			best = rank + !names_port(host);
			preferred = host;
		}
	}
	return preferred;
}

static int differences(const struct host_name *entry)
{
	return (streq(entry->host->users.items[0], entry->preferred->users.items[0]) ? 0 : BY_USER) |
	       (streq(entry->host->port, entry->preferred->port) ? 0 : BY_PORT);
}

/* Match knows no port, but can run a test. */
static void put_match(struct buf *out, const struct host_name *entry, int criteria)
{
	AUTO_FREE char *name = settings_quote(entry->name);
	AUTO_FREE char *user = settings_quote(entry->host->users.items[0]);
	buf_printf(out, "\nMatch originalhost %s", name);
	if (criteria & BY_USER)
		buf_printf(out, " user %s", user);
	if (criteria & BY_PORT)
		buf_printf(out, " exec \"test %%p = %s\"", entry->host->port);
	buf_puts(out, "\n");
}

/* The most exact match comes first. */
void ssh_config_write(const struct ssh_host *hosts, size_t count, struct buf *out)
{
	VEC(struct host_name) entries = { 0 };
	for (size_t i = 0; i < count; i++) {
		const struct ssh_host *host = &hosts[i];
		vec_push(&entries,
			 (struct host_name){ host->alias, i, host, find_preferred(hosts, count, host->alias) });
		if (!streq(host->hostname, host->alias))
			vec_push(&entries, (struct host_name){ host->hostname, i, host,
							       find_preferred(hosts, count, host->hostname) });
	}

	buf_puts(out, "# The hosts of agentwrap --allow-ssh.\n");
	/* Until a port is set, the test sees 22. */
	vec_each(entry, &entries)
		if ((differences(entry) & BY_PORT) && streq(entry->host->port, "22")) {
			put_match(out, entry, 0);
			put(out, "Port", entry->preferred->port);
		}
	for (int criteria = BY_USER | BY_PORT; criteria >= 0; criteria--)
		vec_each(entry, &entries)
			if (criteria ? (differences(entry) & criteria) == criteria
				     : entry->host == entry->preferred) {
				put_match(out, entry, criteria);
				put_block(out, entry->host, entry->index);
			}
	free(entries.items);
}
