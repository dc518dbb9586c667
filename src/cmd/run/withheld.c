#include "cmd/run/withheld.h"

#include "base/words.h"
#include "state/hide_patterns.h"
#include "sync/secrets/redact.h"

/* Git's logs only repeat a secret, and would crowd the line. */
static void add_files(const struct project *project, struct strv *names)
{
	project_each_shown_layer(layer, project)
		vec_each(path, &project_redacted(project, layer)->withheld)
			if (redact_format_of(*path) != FORMAT_GIT_LOG &&
			    !hidden_covers(&layer->sandbox.hidden, *path, false))
				strv_take(names, path_join(project_layer_prefix(project, layer), *path));
}

void withheld_report(const struct facts *facts, const struct plan *plan, const struct projects *projects,
		     struct report *report)
{
	enum { NAMED = 5 };
	AUTO(strv) names = { 0 };
	strv_extend(&names, &plan->withheld);
	strv_sort(&names);
	vec_each(project, projects)
		add_files(project, &names);
	strv_merge(&names, &facts->withheld);
	size_t more = names.len > NAMED + 1 && report->verbosity != VERBOSITY_VERBOSE ? names.len - NAMED : 0;
	AUTO_FREE char *first = words_join(&(struct strv){ names.items, names.len - more }, ", ");
	AUTO_FREE char *rest = more ? xasprintf(" and %zu more (see --verbose)", more) : xstrdup("");
	if (names.len)
		report_note(report, "withheld the secrets in %s%s; --keep-env NAME passes one", first, rest);
}
