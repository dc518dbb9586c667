/* --import: brings commits over without the files that the sandbox has not committed. */
#pragma once

#include "sync/project.h"

/*
 * After a review. Each branch's update is then carried, has a landing, or has an objection that says why neither.
 * The project wants settling afterwards.
 */
int import_commits(struct project *project, enum import how, struct error *err);

/*
 * Then: where those commits record a submodule's, chooses the files of the submodules' repositories that only the
 * sandbox has, less the held ones. Returns 1 if it chose any, else 0.
 */
int import_choose_submodules(struct project *project, struct error *err);
