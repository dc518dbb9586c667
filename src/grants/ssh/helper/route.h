/*
 * The way from a sandbox to one host and port: a connection made outside, or the user's ProxyJump or ProxyCommand
 * run outside.
 *
 * Its door poses as a control master (OpenSSH's PROTOCOL.mux), so that "ssh -S DOOR -W" is the ProxyCommand inside.
 * That takes no other program there, and no port, which on the host's network every local user could reach.
 */
#pragma once

#include "grants/ssh/host.h"

/* Serves one connection, in a process of its own. */
int ssh_route_serve(const struct ssh_host *host, int client, struct error *err);
