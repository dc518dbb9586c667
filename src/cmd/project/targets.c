#include "cmd/project/targets.h"

#include <sys/file.h>

#include "cmd/project/open.h"

static int open_box(struct targets *targets, struct context *context, int lock, struct error *err)
{
	const char *name = context->policy->box.name;
	if (state_open(&context->state, context->user, false, err) < 0)
		return -1;
	owner_override_modes(&context->owner);
	if (box_open(&targets->box, &context->state, name, lock, err) < 0)
		return -1;
	if (targets->box.dir < 0)
		return fail(err, "there is no box %s; --list=boxes shows those that there are", name);
	vec_push(targets, (struct target){ .box = &targets->box });
	return 0;
}

int targets_find(struct targets *targets, struct context *context, bool exclusive, struct error *err)
{
	if (policy_names_box(context->policy))
		return open_box(targets, context, exclusive ? LOCK_EX | LOCK_NB : LOCK_SH, err);
	if (projects_look_up(context, &targets->projects, NULL, err) < 0)
		return -1;
	vec_each(project, &targets->projects) {
		if (project->files.sandbox.dir < 0)
			return fail(err, "%s has no sandbox; --list shows those that there are",
				    project->files.sandbox.label);
		vec_push(targets, (struct target){ project });
	}
	return 0;
}

int targets_lock(struct targets *targets, struct context *context, struct error *err)
{
	if (policy_names_box(context->policy))
		return targets_find(targets, context, true, err);
	if (projects_open_normalized(context, &targets->projects, err) < 0)
		return -1;
	vec_each(project, &targets->projects)
		vec_push(targets, (struct target){ project });
	return 0;
}

json_t *targets_add_result(struct targets *targets, struct target target, const char *key, bool done,
			   const char *label)
{
	json_t *result =
		target.box ? json_pack("{ss so sb}", "box", target.box->name, "label", json_text(label), key, done)
			   : json_sandbox_result(&target.project->files.sandbox, key, done);
	if (label)
		json_object_set_new(result, "label", json_text(label));
	if (!targets->results)
		targets->results = json_array();
	json_array_append_new(targets->results, result);
	return result;
}

void targets_print_results(const struct targets *targets, const struct context *context)
{
	if (context->policy->json)
		json_print(&context->view,
			   json_pack("{sO}", targets->box.name ? "boxes" : "projects", targets->results));
}

void targets_free(struct targets *targets)
{
	free(targets->items);
	projects_free(&targets->projects);
	box_free(&targets->box);
	json_decref(targets->results);
}
