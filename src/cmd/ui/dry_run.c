#include "cmd/ui/dry_run.h"

#include "base/escape.h"
#include "base/text.h"
#include "cmd/ui/json.h"

static const char *shown_source(const struct step *step)
{
	return step->kind == STEP_FILE ? NULL : step->source;
}

static const char *network_origin(const struct plan *plan)
{
	return plan->network.origin.label ? plan->network.origin.label : "built-in";
}

static int name_length(const struct variable *variable)
{
	return (int)strcspn(variable->text, "=");
}

static void heading(const struct view *view, const char *title)
{
	view_printf(view, STYLE_BOLD, "%s:", title);
}

static void end_with_origin(const struct view *view, const char *origin)
{
	view_printf(view, STYLE_FAINT, "  (%s)", origin);
	view_end_line(view);
}

static void list_remarks(const struct view *view, const char *title, const struct remarks *remarks)
{
	if (remarks->len) {
		heading(view, title);
		view_end_line(view);
	}
	vec_each(remark, remarks) {
		view_printf(view, STYLE_PLAIN, "  %-10s %s", remark->name, remark->detail);
		end_with_origin(view, remark->origin.label);
	}
}

void render_plan(const struct view *view, const struct plan *plan, const char *engine)
{
	heading(view, "mounts");
	view_end_line(view);
	vec_each(step, &plan->steps) {
		const char *source = shown_source(step);
		view_printf(view, STYLE_PLAIN, "  %-8s %s", step_names[step->kind], step->dest);
		if (source && !streq(source, step->dest))
			view_printf(view, STYLE_PLAIN, " %s %s", step->kind == STEP_SYMLINK ? "->" : "from",
				    source);
		end_with_origin(view, step->origin.label);
	}

	heading(view, "environment");
	view_end_line(view);
	vec_each(variable, &plan->environment) {
		view_printf(view, STYLE_PLAIN, "  %.*s", name_length(variable), variable->text);
		end_with_origin(view, variable->origin);
	}

	heading(view, "network");
	view_printf(view, STYLE_PLAIN, " %s", network_words[plan->network.value]);
	end_with_origin(view, network_origin(plan));
	list_remarks(view, "grants", &plan->grants);
	list_remarks(view, "terms", &plan->terms);
	heading(view, "engine");
	view_printf(view, STYLE_PLAIN, " %s", engine);
	view_end_line(view);
	heading(view, "directory");
	view_printf(view, STYLE_PLAIN, " %s", plan->cwd);
	view_end_line(view);
	heading(view, "command");
	vec_each(word, &plan->argv) {
		AUTO_FREE char *quoted = escape_shell(*word);
		view_printf(view, STYLE_PLAIN, " %s", quoted);
	}
	view_end_line(view);
}

static json_t *remarks_as_json(const struct remarks *remarks)
{
	json_t *list = json_array();
	vec_each(remark, remarks)
		json_array_append_new(list, json_pack("{ss so so}", "name", remark->name, "detail",
						      json_text(remark->detail), "origin",
						      json_text(remark->origin.label)));
	return list;
}

void render_plan_json(const struct view *view, const struct plan *plan, const char *engine)
{
	json_t *mounts = json_array();
	vec_each(step, &plan->steps)
		json_array_append_new(mounts,
				      json_pack("{ss so so so}", "kind", step_names[step->kind], "dest",
						json_text(step->dest), "source", json_text(shown_source(step)),
						"origin", json_text(step->origin.label)));
	json_t *environment = json_array();
	vec_each(variable, &plan->environment) {
		AUTO_FREE char *name = xstrndup(variable->text, (size_t)name_length(variable));
		json_array_append_new(environment, json_pack("{so so}", "name", json_text(name), "origin",
							     json_text(variable->origin)));
	}
	json_t *command = json_array();
	vec_each(word, &plan->argv)
		json_array_append_new(command, json_text(*word));

	json_print(view, json_pack("{so so s{ss so} so so ss so so}", "mounts", mounts, "environment", environment,
				   "network", "mode", network_words[plan->network.value], "origin",
				   json_text(network_origin(plan)), "grants", remarks_as_json(&plan->grants),
				   "terms", remarks_as_json(&plan->terms), "engine", engine, "directory",
				   json_text(plan->cwd), "command", command));
}
