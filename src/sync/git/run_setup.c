#include "sync/git/run_setup.h"

#include "base/path.h"
#include "base/text.h"
#include "plan/environment.h"
#include "sync/git/alternates.h"
#include "sync/hide.h"

static const struct origin for_git = { RANK_BUILT_IN, "git" };

static bool is_already_mounted(const struct facts *facts, const char *dir)
{
	vec_each(project, facts->projects)
		if (path_within(dir, *project))
			return true;
	vec_each(rule, &facts->policy->mounts)
		if (rule->kind == MOUNT_MASK
			    ? path_within(dir, rule->source)
			    : streq(dir, rule->dest) || (rule->kind == MOUNT_RW && path_within(dir, rule->dest)))
			return true;
	return false;
}

static void add_file(struct facts *facts, const char *dir, const char *name)
{
	struct stat status;
	AUTO_FREE char *path = path_join(dir, name);
	if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) && !is_already_mounted(facts, path))
		facts_add_mount(facts, (struct host_mount){ .kind = MOUNT_RO,
							    .source = path,
							    .dest = path,
							    .type = S_IFREG,
							    .origin = for_git });
}

/* What git reads on its way up from a subdirectory. */
static void add_files_above(struct facts *facts, const struct project *project)
{
	AUTO_FREE char *dir = path_parent(project->files.sandbox.project);
	for (; path_within(dir, project->location.top); replace_text(&dir, path_parent(dir))) {
		add_file(facts, dir, ".git");
		add_file(facts, dir, ".gitignore");
		add_file(facts, dir, ".gitattributes");
	}
}

/* With the host's own index, a commit from a part of the work tree would record the deletion of all the rest. */
static bool suits_mode(const struct project *project, struct report *report)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	enum mode mode = (enum mode)project->policy->mode.value;
	if (mode != MODE_WRITE || streq(project->location.top, sandbox->project))
		return mode != MODE_NONE;
	if (!project->policy->chat)
		report_note(report, "git will not work inside, since the mode is write and %s is only a part of %s",
			    sandbox->label, project->location.top);
	return false;
}

/* Of projects that share a git directory, one with pending commits mounts it, in whichever order they are named. */
static bool yields_to_later(const struct projects *projects, const struct project *project)
{
	const struct sandbox *git = &project->git.sandbox;
	for (const struct project *later = project + 1; later <= vec_last(projects); later++)
		if (same_text(later->git.sandbox.project, git->project) && sandbox_has_layer(&later->git.sandbox))
			return !sandbox_has_layer(git);
	return false;
}

static void note_if_written(const struct facts *facts, const char *path, struct strv *roots)
{
	const char *root = written_root(&facts->written, path);
	if (root)
		strv_add(roots, root);
}

/* As the host has them: what is pending in a sandbox names nothing, nor does what one in the mode write has added.
 */
static void note_named(struct facts *facts, const struct project *project, struct report *report)
{
	AUTO(strv) named = { 0 };
	AUTO(strv) roots = { 0 };
	strv_take(&facts->configs.hook_dirs, path_join(project->location.common, "hooks"));
	gitdir_location_load_own_config(&project->location, facts->user->home, &facts->configs.git_settings);
	alternates_of_repository(project->location.common, &named);
	note_if_written(facts, project->files.sandbox.project, &roots);
	note_if_written(facts, project->location.common, &roots);
	vec_each(objects, &named) {
		AUTO_FREE char *real = resolve_loosely(*objects);
		if (!roots.len || written_borrowed(&facts->written, &roots, real))
			strv_add(&facts->configs.alternates, *objects);
		else if (!is_already_mounted(facts, real))
			report_warning(
				report,
				"git's alternates: %s is named by a file that a sandbox could have changed, so "
				"the sandbox does not get it; --mount-ro would show it",
				*objects);
		note_if_written(facts, real, &roots); /* It may have named the next. */
	}
}

void git_plan_mounts(struct projects *projects, struct facts *facts, struct report *report)
{
	vec_each(project, projects) {
		const char *dir = project->git.sandbox.project;
		project->siblings = facts->projects;
		if (project->location.common && !hide_covers_git(project) &&
		    project->policy->mode.value != MODE_NONE)
			note_named(facts, project, report);
		if (!dir || hide_covers_git(project) || !suits_mode(project, report) ||
		    is_already_mounted(facts, dir) || facts_try_skip(facts, dir))
			continue;
		bool is_first = !strv_has(&facts->git_dirs, dir) && !yields_to_later(projects, project);
		project->shows_git = is_first && policy_overlays(facts->policy);
		if (is_first)
			strv_add(&facts->git_dirs, dir);
		add_files_above(facts, project);
	}
}

static void turn_off(struct plan *plan, const char *key)
{
	const struct variable *counter = plan_variable(plan, "GIT_CONFIG_COUNT");
	unsigned long count = counter ? strtoul(strchr(counter->text, '=') + 1, NULL, 10) : 0;
	AUTO_FREE char *key_name = xasprintf("GIT_CONFIG_KEY_%lu", count);
	AUTO_FREE char *value_name = xasprintf("GIT_CONFIG_VALUE_%lu", count);
	AUTO_FREE char *new_count = xasprintf("%lu", count + 1);
	plan_set_variable(plan, key_name, key, for_git.label);
	plan_set_variable(plan, value_name, "false", for_git.label);
	plan_set_variable(plan, "GIT_CONFIG_COUNT", new_count, for_git.label);
}

void git_plan_variables(const struct projects *projects, struct plan *plan)
{
	static const char *const keys[] = { "commit.gpgsign", "tag.gpgsign", "tag.forcesignannotated" };
	const char *home = projects->items->user->home;
	AUTO(gitconfig) config = { 0 };
	gitconfig_load_global(&config, home);
	vec_each(project, projects) {
		if (!project->location.top)
			continue;
		gitdir_location_load_config(&project->location, home, &config);
		if (path_inside(project->files.sandbox.project, project->location.top))
			plan_set_variable(plan, "GIT_DISCOVERY_ACROSS_FILESYSTEM", "1", for_git.label);
	}
	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		if (gitconfig_value(&config, keys[i]))
			turn_off(plan, keys[i]);
}
