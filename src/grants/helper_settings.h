/*
 * All that the helper programs are told: the supervisor packs, and each program unpacks, with the same function.
 * agentwrap-nat gets only the path of slirp4netns, and agentwrap-relay the name of the abstract socket.
 */
#pragma once

#include "base/serialize.h"
#include "config/grants.h"
#include "grants/ssh/host.h"

/* For agentwrap-connector. The path of the frontend follows. */
struct proxy_settings {
	struct domain_rules allowed;
	struct domain_rules ignored;          /* refused without a warning */
	struct domain_rules ignored_at_start; /* the same, while the run is starting */
	struct strv variables;                /* those that name the host's own proxies */
	struct domain_rules cautions;
	const char *sandbox; /* its --name; or NULL */
};

void serialize_proxy(struct serializer *serializer, struct proxy_settings *settings);

/* An update: the rules that take the place of the allowed ones. */
void serialize_domain_rules(struct serializer *serializer, void *rules);

/* For agentwrap-ports, one for each listener, after the grant's label and whether to enter the sandbox's network.
 */
struct port_route {
	int family;         /* of the listener */
	uint16_t host_port; /* where it listens on the host; 0 if it listens in the sandbox */
	const char *host;   /* NULL for the loopback */
	uint16_t port;
	_Atomic bool warned; /* the program's own */
};

void serialize_port_route(struct serializer *serializer, struct port_route *route);

/* For agentwrap-clipboard. */
struct clipboard_settings {
	struct strv list;      /* the host's command that prints the types on offer */
	struct strv read;      /* the one that prints the clipboard, once a type is added */
	struct strv variables; /* by which they find the desktop */
};

void serialize_clipboard(struct serializer *serializer, void *settings);

/* For agentwrap-ssh-agent and agentwrap-ssh-route, once for each host. Of a key they get only the public half. */
void serialize_ssh_keys(struct serializer *serializer, struct ssh_host *host);
void serialize_ssh_route(struct serializer *serializer, struct ssh_host *host);
