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

/* One is named however long it is, and so is the last, since counting it would take as much room. */
static size_t count_fitting(const struct strv *names)
{
	enum { WIDTH = 32 };
	size_t count = 0;
	for (size_t width = 0; count < names->len; count++) {
		width += strlen(names->items[count]) + strlen(", ");
		if (count && width > WIDTH && count + 1 < names->len)
			break;
	}
	return count;
}

/* Files come first: a missing variable is soon noticed, and a file that lacks something is not. */
void withheld_report(const struct facts *facts, const struct plan *plan, const struct projects *projects,
		     struct report *report)
{
	AUTO(strv) names = { 0 };
	AUTO(strv) variables = { 0 };
	vec_each(project, projects)
		add_files(project, &names);
	strv_extend(&variables, &plan->withheld);
	vec_each(name, &facts->withheld)
		strv_add(strchr(*name, '/') ? &names : &variables, *name);
	strv_sort_unique(&variables);
	strv_extend(&names, &variables);
	size_t more = report->verbosity == VERBOSITY_VERBOSE ? 0 : names.len - count_fitting(&names);
	AUTO_FREE char *first = words_join(&(struct strv){ names.items, names.len - more }, ", ");
	AUTO_FREE char *rest = more ? xasprintf(" and %zu more", more) : xstrdup("");
	if (names.len)
		report_note(report, "withheld the secrets in %s%s; --keep-env NAME passes one", first, rest);
}
