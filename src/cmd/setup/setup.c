/*
 * --setup: installs the shipped add-ons where an agent's profile says. The state directory keeps the digest of what
 * was installed at each path, which tells an earlier release's file from one that the user has edited.
 */
#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "cmd/actions.h"
#include "cmd/setup/add_ons.h"
#include "cmd/ui/json.h"
#include "config/agents.h"
#include "config/profile.h"
#include "sync/files/content.h"

#define DIGESTS_DIR "add-ons"

/* What installing does at a path, and its name in the output. */
enum install { INSTALL_UNCHANGED, INSTALL_ADDED, INSTALL_UPDATED, INSTALL_REPLACED, INSTALL_KEPT };
static const char *const install_words[] = { "unchanged", "added", "updated", "replaced", "kept" };

static struct digest digest_text(const char *text)
{
	return content_digest(&(struct buf){ (char *)text, strlen(text) });
}

static bool is_recorded(const struct state *state, const char *path, struct digest digest)
{
	AUTO_FREE char *name = path_join(DIGESTS_DIR, digest_text(path).hex);
	AUTO_FREE char *recorded = state->dir < 0 ? NULL : file_read_text(state->dir, name);
	return recorded && streq(recorded, digest.hex);
}

static int record_digest(const struct state *state, const char *path, struct digest digest, struct error *err)
{
	if (is_recorded(state, path, digest))
		return 0;
	AUTO_FD int dir = dir_ensure(state->dir, DIGESTS_DIR);
	if (dir < 0 || file_replace(dir, digest_text(path).hex, digest.hex, strlen(digest.hex), false) < 0)
		return fail_errno(err, "cannot write to %s/" DIGESTS_DIR, state->user->state);
	return 0;
}

/* Empty unless path is, or leads to, a small file that can be read. */
static struct digest digest_file(const char *path)
{
	struct stat status;
	AUTO(buf) content = { 0 };
	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    file_read(AT_FDCWD, path, SMALL_FILE_LIMIT, &content) < 0)
		return (struct digest){ 0 };
	return content_digest(&content);
}

static int fail_install(const struct state *state, const char *path, struct error *err)
{
	int code = errno;
	AUTO_FREE char *shown = path_abbreviate(path, state->user->home);
	errno = code;
	error_set_errno(err, "cannot install %s", shown);
	if (code == EISDIR)
		return fail_advice(err, "move it away");
	if (code == ENOTDIR || code == ENOENT || code == EEXIST || code == ELOOP)
		return fail_advice(err, "move away the file or broken link that is in the place of a directory");
	return -1;
}

/* Returns an enum install, and changes nothing. Only with force is what the user put there replaced. */
static int plan_install(const struct state *state, const char *path, const char *text, bool force,
			struct error *err)
{
	struct stat status;
	if (file_status(AT_FDCWD, path, &status) < 0)
		return fail_install(state, path, err);
	if (!status.st_mode)
		return INSTALL_ADDED;

	struct digest found = digest_file(path);
	if (streq(found.hex, digest_text(text).hex))
		return INSTALL_UNCHANGED;
	if (S_ISREG(status.st_mode) && *found.hex && is_recorded(state, path, found))
		return INSTALL_UPDATED;
	if (!force || !S_ISDIR(status.st_mode))
		return force ? INSTALL_REPLACED : INSTALL_KEPT;
	errno = EISDIR;
	return fail_install(state, path, err);
}

/* With only_if_absent, a file that has appeared since plan_install() looked stays. */
static int write_file(const char *path, const char *text, bool only_if_absent)
{
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FD int dir = dir_make_path(parent) < 0 ? -1 : open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0)
		return -1;
	return only_if_absent ? file_create(dir, path_name(path), text)
			      : file_replace(dir, path_name(path), text, strlen(text), true);
}

/* By one rename or link. A symlink at path is replaced, and never written through. */
static int install_file(const struct state *state, const char *path, const char *text, enum install outcome,
			struct error *err)
{
	if (outcome == INSTALL_KEPT)
		return 0;
	if (outcome != INSTALL_UNCHANGED && write_file(path, text, outcome == INSTALL_ADDED) < 0)
		return fail_install(state, path, err);
	return record_digest(state, path, digest_text(text), err);
}

static const struct agent *read_agent(const struct context *context, struct policy *profile_policy,
				      struct error *err)
{
	const char *name = context->policy->agent.name;
	AUTO_FREE char *dir = profiles_dir(context->user->state);
	AUTO(name_rules) profiles = { 0 };
	if (agents_choose(profile_policy, context->policy, dir, &profiles, err) < 0 ||
	    policy_read_profiles(profile_policy, &profiles, dir, err) < 0)
		return NULL;
	const struct agent *agent = agents_find(&profile_policy->sections.agents, name);
	if (agent && agent->add_ons.len)
		return agent;
	error_set(err, "profile %s has no place for add-ons; add a line 'add-on = KIND -> DIR' under [agent]",
		  name);
	return NULL;
}

