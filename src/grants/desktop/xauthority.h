/* X11's names for displays, and its files of cookies; nothing here looks at the host. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

enum { DISPLAY_FIRST_PORT = 6000 };

/* [PROTOCOL/][HOST]:NUMBER[.SCREEN] */
struct display_name {
	char *host; /* NULL for a Unix socket; an IPv6 address has no brackets */
	unsigned number;
	unsigned screen;
};

bool display_name_parse(struct display_name *name, const char *text);
void display_name_free(struct display_name *name);

struct bytes {
	const void *data;
	size_t len;
};

enum { XAUTH_INTERNET = 0, XAUTH_INTERNET6 = 6, XAUTH_LOCAL = 256, XAUTH_WILD = 65535 };

/* What a cookie is filed under. The address of a local display is the machine's name. */
struct xauth_key {
	uint16_t family;
	struct bytes address;
	unsigned number;
};

/*
 * The MIT-MAGIC-COOKIE-1 that a client would pick from this file, pointing into it. Its len is 0 if
 * there is none.
 */
struct bytes xauth_find(struct bytes file, struct xauth_key key);
void xauth_add(struct buf *file, struct xauth_key key, struct bytes cookie);
