/* --unlock: clears the lock that a dead run left. */
#include "cmd/project/open.h"
#include "cmd/ui/json.h"
#include "state/lock.h"

/* Taking the lock shows that its holder is dead, and releasing it removes the file. Returns 1 if there was one. */
static int unlock(const struct context *context, struct sandbox *sandbox, struct error *err)
{
	bool stale = sandbox->dir >= 0 && sandbox_has_lock_file(sandbox);
	bool dry_run = context->policy->dry_run;
	pid_t holder = stale && dry_run ? sandbox_holder(sandbox) : 0;
	if (holder)
		return fail(err, "%s is wrapped by pid %d, which is alive; stop it first", sandbox->label, holder);
	if (sandbox->dir >= 0 && !dry_run && sandbox_lock(sandbox, err) < 0)
		return -1;
	sandbox_unlock(sandbox);

	if (stale)
		report_note(context->report, "%s the stale lock of %s", dry_run ? "would clear" : "cleared",
			    sandbox->label);
	else
		report_note(context->report, "%s is not locked", sandbox->label);
	return stale;
}

int cmd_unlock(struct context *context, struct error *err)
{
	AUTO(projects) projects = { 0 };
	if (projects_look_up(context, &projects, NULL, err) < 0)
		return -1;

	json_auto_t *results = json_array();
	vec_each(project, &projects) {
		int cleared = unlock(context, &project->files.sandbox, err);
		if (cleared < 0)
			return -1;
		json_array_append_new(results, json_sandbox_result(&project->files.sandbox, "cleared", cleared));
	}
	if (context->policy->json)
		json_print(&context->view, json_pack("{sO}", "projects", results));
	return 0;
}
