#include "base/sys/capabilities.h"

#include <cap-ng.h>
#include <errno.h>
#include <stdbool.h>
#include <sys/prctl.h>

/* The bounding set is read anew, since the library leaves it alone if its first look at it has failed. */
static int check_result(uint64_t kept, bool with_bounding_set, struct error *err)
{
	uint64_t left = 0;
	int bounded;
	for (unsigned capability = 0; (bounded = prctl(PR_CAPBSET_READ, capability, 0, 0, 0)) >= 0; capability++)
		if ((bounded && with_bounding_set) || capng_have_capability(CAPNG_PERMITTED, capability) ||
		    capng_have_capability(CAPNG_INHERITABLE, capability))
			left |= CAPABILITY(capability);
	if (errno != EINVAL)
		return fail_errno(err, "cannot check the capabilities");
	return left == kept ? 0 : fail(err, "capabilities remain after dropping them; see --doctor");
}

int capabilities_drop(uint64_t kept, enum capability_sets sets, struct error *err)
{
	bool is_ambient = kept && sets == CAPABILITIES_AMBIENT;
	capng_type_t types = CAPNG_EFFECTIVE | CAPNG_PERMITTED | CAPNG_BOUNDING_SET |
			     (is_ambient ? CAPNG_INHERITABLE | CAPNG_AMBIENT : 0);
	capng_clear(CAPNG_SELECT_ALL);
	for (unsigned capability = 0; capability < 64; capability++)
		if ((kept & CAPABILITY(capability)) && capng_update(CAPNG_ADD, types, capability) < 0)
			return fail(err, "this kernel or libcap-ng lacks capability %u; do without it", capability);

	capng_select_t applied = sets == CAPABILITIES_HELD ? CAPNG_SELECT_CAPS : CAPNG_SELECT_BOTH;
	if (capng_apply(is_ambient ? CAPNG_SELECT_ALL : applied) < 0 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || capng_get_caps_process() < 0)
		return fail_errno(err, "cannot drop capabilities");
	return check_result(kept, sets != CAPABILITIES_HELD, err);
}
