/* What a change of one provider's login is, as far as the fields that its profile names can tell. Pure. */
#pragma once

#include <jansson.h>
#include <time.h>

#include "config/sections.h"

enum login_change {
	LOGIN_REFRESH,
	LOGIN_FIRST,
	LOGIN_NEW,   /* to the same account, or in place of an expired one whose account cannot be told */
	LOGIN_OTHER, /* which the host does not take */
};

/* old is NULL if the host has none. */
enum login_change login_change_of(const struct agent *agent, json_t *old, json_t *new, time_t now);
