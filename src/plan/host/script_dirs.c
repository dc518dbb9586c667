#include "plan/host/script_dirs.h"

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "config/secret_rule.h"
#include "plan/host/script_secrets.h"
#include "plan/host/secrets.h"
#include "plan/host/tools.h"
#include "plan/host/unasked.h"

enum { DEPTH = 3 }; /* as in a template's hooks/pre-commit.d/check */

static void mask(struct facts *facts, const char *path)
{
	AUTO(error) unreadable = { 0 }; /* and so it is inside too */
	if (!facts_writable_root(facts, path) && !facts_hides(facts, path, "/"))
		secrets_add(facts, path, (struct origin){ RANK_BUILT_IN, "it may hold secrets" }, &unreadable);
}

/* Such a directory is often a clone. */
static bool has_private_name(struct facts *facts, const char *name)
{
	const struct strv *globs = &home_rules_read(&facts->home_rules, facts->user)->private_names;
	return streq(name, ".git") || text_matches_any(name, (const char **)globs->items, 0);
}

static bool may_hold_secrets(struct facts *facts, const char *path, mode_t type)
{
	return has_private_name(facts, path_name(path)) || unasked_objection(facts, path, type) ||
	       (type == S_IFREG && file_holds_key(path));
}

/*
 * Hooks are often links into a repository of dotfiles, and git passes over one that dangles. is_unasked says that
 * only the setting has brought them in.
 */
static void look_into_hooks(struct facts *facts, const char *real, int depth, bool is_unasked, const char *reason,
			    struct report *report)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int dir = depth > 0 ? dir_open(AT_FDCWD, real) : -1;
	if (dir >= 0)
		dir_list(dir, &names);
	vec_each(name, &names) {
		struct stat status;
		AUTO_FREE char *entry = path_join(real, *name);
		if (file_status(dir, *name, &status) < 0 || facts_writable_root(facts, entry))
			continue;
		if (S_ISLNK(status.st_mode))
			tools_show_named(facts, entry, reason, report);
		else if (is_unasked && may_hold_secrets(facts, entry, status.st_mode & S_IFMT))
			mask(facts, entry);
		else if (S_ISDIR(status.st_mode))
			look_into_hooks(facts, entry, depth - 1, is_unasked, reason, report);
	}
}

void script_dirs_show_hooks(struct facts *facts, const char *path, const char *reason, struct report *report)
{
	AUTO_FREE char *real = realpath(path, NULL);
	bool is_unasked = real && !unasked_is_shown(facts, real);
	tools_show_named(facts, path, reason, report);
	if (real && unasked_is_shown(facts, real))
		look_into_hooks(facts, real, DEPTH, is_unasked, reason, report);
}

/* The user has asked for it by running it, by a mount, or in an agent's settings. */
static bool is_wanted(const struct facts *facts, const char *real)
{
	const struct strv *command = &facts->policy->command;
	vec_each(mount, &facts->mounts)
		if (streq(mount->source, real))
			return true;
	return command->len && streq(path_name(command->items[0]), path_name(real));
}

bool script_dirs_refuses(struct facts *facts, const char *real, const char *reason, struct report *report)
{
	bool refuses =
		checked_files_holds_secret(&facts->checked_files, facts->user, real) && !is_wanted(facts, real);
	if (refuses)
		unasked_warn(facts, real, reason, "holds a secret", report);
	return refuses;
}

/* A program may well be called token. */
static bool is_secret_file(struct facts *facts, int dir, const char *path, const char *reason,
			   struct report *report)
{
	struct stat status;
	if (file_status(dir, path_name(path), &status) < 0 || !S_ISREG(status.st_mode))
		return false;
	return (!(status.st_mode & S_IXUSR) && name_suggests_secret(path_name(path))) ||
	       script_dirs_refuses(facts, path, reason, report);
}

/* Every start pays for this, so below the top only the names count. */
static void look_into_programs(struct facts *facts, const char *real, int depth, const char *reason,
			       struct report *report)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) others = { 0 };
	AUTO_FD int dir = depth > 0 ? dir_open(AT_FDCWD, real) : -1;
	if (dir >= 0)
		dir_list_apart(dir, &dirs, &others);
	vec_each(name, &others) {
		AUTO_FREE char *entry = path_join(real, *name);
		bool is_private = has_private_name(facts, *name);
		AUTO_FREE char *target = is_private ? link_read(dir, *name) : NULL;
		if (is_private ? !target : depth == DEPTH && is_secret_file(facts, dir, entry, reason, report))
			mask(facts, entry);
	}
	vec_each(name, &dirs) {
		AUTO_FREE char *entry = path_join(real, *name);
		if (streq(*name, ".git"))
			mask(facts, entry);
		else if (!secret_rule_skips_directory(*name))
			look_into_programs(facts, entry, depth - 1, reason, report);
	}
}

void script_dirs_mask_programs(struct facts *facts, const char *real, const char *reason, struct report *report)
{
	look_into_programs(facts, real, DEPTH, reason, report);
}
