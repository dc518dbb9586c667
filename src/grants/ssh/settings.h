/* The text that ssh takes and prints: destinations, the lines of ssh -G, and config files. */
#pragma once

#include "base/url.h"
#include "grants/ssh/host.h"

/* Ends an argv of ssh's with a [USER@]HOST[:PORT]. */
void destination_add(const struct url *destination, struct strv *argv);

/* The first value of a key in the lines of ssh -G, or NULL. */
const char *settings_find(const struct strv *lines, const char *key);

/* Adds each value of a key. */
void settings_list(const struct strv *lines, const char *key, struct strv *values);

/* Adds the paths that a key such as userknownhostsfile lists. */
void settings_files(const struct strv *lines, const char *key, const char *home, struct strv *files);

/* Adds the lines that are harmless inside, and differ from the defaults. */
void settings_copy_harmless(const struct strv *lines, const struct strv *defaults, struct strv *copied);

/* The argv that reaches the host through the hops of a ProxyJump. */
void settings_jump(const struct ssh_host *host, const char *ssh, const char *hops, struct strv *argv);

/* A ProxyJump or a ProxyCommand with its tokens filled in, for the caller to free. */
char *settings_expand(const struct ssh_host *host, const char *text);

/* One argument in a config file, for the caller to free. */
char *settings_quote(const char *text);
