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

#define RECEIPTS "add-ons"

/* What installing does at a path, and its name in the output. */
enum install { INSTALL_UNCHANGED, INSTALL_ADDED, INSTALL_UPDATED, INSTALL_REPLACED, INSTALL_KEPT };
static const char *const install_words[] = { "unchanged", "added", "updated", "replaced", "kept" };

static struct digest digest_text(const char *text)
{
	return content_digest(&(struct buf){ (char *)text, strlen(text) });
}

static bool has_receipt(const struct state *state, const char *path, struct digest digest)
{
	AUTO_FREE char *name = path_join(RECEIPTS, digest_text(path).hex);
	AUTO_FREE char *receipt = state->dir < 0 ? NULL : file_read_text(state->dir, name);
	return receipt && streq(receipt, digest.hex);
}

static int write_receipt(const struct state *state, const char *path, struct digest digest, struct error *err)
{
	if (has_receipt(state, path, digest))
		return 0;
	AUTO_FD int dir = dir_ensure(state->dir, RECEIPTS);
	if (dir < 0 || file_replace(dir, digest_text(path).hex, digest.hex, strlen(digest.hex), false) < 0)
		return fail_errno(err, "cannot write to %s/" RECEIPTS, state->user->state);
	return 0;
}

/* Empty unless path is, or leads to, a small file that can be read. */
static struct digest digest_found(const char *path)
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
static int install_judge(const struct state *state, const char *path, const char *text, bool force,
			 struct error *err)
{
	struct stat status;
	if (file_status(AT_FDCWD, path, &status) < 0)
		return fail_install(state, path, err);
	if (!status.st_mode)
		return INSTALL_ADDED;

	struct digest found = digest_found(path);
	if (streq(found.hex, digest_text(text).hex))
		return INSTALL_UNCHANGED;
	if (S_ISREG(status.st_mode) && *found.hex && has_receipt(state, path, found))
		return INSTALL_UPDATED;
	if (!force || !S_ISDIR(status.st_mode))
		return force ? INSTALL_REPLACED : INSTALL_KEPT;
	errno = EISDIR;
	return fail_install(state, path, err);
}

/* With vacant, a file that has appeared since it was judged stays. */
static int write_file(const char *path, const char *text, bool vacant)
{
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FD int dir = dir_make_path(parent) < 0 ? -1 : open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0)
		return -1;
	return vacant ? file_create(dir, path_name(path), text)
		      : file_replace(dir, path_name(path), text, strlen(text), true);
}

/* By one rename or link. A symlink at path is replaced, and never written through. */
static int install_file(const struct state *state, const char *path, const char *text, enum install how,
			struct error *err)
{
	if (how == INSTALL_KEPT)
		return 0;
	if (how != INSTALL_UNCHANGED && write_file(path, text, how == INSTALL_ADDED) < 0)
		return fail_install(state, path, err);
	return write_receipt(state, path, digest_text(text), err);
}

static const struct agent *read_agent(const struct context *context, struct policy *alone, struct error *err)
{
	const char *name = context->policy->agent.name;
	AUTO_FREE char *dir = profiles_dir(context->user->state);
	AUTO(name_rules) profiles = { 0 };
	if (agents_choose(alone, context->policy, dir, &profiles, err) < 0 ||
	    policy_read_profiles(alone, &profiles, dir, err) < 0)
		return NULL;
	const struct agent *agent = agents_find(&alone->sections.agents, name);
	if (agent && agent->add_ons.len)
		return agent;
	error_set(err, "profile %s has no place for add-ons; add a line 'add-on = KIND -> DIR' under [agent]",
		  name);
	return NULL;
}

static bool shows_inside(const struct agent *agent, const char *dir)
{
	vec_each(state, &agent->states)
		vec_each(entry, &state->entries)
			if ((entry->tie == TIE_RO || entry->tie == TIE_OVERLAY) && path_within(dir, entry->source))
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

static void warn_of_unseen(const struct context *context, const struct agent *agent)
{
	AUTO(strv) named = { 0 };
	vec_each(line, &agent->add_ons) {
		if (shows_inside(agent, line->second) || strv_has(&named, line->second))
			continue;
		strv_add(&named, line->second);
		AUTO_FREE char *shown = path_abbreviate(line->second, context->user->home);
		AUTO_FREE char *missing = missing_lines(agent, line->second);
		report_warning(context->report, "%s: the agent's state in a sandbox will lack %s; add %s",
			       line->origin.label, shown, missing);
	}
}

static void show_file(const struct context *context, const struct add_on *add_on, enum install how, json_t *files)
{
	const struct policy *policy = context->policy;
	AUTO_FREE char *shown = path_abbreviate(add_on->path, context->user->home);
	json_t *file = json_pack("{ss ss}", "kind", add_on->line->first, "status", install_words[how]);
	json_set_path(file, "path", add_on->path);
	json_array_append_new(files, file);

	enum verbosity least = how == INSTALL_UNCHANGED ? VERBOSITY_VERBOSE : VERBOSITY_NORMAL;
	if (how == INSTALL_KEPT) {
		report_warning(context->report, "%s %s: you wrote or changed it; --force replaces it",
			       policy->dry_run ? "would keep" : "kept", shown);
	} else if (!policy->json && policy->verbosity >= least) {
		view_say(&context->view, how == INSTALL_REPLACED ? TINT_YELLOW : TINT_GREEN, "%-9s",
			 install_words[how]);
		view_say(&context->view, TINT_PLAIN, " %s", shown);
		view_end_line(&context->view);
	}
}

/* Returns what was done, or would be. */
static int install(const struct context *context, const struct add_on *add_on, struct error *err)
{
	const struct policy *policy = context->policy;
	int how = install_judge(&context->state, add_on->path, add_on->text, policy->force, err);
	if (how < 0 || policy->dry_run)
		return how;
	return install_file(&context->state, add_on->path, add_on->text, how, err) < 0 ? -1 : how;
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
	AUTO(policy) alone = { .home = context->user->home, .cwd = context->user->cwd };
	AUTO(add_ons) add_ons = { 0 };
	const struct agent *agent = read_agent(context, &alone, err);
	if (!agent || add_ons_make(agent, &add_ons, err) < 0 ||
	    state_open(&context->state, context->user, !context->policy->dry_run, err) < 0)
		return -1;

	json_auto_t *files = json_array();
	size_t written = 0;
	size_t kept = 0;
	vec_each(add_on, &add_ons) {
		int how = install(context, add_on, err);
		if (how < 0)
			return -1;
		show_file(context, add_on, how, files);
		kept += how == INSTALL_KEPT;
		written += how != INSTALL_KEPT && how != INSTALL_UNCHANGED;
	}
	if (context->policy->json)
		json_print(&context->view, json_pack("{ss sO}", "agent", agent->name, "files", files));
	summarize(context, written, kept);
	warn_of_unseen(context, agent);
	return kept ? EXIT_NOT_ALL_DONE : 0;
}
