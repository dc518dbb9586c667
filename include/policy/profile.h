/* Profiles: named INI files of settings, the user's own or shipped ones. */
#pragma once

#include "policy/policy.h"

/* Applies each once, after those that it names itself. A NAME.ini in dir shadows the shipped one. */
int policy_read_profiles(struct policy *policy, const struct strv *names, const char *dir, struct error *err);
