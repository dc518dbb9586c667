/* Mounts as they were asked for, for the command or for a sidecar. */
#pragma once

#include "config/origin.h"

enum mount_kind { MOUNT_RO, MOUNT_RW, MOUNT_OVERLAY, MOUNT_MASK };
enum if_missing { MISSING_SKIP, MISSING_FAIL, MISSING_CREATE };

struct mount_rule {
	enum mount_kind kind;
	enum if_missing if_missing;
	char *source; /* absolute, unless it names a variable that is not set */
	char *dest;
	struct origin origin;
	bool internal; /* agentwrap's own, and so allowed to lie in the state directory */
};

NAMED_VEC(mount_rules, struct mount_rule);

void mount_rules_free(struct mount_rules *rules);
