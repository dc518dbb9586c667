#include "run/agent/instructions.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "config/embedded.h"

/* The user's file stays as it is planned if it cannot be read whole. */
static bool read_own(const struct plan *plan, const char *place, struct buf *text)
{
	const struct step *own = NULL;
	vec_each(step, &plan->steps)
		if (streq(step->dest, place))
			own = step;
	if (!own)
		return true;
	AUTO_FD int file = own->kind == STEP_RO ? file_open_regular(AT_FDCWD, own->source) : -1;
	return file >= 0 && read_all(file, SMALL_FILE_LIMIT, text) == 0;
}

void agent_instructions_plan(struct grant_context *context)
{
	vec_each(state, &context->facts->states) {
		const char *name = state->rule->instructions;
		AUTO_FREE char *place = name ? path_join(state->real, name) : NULL;
		AUTO(buf) text = { 0 };
		if (!place || facts_try_skip(context->facts, place) || facts_withholds(context->facts, place) ||
		    !read_own(context->plan, place, &text))
			continue;
		buf_printf(&text, "%s%s", text.len ? "\n\n" : "", shipped_instructions);
		plan_add_file(context->plan, place, &text,
			      (struct origin){ RANK_BUILT_IN, state->rule->origin.label });
	}
}
