#include "grants/ssh/host.h"

#include "base/encoding.h"
#include "base/sys/fd.h"
#include "base/sys/process.h"
#include "base/text.h"
#include "config/expand.h"
#include "grants/ssh/settings.h"

struct lookup {
	struct ssh_host *host;
	const struct ssh_programs *programs;
	const struct strv *defaults;
	const char *home;
	struct url destination;
	struct strv lines;
};

static void lookup_free(struct lookup *lookup)
{
	url_free(&lookup->destination);
	strv_free(&lookup->lines);
}

static int read_lines(const char *const *argv, struct strv *lines, struct error *err)
{
	AUTO(capture) capture = { 0 };
	int code = process_capture(argv, NULL, -1, &capture, err);
	if (code > 0)
		return fail(err, "ssh -G has failed: %s; check the name, and ssh's config",
			    capture_complaint(&capture));
	strv_split(lines, buf_text(&capture.out), capture.out.len, '\n');
	return code;
}

/* Before 8.9 ssh does not tell an agent which host it has reached, and a signature would be good for any. */
static int check_version(const char *ssh, struct error *err)
{
	AUTO(capture) capture = { 0 };
	if (process_capture(ARGV(ssh, "-V"), NULL, -1, &capture, err) < 0)
		return -1;
	const char *version = capture_complaint(&capture);
	if (text_after(version, "OpenSSH_") && strverscmp(version, "OpenSSH_8.9") >= 0)
		return 0;
	return fail(err, "%s cannot tie a key to one host: it is %s; install OpenSSH 8.9 or later", ssh, version);
}

int ssh_defaults(const struct ssh_programs *programs, struct strv *defaults, struct error *err)
{
	if (check_version(programs->ssh, err) < 0)
		return -1;
	return read_lines(ARGV(programs->ssh, "-G", "-T", "-F", "/dev/null", "any"), defaults, err);
}

static int ask_ssh(const struct lookup *lookup, const char *option, struct strv *lines, struct error *err)
{
	AUTO(strv) argv = { 0 };
	strv_add_all(&argv, ARGV(lookup->programs->ssh, "-G", "-T"));
	if (option)
		strv_add_all(&argv, ARGV("-o", option));
	destination_add(&lookup->destination, &argv);
	return read_lines((const char *const *)argv.items, lines, err);
}

/* ssh -G prints a key's file as it was written. It does expand a ControlPath, which takes the same tokens. */
static char *expand_file(const struct lookup *lookup, const char *written, struct error *err)
{
	if (!strpbrk(written, "%$") && (*written != '~' || written[1] == '/'))
		return expand_home(written, lookup->home);
	AUTO_FREE char *quoted = settings_quote(written);
	AUTO_FREE char *option = xasprintf("ControlPath=%s", quoted);
	AUTO(strv) lines = { 0 };
	if (ask_ssh(lookup, option, &lines, err) < 0)
		return NULL;
	const char *path = settings_find(&lines, "controlpath");
	return xstrdup(path ? path : written);
}

static bool add_if_present(struct strv *files, const char *path, const char *suffix)
{
	AUTO_FREE char *file = xasprintf("%s%s", path, suffix);
	if (access(file, F_OK) < 0)
		return false;
	strv_add(files, file);
	return true;
}

static int find_keys(struct lookup *lookup, struct error *err)
{
	struct ssh_host *host = lookup->host;
	AUTO(strv) written = { 0 };
	AUTO(strv) usual = { 0 };
	settings_list(&lookup->lines, "identityfile", &written);
	settings_list(lookup->defaults, "identityfile", &usual);
	vec_each(name, &written) {
		AUTO_FREE char *path = expand_file(lookup, *name, err);
		if (!path)
			return -1;
		if (!streq(path, "none") &&
		    (add_if_present(&host->key_files, path, "") || add_if_present(&host->key_files, path, ".pub")))
			add_if_present(&host->certificate_files, path, "-cert.pub");
	}

	bool are_usual = written.len == usual.len;
	vec_each(name, &written)
		are_usual &= strv_has(&usual, *name);
	bool names_none = are_usual || (written.len == 1 && streq(written.items[0], "none"));
	host->takes_any_key = names_none && strv_has(&lookup->lines, "identitiesonly no");
	if (!names_none && !host->key_files.len && written.len)
		return fail(err,
			    "its IdentityFile %s does not exist; correct that, or for a key in your ssh-agent "
			    "save its line of ssh-add -L as %s.pub",
			    written.items[0], written.items[0]);
	return 0;
}

static int find_certificates(struct lookup *lookup, struct error *err)
{
	AUTO(strv) written = { 0 };
	settings_list(&lookup->lines, "certificatefile", &written);
	vec_each(name, &written) {
		AUTO_FREE char *path = expand_file(lookup, *name, err);
		if (!path)
			return -1;
		add_if_present(&lookup->host->certificate_files, path, "");
	}
	return 0;
}

