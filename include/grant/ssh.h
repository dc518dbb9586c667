/* --allow-ssh: one host's settings, known key and identity. */
#pragma once

#include "grant/grant.h"

grant grant_ssh;
