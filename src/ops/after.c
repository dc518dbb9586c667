#include "ops/after.h"

#include "base/escape.h"
#include "base/text.h"

int after_run(struct context *context, struct projects *projects, struct error *err)
{
	if (context->report->verbosity == VERBOSITY_QUIET)
		return 0;

	size_t changes = 0;
	AUTO(buf) labels = { 0 };
	AUTO(buf) words = { 0 };
	vec_each(project, projects) {
		if (project_review(project, context->policy, err) < 0)
			return -1;
		changes += project_count_changes(project);
		AUTO_FREE char *word = escape_shell(project->files.sandbox.project);
		buf_printf(&labels, "%s%s", labels.len ? ", " : "", project->files.sandbox.label);
		buf_printf(&words, " %s", word);
	}
	if (changes)
		report_note(context->report, "%zu change%s pending; review with: agentwrap --check-diff%s", changes,
			    plural(changes), words.data);
	else
		report_note(context->report, "no changes in %s", labels.data);
	return 0;
}
