/* Brings the advice in a refusal up to date, since it is shown only once the command has stopped drawing. */
#pragma once

#include "base/strv.h"

/*
 * Returns the warning to show, for the caller to free; or NULL if it refuses a host that these words, as in
 * config/live_grants.h, have granted since.
 */
char *grant_advice_update(const char *warning, const struct strv *granted, bool has_ended);
