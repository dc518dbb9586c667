/* --commits: each commit that a sync would bring, with its message and its patch, the newest first. */
#pragma once

#include "cmd/ui/json.h"
#include "cmd/ui/patch.h"
#include "sync/project.h"

struct log_options {
	enum patch_form form; /* never exact */
	bool stat;            /* count the lines in place of showing them */
	int columns;
	const char *place; /* of the repository, unless it is the project's own */
};

int commit_log_print(const struct view *view, const struct project *project, const struct repository *repository,
		     struct log_options options, struct error *err);

/* Adds an object for each to the array. */
int commit_log_as_json(json_t *log, const struct project *project, const struct repository *repository,
		       struct error *err);
