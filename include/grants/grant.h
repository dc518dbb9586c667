/*
 * Grants. Each reads its part of the policy, probes the host, and only adds to a plan: steps, variables, helpers
 * and services. They come first, so what the user mounts or sets by hand wins. A dry run calls them too, so they
 * change nothing on the host.
 */
#pragma once

#include "plan/plan.h"

struct grant_context {
	struct plan *plan;
	struct facts *facts; /* a grant may add to its secrets */
	const struct grants *grants;
	struct report *report;
};

/* Each does nothing unless the policy asks for it. */
typedef int grant(struct grant_context *context, struct error *err);
grant grant_nat, grant_domains, grant_ports, grant_ssh;
grant grant_x11, grant_wayland, grant_clipboard, grant_dbus, grant_keyring, grant_flatpak;
grant grant_gpu, grant_devices, grant_nested, grant_apptainer, grant_capabilities, grant_superuser;

int grants_apply(struct plan *plan, struct facts *facts, struct report *report, struct error *err);

/*
 * Plans a host path at dest as STEP_RO, STEP_RW or STEP_DEVICE. Returns its type, or 0 if it does not exist. Fails
 * on a symlink that a sandbox could have planted.
 */
int grant_show(struct grant_context *context, enum step_kind kind, const char *source, const char *dest,
	       struct origin origin, struct error *err);

/* A program on the host's PATH, for the caller to free. One that a sandbox could have written is refused. */
char *grant_find_program(const struct grant_context *context, const char *name, const char *package,
			 struct error *err);

/* Plans /sys, read-only and without its private parts. */
int grant_sys(struct grant_context *context, struct origin origin, struct error *err);

/* Fails if the caller can neither read nor write the device. */
int grant_check_device(const char *path, struct error *err);

/* What tells a running proxy that these are its hosts from now on. */
void proxy_pack_update(struct serializer *update, struct domain_rules *allowed);

/* The setting that apt needs under --root. */
extern const char superuser_apt_config[];
