/* Keeps the host's own ssh config usable in a sandbox that has no --allow-ssh. */
#pragma once

#include "grants/grant.h"

#define SSH_SYSTEM_CONFIG "/etc/ssh/ssh_config"

grant grant_ssh_includes;