static char *find_user_agent(const struct strv *lines)
{
	const char *named = settings_find(lines, "identityagent");
	const char *path = !named || streq(named, "SSH_AUTH_SOCK") ? getenv("SSH_AUTH_SOCK")
			   : *named == '$'                         ? getenv(named + 1)
								   : named;
	return path && *path && !streq(path, "none") ? xstrdup(path) : NULL;
}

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

/* Searches the files as ssh does. Fails if the host is in none. */
static int known_hosts_search(struct ssh_host *host, const char *keygen, const struct strv *files,
			      struct error *err)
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

static int find_known(struct lookup *lookup, struct error *err)
{
	AUTO(strv) files = { 0 };
	settings_files(&lookup->lines, "userknownhostsfile", lookup->home, &files);
	settings_files(&lookup->lines, "globalknownhostsfile", lookup->home, &files);
	const char *revoked = settings_find(&lookup->lines, "revokedhostkeys");
	if (revoked && !(lookup->host->revoked_file = expand_file(lookup, revoked, err)))
		return -1;
	return known_hosts_search(lookup->host, lookup->programs->keygen, &files, err);
}

static int find_proxy(struct lookup *lookup, struct error *err)
{
	struct ssh_host *host = lookup->host;
	const char *jump = settings_find(&lookup->lines, "proxyjump");
	const char *command = settings_find(&lookup->lines, "proxycommand");
	if (!jump && !command)
		return 0;
	AUTO_FREE char *expanded = settings_expand(host, jump ? jump : command);
	if (jump) {
		settings_jump(host, lookup->programs->ssh, expanded, &host->proxy);
		return 0;
	}
	if (strv_has(&lookup->lines, "proxyusefdpass yes"))
		return fail(err, "ProxyUseFdpass would hand the sandbox a socket of the host's network; "
				 "give this host a ProxyCommand that relays");
	const char *shell = getenv("SHELL");
	strv_add_all(&host->proxy, ARGV(shell && *shell ? shell : "/bin/sh", "-c"));
	strv_take(&host->proxy, xasprintf("exec %s", expanded));
	return 0;
}

/* The address of a repository names its user itself, and hardly anyone's config repeats that. */
static int find_names(struct lookup *lookup, struct error *err)
{
	struct ssh_host *host = lookup->host;
	const char *hostname = settings_find(&lookup->lines, "hostname");
	const char *port = settings_find(&lookup->lines, "port");
	const char *user = settings_find(&lookup->lines, "user");
	const char *key_alias = settings_find(&lookup->lines, "hostkeyalias");
	const char *local = settings_find(lookup->defaults, "user");
	if (!hostname || !port || !user || !local)
		return fail(err, "ssh -G names no host, port and user; check that %s is OpenSSH's",
			    lookup->programs->ssh);
	host->alias = xstrdup(lookup->destination.host);
	host->hostname = xstrdup(hostname);
	host->port = xstrdup(port);
	host->key_name = xstrdup(key_alias ? key_alias : hostname);
	host->has_key_alias = key_alias != NULL;
	strv_add(&host->users, user);
	if (!lookup->destination.login && streq(user, local) && !streq(user, "git"))
		strv_add(&host->users, "git");
	return 0;
}

int ssh_host_resolve(struct ssh_host *host, const struct ssh_programs *programs, const struct strv *defaults,
		     const char *home, struct error *err)
{
	AUTO(lookup) lookup = { host, programs, defaults, home, url_parse(host->name, URL_SSH) };
	if (!*lookup.destination.host)
		return fail(err, "'%s' names no host; write [USER@]HOST[:PORT]", host->name);
	if (ask_ssh(&lookup, NULL, &lookup.lines, err) < 0 || find_names(&lookup, err) < 0 ||
	    find_known(&lookup, err) < 0 || find_keys(&lookup, err) < 0 || find_certificates(&lookup, err) < 0)
		return -1;
	host->user_agent = find_user_agent(&lookup.lines);
	settings_copy_harmless(&lookup.lines, defaults, &host->copied);
	return find_proxy(&lookup, err);
}

void ssh_host_free(struct ssh_host *host)
{
	vec_each(key, &host->known)
		buf_free(&key->blob);
	vec_each(identity, &host->identities)
		buf_free(&identity->blob);
	free(host->alias);
	free(host->hostname);
	free(host->port);
	free(host->key_name);
	strv_free(&host->users);
	strv_free(&host->proxy);
	strv_free(&host->copied);
	free(host->revoked_file);
	free(host->known.items);
	buf_free(&host->known_lines);
	strv_free(&host->key_files);
	strv_free(&host->certificate_files);
	free(host->user_agent);
	free(host->identities.items);
}
