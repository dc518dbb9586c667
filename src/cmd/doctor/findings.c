#include "cmd/doctor/findings.h"

#include "base/text.h"
#include "cmd/ui/json.h"

static const char *const grade_words[] = { "ok", "skipped", "warning", "failed" };

void findings_add_fault(struct findings *findings, const char *name, const char *effect, const struct error *err)
{
	const char *advice = strstr(err->text, "; ");
	vec_push(findings,
		 (struct finding){ xstrdup(name), effect ? GRADE_WARNING : GRADE_FAILED,
				   advice ? xstrndup(err->text, (size_t)(advice - err->text)) : xstrdup(err->text),
				   effect, advice ? xstrdup(advice + 2) : NULL });
}

size_t findings_count(const struct findings *findings, enum grade grade)
{
	size_t count = 0;
	vec_each(finding, findings)
		count += finding->grade == grade;
	return count;
}

void findings_free(struct findings *findings)
{
	vec_each(finding, findings) {
		free(finding->name);
		free(finding->detail);
		free(finding->fix);
	}
	free(findings->items);
}

static void print_aside(const struct view *view, const char *label, const char *text)
{
	if (!text)
		return;
	view_printf(view, STYLE_PLAIN, "%8s%s: %s", "", label, text);
	view_end_line(view);
}

void render_findings(const struct view *view, const struct findings *findings, bool quiet)
{
	static const enum style styles[] = { STYLE_GREEN, STYLE_FAINT, STYLE_YELLOW, STYLE_RED };
	vec_each(finding, findings) {
		if (quiet && finding->grade < GRADE_WARNING)
			continue;
		view_printf(view, styles[finding->grade], "%-7s", grade_words[finding->grade]);
		view_printf(view, STYLE_PLAIN, " %-17s %s", finding->name, finding->detail);
		view_end_line(view);
		print_aside(view, "so", finding->effect);
		print_aside(view, "fix", finding->fix);
	}

	size_t failed = findings_count(findings, GRADE_FAILED);
	size_t warnings = findings_count(findings, GRADE_WARNING);
	if (failed)
		fprintf(view->out, "\n%zu check%s failed; agentwrap will not work until that is fixed.\n", failed,
			plural(failed));
	else if (warnings)
		fprintf(view->out, "\nagentwrap works here, with %zu warning%s.\n", warnings, plural(warnings));
	else if (!quiet)
		fputs("\nagentwrap works here.\n", view->out);
}

void render_findings_json(const struct view *view, const struct findings *findings)
{
	json_t *checks = json_array();
	vec_each(finding, findings)
		json_array_append_new(
			checks, json_pack("{ss ss so so so}", "name", finding->name, "status",
					  grade_words[finding->grade], "detail", json_text(finding->detail),
					  "effect", json_text(finding->effect), "fix", json_text(finding->fix)));
	json_print(view, json_pack("{sb ss so}", "ok", !findings_count(findings, GRADE_FAILED), "version", VERSION,
				   "checks", checks));
}
