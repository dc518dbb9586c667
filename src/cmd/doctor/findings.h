/* What --doctor found, as text or JSON. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "cmd/ui/view.h"

enum grade {
	GRADE_OK,
	GRADE_SKIPPED, /* it builds on a check that did not pass */
	GRADE_WARNING, /* agentwrap works, safely, without it */
	GRADE_FAILED,
};

struct finding {
	char *name;
	enum grade grade;
	char *detail;
	const char *effect; /* what goes without it; or NULL */
	char *fix;          /* or NULL */
};

NAMED_VEC(findings, struct finding);

/* The advice in err is the fix. Without an effect, the fault is fatal. */
void findings_add_fault(struct findings *findings, const char *name, const char *effect, const struct error *err);
size_t findings_count(const struct findings *findings, enum grade grade);
void findings_free(struct findings *findings);

/* With quiet, what passed is left out. */
void render_findings(const struct view *view, const struct findings *findings, bool quiet);
void render_findings_json(const struct view *view, const struct findings *findings);
