/*
 * Puts a file among the user's own. A receipt in the state directory holds the digest of what was put at each path,
 * which tells an earlier release's file from one that the user has edited.
 */
#pragma once

#include "state/state.h"

/* What installing does at a path. The words are in the same order. */
enum install { INSTALL_UNCHANGED, INSTALL_ADDED, INSTALL_UPDATED, INSTALL_REPLACED, INSTALL_KEPT };
extern const char *const install_words[];

/* Returns an enum install, and changes nothing. Only with force is what the user put there replaced. */
int install_judge(const struct state *state, const char *path, const char *text, bool force, struct error *err);

/* Carries that out, by one rename or link. A symlink at path is replaced, and never written through. */
int install_file(const struct state *state, const char *path, const char *text, enum install how,
		 struct error *err);
