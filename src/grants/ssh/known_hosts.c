#include "grants/ssh/known_hosts.h"

#include "base/encoding.h"
#include "base/sys/fd.h"
#include "base/sys/process.h"
#include "base/text.h"

void known_hosts_add(struct ssh_host *host, const char *line)
{
	static const char blanks[] = " \t";
	static const char *const markers[] = {
		[TRUST_KEY] = "", [TRUST_AUTHORITY] = "@cert-authority", [TRUST_REVOKED] = "@revoked", NULL
	};
	AUTO_FREE char *copy = xstrdup(line);
	char *rest;
	const char *first = strtok_r(copy, blanks, &rest);
	if (!first || *first == '#')
		return;
	int trust = *first == '@' ? text_index(markers, first) : TRUST_KEY;
	if (*first == '@')
		strtok_r(NULL, blanks, &rest);
	const char *type = strtok_r(NULL, blanks, &rest);
	const char *encoded = strtok_r(NULL, blanks, &rest);
	AUTO(buf) blob = { 0 };
	if (trust < 0 || !encoded || !base64_decode(encoded, &blob))
		return;

	vec_push(&host->known, (struct known_key){ trust, blob });
	blob = (struct buf){ 0 };
	/* The file serves this host alone, so its names and comments can go. */
	buf_printf(&host->known_lines, "%s%s* %s %s\n", markers[trust], trust ? " " : "", type, encoded);
}

static bool is_known(const struct ssh_host *host)
{
	vec_each(key, &host->known)
		if (key->trust != TRUST_REVOKED)
			return true;
	return false;
}

static int search(struct ssh_host *host, const char *keygen, const struct strv *files, const char *name,
		  struct error *err)
{
	vec_each(file, files) {
		AUTO(capture) found = { 0 };
		AUTO(strv) lines = { 0 };
		if (access(*file, R_OK) < 0)
			continue;
		if (process_capture(ARGV(keygen, "-F", name, "-f", *file), NULL, -1, &found, err) < 0)
			return -1;
		strv_split(&lines, buf_text(&found.out), found.out.len, '\n');
		vec_each(line, &lines)
			known_hosts_add(host, text_trim(*line));
	}
	return 0;
}

int known_hosts_search(struct ssh_host *host, const char *keygen, const struct strv *files, struct error *err)
{
	AUTO_FREE char *with_port = xasprintf("[%s]:%s", host->key_name, host->port);
	if (!host->has_key_alias && !streq(host->port, "22") && search(host, keygen, files, with_port, err) < 0)
		return -1;
	if (!is_known(host) && search(host, keygen, files, host->key_name, err) < 0)
		return -1;
	if (is_known(host))
		return 0;
	return fail(err,
		    "known_hosts has no key for %s port %s; connect to it once with ssh, outside the sandbox "
		    "and with a UserKnownHostsFile that keeps the key",
		    host->hostname, host->port);
}
