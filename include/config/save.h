/* --grant --save: adds keys to a project's section of the user's config, and changes no other byte. */
#pragma once

#include "config/policy.h"

struct config_edit {
	int lock;
	char *path; /* without links */
	char *name; /* for messages */
	char *text; /* what is to be written */
};

#define CONFIG_EDIT_INIT   \
	{                  \
		.lock = -1 \
	}

/* Reads the config, and keeps other edits waiting. Fails if it could not be written. */
int config_edit_open(struct config_edit *edit, const char *path, const char *home, struct error *err);

/* words are those of config/live_grants.h, or "--profile=NAME". Those that the project has already are left out. */
int config_edit_add(struct config_edit *edit, const char *home, const char *project, const struct strv *words,
		    struct error *err);

int config_edit_write(const struct config_edit *edit, struct error *err);
void config_edit_free(struct config_edit *edit);
