/* What a run does once its command has ended. */
#pragma once

#include "cmd/actions.h"

/* Says what changed, or does what --after asks. The projects are locked and normalized. */
int after_run(struct context *context, struct projects *projects, struct error *err);
