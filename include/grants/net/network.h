/* The grants between no network and the host's. */
#pragma once

#include "grants/grant.h"

grant grant_nat;
grant grant_domains;
grant grant_ports;
