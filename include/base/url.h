/* Splits a URL, or a host with its port. It decodes nothing and checks nothing: the caller judges the parts. */
#pragma once

#include "base/alloc.h"

enum url_form {
	URL_FULL,      /* [SCHEME://][LOGIN@]HOST[:PORT][REST], where the rest starts at the first of "/?#" */
	URL_PROXY,     /* the same, but the login may hold those too, as passwords in proxy variables do */
	URL_AUTHORITY, /* [LOGIN@]HOST[:PORT], where an IPv6 address without a port needs no brackets */
	URL_SSH,       /* the same, and nor does any other host with several colons, which an alias may have */
};

/* A missing part is NULL, except for the host and the rest, which are then empty. */
struct url {
	char *scheme;
	char *login; /* up to the last "@" */
	char *host;  /* without its brackets */
	bool bracketed;
	char *port;
	const char *rest; /* within the text */
};

struct url url_parse(const char *text, enum url_form form);
void url_free(struct url *url);

/* A port from 0 to 65535 in decimal digits, or -1. */
int url_port_number(const char *text);
