#include "run/agent/mcp_config.h"

#include "base/path.h"
#include "base/sys/tree.h"
#include "base/words.h"
#include "plan/environment.h"
#include "run/agent/sidecar_stdio.h"

/* Names and paths hold nothing that needs quoting; config/sections.h sees to that. */
static char *describe_servers(const struct grant_context *context, const struct agent *agent)
{
	AUTO(strv) servers = { 0 };
	vec_each(sidecar, &context->facts->policy->sections.sidecars) {
		const char *form = sidecar->transport.value == TRANSPORT_HTTP ? agent->mcp_http : agent->mcp_stdio;
		AUTO_FREE char *command = sidecar_stdio_path(sidecar->name);
		AUTO_FREE char *url =
			xasprintf("http://127.0.0.1:%d%s", sidecar->port, sidecar->path ? sidecar->path : "/mcp");
		if (form)
			strv_take(&servers, words_fill(form, ARGV("@NAME@", sidecar->name, "@COMMAND@", command,
								  "@URL@", url)));
		else if (agent == context->facts->policy->runs)
			report_note(context->report, "profile %s has no way to tell it of the sidecar %s",
				    agent->name, sidecar->name);
	}
	return words_join(&servers, ", ");
}

/* A directory that is shown read-only has no room for one more entry, so it is rebuilt with the same ones. */
static int make_room(struct grant_context *context, const char *path, struct origin origin, struct error *err)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int dir = plan_has_place(context->plan, path) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (dir >= 0 && dir_list(dir, &names) < 0)
		return fail_errno(err, "cannot list %s", path);
	plan_add(context->plan, STEP_TMPFS, path, NULL, origin)->mode = 0700;
	vec_each(name, &names) {
		AUTO_FREE char *entry = path_join(path, *name);
		if (grant_show(context, STEP_RO, entry, entry, origin, err) < 0)
			return -1;
	}
	return 0;
}

/* Leaves *file NULL if its place is in state that the run does not provide. */
static int place_file(struct grant_context *context, const struct agent *agent, char **file, struct error *err)
{
	if (!agent->mcp_place) {
		*file = xasprintf(SIDECAR_STDIO_DIR "%s.json", agent->name);
		return 0;
	}
	vec_each(state, &context->facts->states) {
		if (state->rule != agent->states.items)
			continue;
		AUTO_FREE char *top =
			xasprintf("%s/%.*s", state->real, (int)strcspn(agent->mcp_place, "/"), agent->mcp_place);
		*file = path_join(state->real, agent->mcp_place);
		return make_room(context, top, (struct origin){ RANK_BUILT_IN, agent->origin.label }, err);
	}
	report_warning(context->report,
		       "%s learns of sidecars through its state, which the profile does not provide here; "
		       "drop what mounts or skips it",
		       agent->name);
	return 0;
}

int mcp_config_plan(struct grant_context *context, const struct agent *agent, struct error *err)
{
	struct plan *plan = context->plan;
	AUTO_FREE char *servers = describe_servers(context, agent);
	AUTO_FREE char *file = NULL;
	if (*servers && place_file(context, agent, &file, err) < 0)
		return -1;
	if (!file)
		return 0;

	const char *const *marks = ARGV("@SERVERS@", servers, "@FILE@", file);
	if (agent->mcp_file) {
		AUTO_FREE char *contents = words_fill(agent->mcp_file, marks);
		plan_add(plan, STEP_FILE, file, contents, (struct origin){ RANK_BUILT_IN, agent->origin.label });
	}
	if (agent->mcp_variable)
		plan_set_variable(plan, agent->mcp_variable, file, agent->origin.label);
	vec_each(word, &agent->mcp_words)
		if (agent == context->facts->policy->runs)
			strv_take(&plan->profile_words, words_fill(*word, marks));
	return 0;
}
