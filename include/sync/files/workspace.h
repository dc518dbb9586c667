/* A sandbox and its project, opened for comparing and syncing. */
#pragma once

#include "base/sys/override_modes.h"
#include "base/sys/report.h"
#include "state/sandbox.h"

struct workspace {
	/* Borrowed. */
	struct sandbox *sandbox;
	const struct owner *owner;
	struct report *report;

	int project;
	int upper; /* -1 if there is no sandbox */
};

#define WORKSPACE_INIT                     \
	{                                  \
		.project = -1, .upper = -1 \
	}

int workspace_open(struct workspace *workspace, struct sandbox *sandbox, const struct owner *owner,
		   struct report *report, struct error *err);
void workspace_free(struct workspace *workspace);
