/* Finds and runs the user's diff or merge tool. What is known of the tools is git's; see profiles/git-tool.sh. */
#pragma once

#include "cmd/actions.h"
#include "cmd/tool/copies.h"

struct tool {
	const char *mode;   /* "diff" or "merge" */
	const char *wanted; /* as typed; "" for the one in git's config */
	pid_t launcher;
	int socket;
	char *search; /* the PATH=... that it gets */

	/* From tool_choose(). */
	const char *project;
	struct strv settings; /* by enum tool_setting; each is "" where git's config has none */
};

enum tool_setting { TOOL_NAME, TOOL_PROMPT, TOOL_TRUST_EXIT_CODE, TOOL_SETTING_COUNT };

#define TOOL_INIT            \
	{                    \
		.socket = -1 \
	}

/*
 * For the --difftool or --mergetool of the policy. Call it before a project is opened: it forks the process that
 * will start the tool, which so stays out of the user namespace (base/sys/dac_override.h) and holds no sandbox's
 * lock.
 */
int tool_prepare(struct tool *tool, const struct context *context, struct error *err);
/* Then this, which fails if one of the projects has no such tool. */
int tool_check(struct tool *tool, const struct projects *projects, struct error *err);
/* Reads the tool's settings for the project whose files are next. */
int tool_choose(struct tool *tool, const struct project *project, struct error *err);
/* Runs it on the copies, in their directory, and returns its exit code. */
int tool_run(const struct tool *tool, const struct copies *copies, struct error *err);
/* Whether an exit code means that the tool could not start or was killed, so that no further file is opened. */
static inline bool tool_was_stopped(int code)
{
	return code >= 126;
}
void tool_free(struct tool *tool);
