/* The grants of devices and of powers within the sandbox. */
#pragma once

#include "grants/grant.h"

grant grant_gpu;
grant grant_devices;
grant grant_nested;
grant grant_apptainer;
grant grant_capabilities;

/* Plans /sys, read-only and without its private parts. */
int grant_sys(struct granting *granting, struct origin origin, struct error *err);

/* Fails if the caller can neither read nor write the device. */
int grant_check_device(const char *path, struct error *err);

/* --root. */
grant grant_superuser;
/* What apt has to be told in such a sandbox. */
extern const char superuser_apt_config[];
