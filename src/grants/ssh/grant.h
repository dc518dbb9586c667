/* --allow-ssh: one host's settings, known key and identity. */
#pragma once

#include "grants/grant.h"

#define SSH_SYSTEM_CONFIG "/etc/ssh/ssh_config"

grant grant_ssh;

/* Keeps the host's own ssh config usable in a sandbox with a network. */
grant grant_ssh_includes;
