#include "cmd/run/engine.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "config/embedded.h"
#include "plan/environment.h"
#include "plan/host/kernel.h"
#include "state/session.h"

static int engine_for(const struct context *context, const struct sandbox *sandbox, const struct error *no_fuse,
		      struct error *err)
{
	enum backend asked = (enum backend)context->policy->backend.value;
	enum engine wanted =
		asked == BACKEND_KERNEL || (asked == BACKEND_AUTO && no_fuse->text) ? ENGINE_KERNEL : ENGINE_FUSE;
	bool bound = sandbox_has_layer(sandbox);
	enum engine engine = bound ? sandbox->engine : wanted;

	if (engine == ENGINE_FUSE && no_fuse->text && bound)
		return fail(err, "%s has pending changes that the fuse engine wrote, but %s; or sync them first",
			    sandbox->label, no_fuse->text);
	if (engine == ENGINE_FUSE && no_fuse->text)
		return fail(err, "%s; or use --backend=kernel", no_fuse->text);
	if (engine != wanted && asked != BACKEND_AUTO)
		report_note(context->report,
			    "%s keeps the %s engine, which wrote its pending changes, until they are synced",
			    sandbox->label, engine_names[engine]);
	if (asked == BACKEND_AUTO && no_fuse->text)
		report_detail(context->report, "using the kernel engine: %s", no_fuse->text);
	else if (engine == ENGINE_KERNEL)
		report_detail(context->report, "using the kernel engine: %s",
			      asked == BACKEND_KERNEL ? "it was asked for" : "it wrote the pending changes");
	return (int)engine;
}

static bool has_fuse_layer(const struct projects *projects)
{
	vec_each(project, projects)
		project_each_shown_layer(layer, project)
			if (layer->sandbox.engine == ENGINE_FUSE && sandbox_has_layer(&layer->sandbox))
				return true;
	return false;
}

static struct sandbox *sandbox_of(struct projects *projects, const struct step *step,
				  struct redacted_layer **redacted)
{
	vec_each(project, projects)
		project_each_shown_layer(layer, project)
			if (step->kind == STEP_PROJECT && streq(layer->sandbox.project, step->source)) {
				*redacted = project_redacted(project, layer);
				return &layer->sandbox;
			}
	return NULL;
}

int choose_engines(const struct context *context, struct projects *projects, const struct plan *plan,
		   const char *session, struct overlays *overlays, struct error *err)
{
	AUTO(error) no_fuse = { 0 };
	bool is_bound = has_fuse_layer(projects);
	overlays->may_fall_back = !is_bound && context->policy->backend.value == BACKEND_AUTO;
	if (is_bound || context->policy->backend.value != BACKEND_KERNEL)
		overlays->fuse_program = kernel_find_fuse(&no_fuse);

	vec_each(project, projects)
		project_each_shown_layer(layer, project) {
			struct sandbox *sandbox = &layer->sandbox;
			int engine = engine_for(context, sandbox, &no_fuse, err);
			if (engine < 0 || (project->files.sandbox.locked &&
					   sandbox_set_engine(sandbox, (enum engine)engine, err) < 0))
				return -1;
			sandbox->engine = (enum engine)engine;
		}

	vec_each(step, &plan->steps) {
		if (!step_is_overlay(step))
			continue;
		struct redacted_layer *redacted = NULL;
		struct sandbox *own = sandbox_of(projects, step, &redacted);
		struct overlay overlay = { .step = step,
					   .engine = (own ? own : &projects->items->files.sandbox)->engine,
					   .hidden = own ? &own->hidden : NULL,
					   .sandbox = own,
					   .redacted = redacted };
		if (step->layer) {
			overlay.dir = xstrdup(step->layer);
		} else if (own) {
			overlay.dir =
				path_join(own->path, context->policy->mode.value == MODE_DISCARD ? THROWAWAY : "");
		} else {
			const char *source = step->stands_for ? step->stands_for : step->source;
			overlay.dir = session_overlay_path(session, source, step->dest, overlay.engine);
			overlay.kernel_dir = session_overlay_path(session, source, step->dest, ENGINE_KERNEL);
		}
		vec_push(overlays, overlay);
	}
	return 0;
}

void engine_plan_polling(const struct policy *policy, const struct overlays *overlays, struct plan *plan)
{
	AUTO(strv) lines = { 0 };
	vec_each(overlay, overlays)
		if (!policy->clear_env && overlay->sandbox && overlay->engine == ENGINE_KERNEL && !lines.len)
			shipped_lines(shipped_polling, &lines);
	vec_each(line, &lines) {
		char *value = *line;
		const char *name = strsep(&value, "=");
		if (!plan_variable(plan, name))
			plan_set_variable(plan, name, value, "kernel engine");
	}
}
