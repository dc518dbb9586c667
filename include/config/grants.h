/* The grants that the user asked for, checked and taken apart. */
#pragma once

#include "base/error.h"
#include "config/origin.h"

/* A name in lower case without a final dot, "*." before one, or an address without brackets. */
struct domain_rule {
	char *host;
	uint16_t port; /* 0 for 80 and 443 */
	struct origin origin;
	char *caution; /* what allowing it would open; or NULL */
};

struct port_rule {
	uint16_t host;
	uint16_t inside;
	struct origin origin;
};

struct device_rule {
	char *source;
	char *dest;
	struct origin origin;
};

NAMED_VEC(domain_rules, struct domain_rule);

enum x11 { X11_NONE, X11_REAL, X11_VIRTUAL };
extern const char *const x11_words[];

struct grants {
	struct domain_rules domains;
	struct domain_rules ignored; /* refused like any other, but without a word to the user */
	struct domain_rules ignored_at_start;
	struct domain_rules cautions;
	VEC(struct port_rule) host_ports;
	VEC(struct port_rule) published;
	struct name_rules ssh_hosts;
	VEC(struct device_rule) devices;
	struct name_rules capabilities; /* as libcap-ng spells them: "net_raw" */
	struct choice x11;

	/* Each 0 or 1. */
	struct choice wayland;
	struct choice clipboard;
	struct choice dbus;
	struct choice keyring;
	struct choice flatpak;
	struct choice gpu;
	struct choice apptainer;
	struct choice nested;
};

/* Grants the server of an http or https URL. False if the text is no such URL. */
bool grants_add_url(struct grants *grants, const char *text, struct origin origin);

/*
 * Once all sources are read: adds what a grant implies, and decides between the network mode and the grants that
 * bear on it. Afterwards there are domains only with NETWORK_NONE.
 */
int grants_resolve(struct grants *grants, struct choice *network, struct error *err);
void grants_free(struct grants *grants);
