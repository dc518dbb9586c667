/* A granted host: what the user's own ssh would do to reach it. */
#pragma once

#include "base/error.h"
#include "base/strv.h"
#include "config/origin.h"

struct ssh_programs {
	char *ssh;
	char *keygen;
	char *agent;
	char *add;
};

enum trust { TRUST_KEY, TRUST_AUTHORITY, TRUST_REVOKED };

struct known_key {
	enum trust trust;
	struct buf blob;
};

struct identity {
	struct buf blob;
	bool in_key_agent; /* else in the user's agent */
};

struct ssh_host {
	const char *name; /* as it was granted */
	struct origin origin;
	char *alias;
	char *hostname;
	char *port;
	char *key_name; /* HostKeyAlias, or else the host name */
	bool has_key_alias;
	struct strv users;  /* whom a key may log in as; the first is the default */
	struct strv proxy;  /* the argv that ProxyJump or ProxyCommand stands for, if any */
	struct strv copied; /* lines of its settings that the sandbox's config repeats */
	char *revoked_file;
	bool routed; /* the sandbox reaches it through agentwrap-ssh-route */

	VEC(struct known_key) known;
	struct buf known_lines; /* the same, as a known_hosts file */

	/* Of the files, only those that exist. A key's may be its public half. */
	struct strv key_files;
	struct strv certificate_files;
	char *user_agent;   /* a socket's path, or NULL */
	bool takes_any_key; /* of that agent's, since the settings single out none */
	VEC(struct identity) identities;
};

/* Checks OpenSSH's version, and gets the lines that ssh -G prints with no config. */
int ssh_defaults(const struct ssh_programs *programs, struct strv *defaults, struct error *err);

/* Fills in all but the identities, from the name. home is the one in the passwd entry, which is where ssh looks. */
int ssh_host_resolve(struct ssh_host *host, const struct ssh_programs *programs, const struct strv *defaults,
		     const char *home, struct error *err);
void ssh_host_free(struct ssh_host *host);

/* Takes a line of known_hosts that names the host. */
void known_hosts_add(struct ssh_host *host, const char *line);
