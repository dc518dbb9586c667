/* The host's X displays. */
#pragma once

#include "base/error.h"
#include "grants/desktop/xauthority.h"

#define DISPLAY_SOCKETS "/tmp/.X11-unix"

/* The one that DISPLAY names. */
struct display {
	struct display_name name;
	char *socket; /* a path, or "@" and an abstract name; NULL over TCP */
	struct buf cookie;
};

/* The cookie stays empty if the user has none for it; the server may not ask for one. */
int display_find(struct display *display, struct error *err);
void display_free(struct display *display);

/* The caller frees it. */
char *display_socket(unsigned number);

/* A number that no server on the host has. */
unsigned display_unused_number(void);

/* Appends an authority file with one cookie, for this number on whatever host. */
void display_write_authority(struct buf *file, unsigned number, struct bytes cookie);
