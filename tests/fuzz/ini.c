/*
 * A file of settings, as the config and as a profile, and each of its lines as a path to expand. The reader of the
 * shell script's format, which runs bash, is not linked in.
 */
#include "config/ini.h"

#include "base/sys/fd.h"
#include "config/config_file.h"
#include "config/expand.h"
#include "policy.h"

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	clearenv();
	return setenv("A", "/a/../b", 1) | setenv("R", "relative", 1) | setenv("E", "", 1);
}

static void check_agent(const struct agent *agent)
{
	vec_each(place, &agent->places)
		assert(is_plain_path(*place));
	vec_each(state, &agent->states) {
		assert(is_plain_path(state->path));
		vec_each(entry, &state->entries)
			assert(is_plain_path(entry->source) && !strchr(entry->name, '/') &&
			       !text_is_one_of(entry->name, ARGV("", ".", "..")));
	}
}

static void check_sections(const struct sections *sections)
{
	vec_each(agent, &sections->agents)
		check_agent(agent);
	vec_each(sidecar, &sections->sidecars) {
		check_name(sidecar->name);
		check_mounts(&sidecar->mounts);
		check_variables(&sidecar->env);
		assert(sidecar->port >= 0 && sidecar->port <= UINT16_MAX);
	}
	vec_each(docs, &sections->docs)
		check_name(docs->name);

	AUTO(error) err = { 0 };
	if (!succeeded(sections_check(sections, &err), &err))
		return;
	vec_each(sidecar, &sections->sidecars)
		assert(sidecar->command.len && !sidecar->port == (sidecar->transport.value == TRANSPORT_STDIO));
}

/* The line that is blamed is the first at fault: those above it are accepted. */
static void check_blame(const char *text, struct ini_source source, const char *complaint)
{
	assert(text_after(complaint, "file:"));
	long line = strtol(complaint + strlen("file:"), NULL, 10);
	const char *end = text;
	assert(line > 0);
	while (--line) {
		end = strchr(end, '\n');
		assert(end);
		end++;
	}
	AUTO_FREE char *above = xstrndup(text, (size_t)(end - text));
	AUTO(policy) policy = POLICY_INIT;
	AUTO(error) err = { 0 };
	int result = policy_read_ini(&policy, above, source, &err);
	assert(result == 0);
}

/* A mount whose variable is not set must name no path, which rw-create would make. */
static void check_unset(const char *text, const struct mount_rules *mounts)
{
	vec_each(rule, mounts)
		assert(*rule->source != '/' || strstr(text, "set)") ||
		       (!strstr(rule->source, "not set)") && !strstr(rule->dest, "not set)")));
}

static void try_source(const char *text, struct ini_source source)
{
	AUTO(policy) policy = POLICY_INIT;
	AUTO(error) err = { 0 };
	if (!succeeded(policy_read_ini(&policy, text, source, &err), &err)) {
		check_blame(text, source, err.text);
		return;
	}
	assert(policy.action == ACTION_RUN && !policy.command.len && !policy.projects.len);
	assert(!policy.force && !policy.sync_risky && !policy.as_root);
	assert(source.profile ? !policy.agent.name : !policy.sections.agents.len);
	check_unset(text, &policy.mounts);
	check_sections(&policy.sections);
	check_policy(&policy);
}

static void try_expansion(const char *text)
{
	AUTO(strv) names = { 0 };
	expand_list_variables(text, &names);
	bool all_set = true;
	vec_each(name, &names)
		all_set &= text_is_one_of(*name, ARGV("A", "R"));
	AUTO_FREE char *path = expand_path(text, "/home/me");
	AUTO_FREE char *usual = expand_defaults(text, "/home/me");
	assert(path || (!usual && !all_set));
	assert(names.len || same_text(path, usual));
	assert(!path || all_set || strstr(text, ":-"));

	AUTO(buf) doubled = { 0 };
	for (const char *at = text; *at; at++)
		buf_add(&doubled, *at == '$' ? "$$" : at, *at == '$' ? 2 : 1);
	AUTO_FREE char *literal = expand_path(buf_text(&doubled), "~");
	assert(same_text(literal, text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	AUTO_FD int file = memory_file(data, len);
	AUTO_FREE char *path = fd_path(file);
	AUTO(error) err = { 0 };
	AUTO_FREE char *text = settings_read(path, "file", &err);
	assert(!text == (err.text != NULL) && !text == (memchr(data, '\0', len) != NULL));
	if (!text)
		return 0;
	assert(!strchr(text, '\r'));
	try_source(text, (struct ini_source){ "file", RANK_CONFIG });
	try_source(text, (struct ini_source){ "file", RANK_PROFILE, "mine" });

	AUTO(strv) lines = { 0 };
	strv_split(&lines, text, strlen(text), '\n');
	vec_each(line, &lines)
		try_expansion(*line);
	return 0;
}
