#include "agent/tell.h"

#include "agent/bridge.h"
#include "base/words.h"
#include "plan/environment.h"

/* Names and paths hold nothing that needs quoting; policy/sections.h sees to that. */
static char *describe_servers(const struct granting *granting, const struct agent *agent)
{
	AUTO(strv) servers = { 0 };
	vec_each(sidecar, &granting->facts->policy->sections.sidecars) {
		const char *form = sidecar->transport.value == TRANSPORT_HTTP ? agent->mcp_http : agent->mcp_stdio;
		AUTO_FREE char *command = bridge_path(sidecar->name);
		AUTO_FREE char *url =
			xasprintf("http://127.0.0.1:%d%s", sidecar->port, sidecar->path ? sidecar->path : "/mcp");
		if (form)
			strv_take(&servers, words_fill(form, ARGV("@NAME@", sidecar->name, "@COMMAND@", command,
								  "@URL@", url)));
		else if (agent == granting->facts->policy->runs)
			report_note(granting->report, "profile %s has no way to tell it of the sidecar %s",
				    agent->name, sidecar->name);
	}
	return words_join(&servers, ", ");
}

void tell_agent(struct granting *granting, const struct agent *agent)
{
	struct plan *plan = granting->plan;
	AUTO_FREE char *servers = describe_servers(granting, agent);
	AUTO_FREE char *file = xasprintf(BRIDGE_DIR "%s.json", agent->name);
	const char *const *marks = ARGV("@SERVERS@", servers, "@FILE@", file);
	if (!*servers)
		return;
	if (agent->mcp_file) {
		AUTO_FREE char *contents = words_fill(agent->mcp_file, marks);
		plan_add(plan, STEP_FILE, file, contents, agent->origin);
	}
	if (agent->mcp_variable)
		plan_set_variable(plan, agent->mcp_variable, file, agent->origin.label);
	vec_each(word, &agent->mcp_words)
		if (agent == granting->facts->policy->runs)
			strv_take(&plan->profile_words, words_fill(*word, marks));
}
