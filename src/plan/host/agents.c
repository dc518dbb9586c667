#include "plan/host/agents.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "base/words.h"
#include "config/variables.h"
#include "plan/host/agent_settings.h"
#include "plan/host/secrets.h"

/* A login may be a link to a place that the state's own mask does not cover, and so may the transcripts. */
static int mask_entries(struct facts *facts, const struct agent *agent, struct error *err)
{
	vec_each(state, &agent->states)
		vec_each(entry, &state->entries) {
			bool is_private = entry->kind == ENTRY_LOGIN || entry->kind == ENTRY_TRANSCRIPTS;
			AUTO_FREE char *real = is_private && file_exists(AT_FDCWD, entry->source)
						       ? realpath(entry->source, NULL)
						       : NULL;
			if (real && !facts_hides(facts, real, "/") &&
			    secrets_add(facts, real, agent->origin, err) < 0)
				return -1;
		}
	return 0;
}

static bool is_inside_another(const struct strv *places, const char *place)
{
	vec_each(other, places)
		if (path_inside(place, *other))
			return true;
	return false;
}

static void note_exposure(const struct facts *facts, const char *place, const char *real, struct strv *exposed)
{
	AUTO_FREE char *label = path_abbreviate(place, facts->user->home);
	vec_each(mount, &facts->mounts)
		if (mount->kind == MOUNT_RW && mount->origin.rank == RANK_CONFIG &&
		    path_within(mount->source, real) && !strv_has(exposed, label))
			strv_add(exposed, label);
}

/* State that is part of a project, as in a repository of dotfiles, is there to be edited. Its logins are not. */
static int mask_agent(struct facts *facts, const struct agent *agent, struct strv *exposed, struct error *err)
{
	vec_each(place, &agent->places) {
		if (is_inside_another(&agent->places, *place))
			continue;
		size_t index = facts->secrets.len;
		if (secrets_add(facts, *place, agent->origin, err) < 0)
			return -1;
		if (facts->secrets.len == index)
			continue;
		const char *real = facts->secrets.items[index].path;
		note_exposure(facts, *place, real, exposed);
		if (path_within_any(real, facts->projects))
			secret_free(&facts->secrets.items[--facts->secrets.len]);
	}
	return mask_entries(facts, agent, err);
}

/* Whether the user has put something of their own choice where the state would go. */
static bool is_mounted(const struct facts *facts, const struct agent *agent, const char *path, const char *real)
{
	vec_each(mount, &facts->mounts)
		if (streq(mount->dest, real) ||
		    (strv_has(&agent->places, mount->dest) && path_within(path, mount->dest)))
			return true;
	return false;
}

/* With such a variable set anew inside, the agent will not look where the host has its state. */
static bool is_redirected(const struct policy *policy, const struct state_rule *state)
{
	vec_each(name, &state->moved_by) {
		const char *inside = policy_value(policy, *name);
		if (inside && !same_text(inside, getenv(*name)))
			return true;
	}
	return false;
}

static bool is_only_read(const struct state_rule *state)
{
	vec_each(entry, &state->entries)
		if (entry->kind != ENTRY_RO)
			return false;
	return state->entries.len;
}

static int add_state(struct facts *facts, const struct agent *agent, const struct state_rule *state,
		     struct error *err)
{
	AUTO(resolved) found = { 0 };
	bool exists = resolve(state->path, &found) == 0;
	if (!exists)
		replace_text(&found.real, resolve_loosely(state->path));
	if ((!exists && is_only_read(state)) || is_mounted(facts, agent, state->path, found.real) ||
	    is_redirected(facts->policy, state) || strv_has(facts->projects, found.real) ||
	    facts_try_skip(facts, state->path))
		return 0;

	const char *link = facts_planted_link(facts, &found);
	if (link)
		return fail(err, "%s is a link that a sandbox could have planted; remove it", link);
	if (exists && found.type != S_IFDIR)
		return fail(err, "%s is not a directory; move it away", state->path);
	if (path_within(facts->user->real_home, found.real) || path_within(found.real, facts->user->real_state))
		return fail(err, "%s cannot be an agent's own; give it a directory to itself", state->path);
	vec_each(entry, &state->entries)
		facts_try_skip(facts, entry->source);
	facts_add_links(facts, &found, state->origin.label);
	vec_push(&facts->states, (struct host_state){ agent, state, take_ptr(&found.real) });
	return 0;
}

static int add_agent(struct facts *facts, const struct agent *agent, struct error *err)
{
	vec_push(&facts->agents, agent);
	vec_each(state, &agent->states)
		if (add_state(facts, agent, state, err) < 0)
			return fail_context(err, "%s", state->origin.label);
	return 0;
}

int gather_agents(struct facts *facts, struct report *report, struct error *err)
{
	const struct policy *policy = facts->policy;
	AUTO(strv) exposed = { 0 };
	vec_each(agent, &policy->known)
		if (mask_agent(facts, agent, &exposed, err) < 0)
			return fail_context(err, "%s", agent->origin.label);
	AUTO_FREE char *names = words_join(&exposed, ", ");
	if (exposed.len)
		report_warning(
			report,
			"the config mounts %s read-write: the sandbox can read those logins, and plant settings "
			"that run commands when the agent next starts on the host",
			names);

	vec_each(agent, &policy->sections.agents)
		if (add_agent(facts, agent, err) < 0)
			return -1;
	vec_each(state, &facts->states)
		agent_settings_gather(facts, state, report);
	return 0;
}

void host_state_free(struct host_state *state)
{
	vec_each(dir, &state->transcripts) {
		free(dir->name);
		free(dir->source);
		free(dir->owner);
	}
	vec_each(memory, &state->memory) {
		free(memory->name);
		free(memory->source);
		free(memory->owner);
	}
	vec_each(copy, &state->copies) {
		free(copy->name);
		free(copy->source);
		free(copy->stamp);
		strv_free(&copy->withheld);
		buf_free(&copy->text);
	}
	free(state->transcripts.items);
	free(state->memory.items);
	free(state->copies.items);
	free(state->real);
}
