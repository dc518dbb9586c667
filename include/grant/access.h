/* The grants of devices and of powers within the sandbox. */
#pragma once

#include "grant/grant.h"

grant grant_gpu;
grant grant_devices;
grant grant_nested;
grant grant_apptainer;
grant grant_capabilities;
