/* Finds the settings of the user's tools (profiles/configs.list), and makes the copies that a sandbox gets. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/sys/report.h"
#include "config/formats/git_syntax.h"
#include "config/origin.h"
#include "config/tool_rules.h"
#include "plan/host/resolve.h"

struct facts;

struct host_config {
	char *path; /* by which the tool looks for it inside */
	struct resolved found;
	struct buf copy;
	struct origin origin;
	bool hides_original; /* which holds a secret, or may */
	bool is_only_cover;  /* it is not needed where no mount shows the original */
};

/* A registry that the user's settings name in place of, or beside, the public one. */
struct host_registry {
	char *url;
	const struct tool_rules *tool;
};

struct host_configs {
	/* Of the projects' repositories; filled in before the rest is gathered. */
	struct gitconfig git_settings;
	struct strv alternates; /* the object directories that they borrow from */
	struct strv hook_dirs;

	struct tool_list list;
	VEC(struct host_config) files;
	VEC(struct host_registry) registries;
	struct buf expanded; /* the texts in which each ${NAME} has to be set */
};

/* Also shows what they name. Needs the masks, and the mounts of the user's tools. */
int gather_configs(struct facts *facts, struct report *report, struct error *err);
void host_configs_free(struct host_configs *configs);
