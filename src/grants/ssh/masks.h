/* Keeps private keys and the user's ssh-agent out of the mounts of a run that has --allow-ssh. */
#pragma once

#include "grants/ssh/host.h"
#include "plan/host/facts.h"

/* The host's key files, wherever they are, and the socket of the user's agent. */
int ssh_mask_host(struct facts *facts, const struct ssh_host *host, struct error *err);

/* ~/.ssh; and each private key in it, which a symlink may keep elsewhere, or a mount of ~/.ssh itself would show.
 */
int ssh_mask_directory(struct facts *facts, const char *dir, struct origin origin, struct error *err);
