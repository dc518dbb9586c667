/*
 * Runs skopeo, umoci and buildah, and shows what they print as progress. Whatever unpacks or runs an image does
 * that in a jail, where the one place to write is the work directory.
 */
#pragma once

#include "base/sys/report.h"
#include "sandbox/jail.h"

#define TOOL_WORK "/run/work"
#define TOOL_TEMPORARY TOOL_WORK "/tmp" /* for whole images, which a tmpfs has no room for */
#define TOOL_INPUT "/run/input"

struct tool_context {
	const struct user *user;
	struct report *report;
	const char *work_dir; /* on the host */
};

/* Plans a jail with the work directory at TOOL_WORK, and input, unless that is NULL, read-only at TOOL_INPUT. */
int tool_plan(struct jail *jail, const struct tool_context *tools, const char *name, enum network network,
	      const char *input, struct error *err);
/* Any exit code but 0 is a failure, with the program's last line. */
int tool_run_jailed(struct jail *jail, struct report *report, const char *const *args, struct error *err);
int tool_run_on_host(const char *name, struct report *report, const char *const *args, struct error *err);