static bool is_mounted_inside(const struct agent *agent, const char *dir)
{
	vec_each(state, &agent->states)
		vec_each(entry, &state->entries)
			if ((entry->kind == ENTRY_RO || entry->kind == ENTRY_OVERLAY) &&
			    path_within(dir, entry->source))
				return true;
	return false;
}

/* The lines that would show dir inside. */
static char *missing_lines(const struct agent *agent, const char *dir)
{
	vec_each(state, &agent->states) {
		const char *below = path_below(dir, state->path);
		if (below && *below)
			return xasprintf("a line 'ro = %.*s' below %s", (int)strcspn(below, "/"), below,
					 state->origin.label);
	}
	AUTO_FREE char *parent = path_parent(dir);
	return xasprintf("the lines 'state = %s' and 'ro = %s'", parent, path_name(dir));
}

static void warn_if_not_mounted(const struct context *context, const struct agent *agent)
{
	AUTO(strv) named = { 0 };
	vec_each(line, &agent->add_ons) {
		if (is_mounted_inside(agent, line->second) || strv_has(&named, line->second))
			continue;
		strv_add(&named, line->second);
		AUTO_FREE char *shown = path_abbreviate(line->second, context->user->home);
		AUTO_FREE char *missing = missing_lines(agent, line->second);
		report_warning(context->report, "%s: the agent's state in a sandbox will lack %s; add %s",
			       line->origin.label, shown, missing);
	}
}

static void show_file(const struct context *context, const struct add_on *add_on, enum install outcome,
		      json_t *files)
{
	const struct policy *policy = context->policy;
	AUTO_FREE char *shown = path_abbreviate(add_on->path, context->user->home);
	json_t *file = json_pack("{ss ss}", "kind", add_on->line->first, "status", install_words[outcome]);
	json_set_path(file, "path", add_on->path);
	json_array_append_new(files, file);

	enum verbosity least = outcome == INSTALL_UNCHANGED ? VERBOSITY_VERBOSE : VERBOSITY_NORMAL;
	if (outcome == INSTALL_KEPT) {
		report_warning(context->report, "%s %s: you wrote or changed it; --force replaces it",
			       policy->dry_run ? "would keep" : "kept", shown);
	} else if (!policy->json && policy->verbosity >= least) {
		view_printf(&context->view, outcome == INSTALL_REPLACED ? STYLE_YELLOW : STYLE_GREEN, "%-9s",
			    install_words[outcome]);
		view_printf(&context->view, STYLE_PLAIN, " %s", shown);
		view_end_line(&context->view);
	}
}

/* Returns what was done, or would be. */
static int install(const struct context *context, const struct add_on *add_on, struct error *err)
{
	const struct policy *policy = context->policy;
	int outcome = plan_install(&context->state, add_on->path, add_on->text, policy->force, err);
	if (outcome < 0 || policy->dry_run)
		return outcome;
	return install_file(&context->state, add_on->path, add_on->text, outcome, err) < 0 ? -1 : outcome;
}

static void summarize(const struct context *context, size_t written, size_t kept)
{
	const char *name = context->policy->agent.name;
	fflush(context->view.out);
	if (written)
		report_note(context->report, "%s %zu file%s for %s",
			    context->policy->dry_run ? "would install" : "installed", written, plural(written),
			    name);
	else if (!kept)
		report_note(context->report, "the add-ons of %s are up to date", name);
}

int cmd_setup(struct context *context, struct error *err)
{
	AUTO(policy) profile_policy = { .home = context->user->home, .cwd = context->user->cwd };
	AUTO(add_ons) add_ons = { 0 };
	const struct agent *agent = read_agent(context, &profile_policy, err);
	if (!agent || add_ons_make(agent, &add_ons, err) < 0 ||
	    state_open(&context->state, context->user, !context->policy->dry_run, err) < 0)
		return -1;

	json_auto_t *files = json_array();
	size_t written = 0;
	size_t kept = 0;
	vec_each(add_on, &add_ons) {
		int outcome = install(context, add_on, err);
		if (outcome < 0)
			return -1;
		show_file(context, add_on, outcome, files);
		kept += outcome == INSTALL_KEPT;
		written += outcome != INSTALL_KEPT && outcome != INSTALL_UNCHANGED;
	}
	if (context->policy->json)
		json_print(&context->view, json_pack("{ss sO}", "agent", agent->name, "files", files));
	summarize(context, written, kept);
	warn_if_not_mounted(context, agent);
	return kept ? EXIT_NOT_ALL_DONE : 0;
}
