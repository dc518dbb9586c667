/*
 * Profiles: named INI files of settings, the user's own or shipped ones. A NAME.ini in dir shadows the
 * shipped one.
 */
#pragma once

#include "config/policy.h"

/* Where the user's own lie, for the caller to free. */
char *profiles_dir(const char *state);

/* Applies each once, after those that it names itself. One that names itself means the one that it shadows. */
int policy_read_profiles(struct policy *policy, const struct name_rules *names, const char *dir, struct error *err);

/* The same for one name. */
int policy_read_profile(struct policy *policy, const char *name, const char *dir, struct error *err);

/*
 * Applies what can be read of one file, without what it includes: the user's in dir, or if that is NULL the shipped
 * one. If only is not NULL, just those keys count.
 */
void policy_read_profile_keys(struct policy *policy, const char *name, const char *dir, const char *const *only);

/* Adds the name of every profile, sorted. */
void profiles_list(const char *dir, struct strv *names);
void profiles_list_own(const char *dir, struct strv *names);

/* The first sentence of its opening comment, for the caller to free. */
char *profile_summary(const char *name, const char *dir);
