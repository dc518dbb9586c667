#include "ssh/config.h"

#include "base/text.h"
#include "ssh/settings.h"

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
static void put_block(struct buf *out, const struct ssh_host *host, size_t index, const char *name,
		      const char *user)
{
	AUTO_FREE char *quoted = settings_quote(name);
	buf_printf(out, "\nMatch originalhost %s%s%s\n", quoted, user ? " user " : "", user ? user : "");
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

static bool is_alias(const struct ssh_host *hosts, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (streq(hosts[i].alias, name))
			return true;
	return false;
}

/* The most exact comes first: USER@ALIAS where an earlier grant has the same alias, the alias, the real name. */
void ssh_config_write(const struct ssh_host *hosts, size_t count, struct buf *out)
{
	buf_puts(out, "# The hosts of agentwrap --allow-ssh.\n");
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *user = settings_quote(hosts[i].users.items[0]);
		if (is_alias(hosts, i, hosts[i].alias))
			put_block(out, &hosts[i], i, hosts[i].alias, user);
	}
	for (size_t i = 0; i < count; i++)
		if (!is_alias(hosts, i, hosts[i].alias))
			put_block(out, &hosts[i], i, hosts[i].alias, NULL);
	for (size_t i = 0; i < count; i++)
		if (!is_alias(hosts, count, hosts[i].hostname))
			put_block(out, &hosts[i], i, hosts[i].hostname, NULL);
}
