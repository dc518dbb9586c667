/* The grants between no network and the host's. */
#pragma once

#include "grant/grant.h"

grant grant_nat;
grant grant_domains;
grant grant_ports;
