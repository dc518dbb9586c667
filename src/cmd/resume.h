/* --resume: what a run leaves for it. */
#pragma once

#include "cmd/actions.h"

/* At the start of a run on these paths. */
int resume_record(const struct context *context, const struct projects *projects, const struct strv *paths,
		  struct error *err);

/* At its end. An agent's own advice would continue the conversation outside the sandbox. */
void resume_advise(const struct context *context, const struct strv *paths);
