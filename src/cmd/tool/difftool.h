/* --difftool: shows each changed file in the user's diff tool, and puts the user's edits into the sandbox. */
#pragma once

#include "cmd/tool/tool.h"

/*
 * Comes before a review is printed. It takes in the edits that wait, and with a tool opens each changed file in it.
 * Returns 0, or EXIT_NOT_ALL_DONE if the tool was stopped or an edit did not reach the sandbox.
 */
int difftool_review(struct context *context, struct tool *tool, struct projects *projects, struct error *err);

/*
 * Takes in the edits that had to wait, because the sandbox was running or agentwrap was killed. It locks a sandbox
 * for that unless the caller has. Returns false, having told the user, if one has not reached its sandbox.
 */
bool difftool_take_edits(struct context *context, struct projects *projects);
