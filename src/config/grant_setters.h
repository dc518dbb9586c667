/* What the grants' rows of the option table do. */
#pragma once

#include "config/setters.h"

setter set_grant;
setter add_domain;
setter add_ignored_domain;
setter add_host_port;
setter add_published_port;
setter add_ssh_host;
setter add_device;
setter add_capability;
