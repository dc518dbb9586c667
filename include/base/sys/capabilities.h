/* Drops capabilities. This is the only code that does. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define CAPABILITY(number) (UINT64_C(1) << (number))

enum capability_sets {
	/* For a process that may lack CAP_SETPCAP. With no_new_privs, its bounding set gives it nothing back. */
	CAPABILITIES_HELD,
	/* The bounding set too. A program that the caller executes as uid 0 gets the kept ones. */
	CAPABILITIES_BOUNDED,
	/* The same, and a program gets the kept ones whatever its uid. */
	CAPABILITIES_AMBIENT,
};

/*
 * Keeps the capabilities whose bits are set, sets no_new_privs, and checks the result. libcap-ng remembers the
 * thread that first calls it, so a process that was made by clone(2) may call this only if its parent has not.
 */
int capabilities_drop(uint64_t kept, enum capability_sets sets, struct error *err);
