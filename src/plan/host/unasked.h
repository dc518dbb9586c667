/* Bounds the mounts that nobody asked for: those that follow from PATH, variables and other programs' settings. */
#pragma once

#include "plan/host/facts.h"

/* Whether a project or a mount shows the real path in its own place. */
bool unasked_is_shown(const struct facts *facts, const char *path);

/* Whether a sandbox could have written what was found, or a link on the way to it. */
bool unasked_is_planted(const struct facts *facts, const struct resolved *found);

/* Why the real path must stay out, as the end of a sentence about it; or NULL. Does not look into files. */
const char *unasked_objection(struct facts *facts, const char *path, mode_t type);

/* Whether the user has kept it out, by a skip or by a mask. path is how it was spelled. */
bool unasked_is_declined(struct facts *facts, const char *path, const char *real);

/* Mounts a real path read-only in its own place, unless that is shown. reason must outlive the facts. */
void unasked_mount(struct facts *facts, const char *path, mode_t type, const char *reason);

/* Says that something is left out, and how to have it. */
void unasked_warn(const struct facts *facts, const char *path, const char *reason, const char *objection,
		  struct report *report);

/* Whether a file has a private key in PEM form; or, for the second, that or a setting that is a secret. */
bool file_holds_key(const char *path);
bool file_holds_secret(const char *path);

/* Masks a file with a secret, which comes along with a directory that is shown. */
void unasked_mask(struct facts *facts, const char *path);

/*
 * Masks the settings with a secret in an installation and in those within it. A token may have been saved there, as
 * by npm config --global.
 */
void unasked_mask_installation(struct facts *facts, const char *prefix);
