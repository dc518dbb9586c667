/*
 * Remembers which of the host's .env files git has ignored, and which secrets a run was passed. That lies in
 * "withheld" at the top of the state, since it has to hold for each sandbox of a project, and after their removal.
 * Failure is -1 with errno set.
 */
#pragma once

#include "state/sandbox.h"

/* sandbox is that of a project, and path lies in that. */
int history_note_ignored(const struct sandbox *sandbox, const char *path);
bool history_was_ignored(const struct sandbox *sandbox, const char *path);

/* What was passed of the files in one project or git directory. */
struct passed_secrets {
	char *record;
	struct strv entries; /* sorted; each is "DIGEST PATH" */
};

/* root is the project of sandbox, or its git directory. */
int passed_secrets_read(struct passed_secrets *self, const struct sandbox *sandbox, const char *root);
int passed_secrets_add(struct passed_secrets *self, const char *path, const struct strv *secrets);
bool passed_secrets_have(const struct passed_secrets *self, const char *path, const char *secret);
void passed_secrets_list_paths(const struct passed_secrets *self, struct strv *paths);
void passed_secrets_free(struct passed_secrets *self);
