#include "plan/host/facts.h"

#include <errno.h>
#include <unistd.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "config/config_file.h"
#include "config/embedded.h"
#include "config/profile.h"
#include "plan/host/agents.h"
#include "plan/host/ca_certs.h"
#include "plan/host/home.h"
#include "plan/host/mounts.h"
#include "plan/host/secrets.h"
#include "plan/host/tools.h"

void facts_add_mount(struct facts *facts, struct host_mount mount)
{
	mount.source = xstrdup(mount.source);
	mount.dest = xstrdup(mount.dest);
	vec_push(&facts->mounts, mount);
}

void facts_add_link(struct facts *facts, const struct link *link, const char *reason)
{
	vec_each(known, &facts->links)
		if (streq(known->path, link->path))
			return;
	vec_push(&facts->links, (struct host_link){ xstrdup(link->path), xstrdup(link->target), reason });
}

void facts_add_links(struct facts *facts, const struct resolved *resolved, const char *reason)
{
	vec_each(link, &resolved->links)
		facts_add_link(facts, link, reason);
}

/* Whether name, of one component or several, is in the part of path that counts as its name. */
static bool has_name(const char *path, const char *home, const char *name)
{
	const char *in_home = path_below(path, home);
	AUTO_FREE char *whole = xasprintf("/%s/", in_home ? in_home : path);
	AUTO_FREE char *part = xasprintf("/%s/", name);
	return in_home ? strstr(whole, part) != NULL : text_ends_with(whole, part);
}

static bool names_path(const struct user *user, const char *item, const char *path)
{
	const char *in_home = path_below(path, user->real_home);
	AUTO_FREE char *spelled = in_home ? path_join(user->home, in_home) : xstrdup(path);
	return *item == '/' ? path_within(path, item) || path_within(spelled, item)
			    : has_name(spelled, user->home, item);
}

bool facts_withholds(const struct facts *facts, const char *path)
{
	AUTO_FREE char *real = NULL;
	vec_each(secret, &facts->secrets) {
		if (secret->asked_for && !real)
			real = resolve_loosely(path);
		if (secret->asked_for && path_within(real, secret->path))
			return true;
	}
	vec_each(item, &facts->policy->skipped_mounts)
		if (names_path(facts->user, *item, path))
			return true;
	return false;
}

bool facts_try_skip(struct facts *facts, const char *path)
{
	size_t before = facts->skips.len;
	vec_each(item, &facts->policy->skipped_mounts)
		if (names_path(facts->user, *item, path))
			vec_push(&facts->skips, (struct host_skip){ *item, xstrdup(path), false });
	return facts->skips.len > before;
}

const struct host_mount *facts_mount_over(const struct facts *facts, const char *path, enum mount_kind kind)
{
	vec_each(mount, &facts->mounts)
		if (mount->kind == kind && path_within(path, mount->source))
			return mount;
	return NULL;
}

const struct host_secret *facts_hides(const struct facts *facts, const char *path, const char *source)
{
	vec_each(secret, &facts->secrets)
		if (path_within(path, secret->path) && path_inside(secret->path, source))
			return secret;
	return NULL;
}

const char *facts_writable_root(const struct facts *facts, const char *path)
{
	vec_each(project, facts->projects)
		if (path_within(path, *project))
			return *project;
	const struct host_mount *mount = facts_mount_over(facts, path, MOUNT_RW);
	return mount ? mount->source : NULL;
}

const char *facts_planted_link(const struct facts *facts, const struct resolved *resolved)
{
	vec_each(link, &resolved->links) {
		const char *written = written_root(&facts->written, link->path);
		const char *writable = facts_writable_root(facts, link->path);
		const char *root = writable ? writable : written;
		if (root && !path_within(resolved->real, root))
			return link->path;
	}
	return NULL;
}

/* Makes a second spelling of a directory work inside. Returns whether path leads to real. */
static bool add_spelling(struct facts *facts, const char *path, const char *real, const char *reason)
{
	AUTO(resolved) found = { 0 };
	if (resolve(path, &found) < 0 || (real && !streq(found.real, real)) || facts_planted_link(facts, &found))
		return false;
	facts_add_links(facts, &found, reason);
	return true;
}

static void gather_spellings(struct facts *facts)
{
	const struct user *user = facts->user;
	add_spelling(facts, user->home, NULL, "home");
	vec_each(typed, &facts->policy->projects) {
		AUTO_FREE char *path = **typed == '/' ? xstrdup(*typed) : path_join(user->cwd, *typed);
		add_spelling(facts, path, NULL, "project");
	}

	facts->cwd = xstrdup(facts->projects->items[0]);
	const char *logical = getenv("PWD");
	vec_each(project, facts->projects) {
		if (facts->stand_in || facts->policy->serving.on || !path_within(user->cwd, *project))
			continue;
		bool spelled = logical && add_spelling(facts, logical, user->cwd, "working directory");
		replace_text(&facts->cwd, xstrdup(spelled ? logical : user->cwd));
	}
}

static int gather_shell_profile(struct facts *facts, struct error *err)
{
	AUTO_FREE char *path = path_join(facts->user->state, "sandbox_profile");
	bool is_absent = facts->policy->serving.on || (access(path, F_OK) < 0 && errno == ENOENT);
	facts->shell_profile = is_absent ? xstrdup("") : settings_read(path, path, err);
	if (!facts->shell_profile)
		return -1;

	AUTO(strv) commands = { 0 };
	shipped_lines(facts->shell_profile, &commands);
	facts->lacks_bash = facts->root && !image_root_has_program(facts->root, "bash");
	facts->profile_has_code = commands.len && !facts->lacks_bash;
	return 0;
}

/* The state directory is masked, and the plan keeps the directories above it from being moved. */
static int check_out_of_reach(const struct facts *facts, const char *path, struct error *err)
{
	const char *root = path_within(path, facts->user->real_state) ? NULL : facts_writable_root(facts, path);
	if (!root)
		return 0;
	return fail(err,
		    "settings are read through %s, where a sandbox could change it; replace the link by a copy, "
		    "or do not make %s writable",
		    path, root);
}

/* Whoever can write the config can grant anything, and in the script's format run anything. */
static int check_settings_place(const struct facts *facts, const char *path, struct error *err)
{
	AUTO(resolved) found = { 0 };
	bool exists = resolve(path, &found) == 0;
	vec_each(link, &found.links)
		if (check_out_of_reach(facts, link->path, err) < 0)
			return -1;
	return exists ? check_out_of_reach(facts, found.real, err) : 0;
}

static int check_config_place(const struct facts *facts, struct error *err)
{
	AUTO_FREE char *config = path_join(facts->user->state, "config");
	AUTO_FREE char *profiles = profiles_dir(facts->user->state);
	vec_each(path, &facts->policy->profile_files)
		if (check_settings_place(facts, *path, err) < 0)
			return -1;
	return check_settings_place(facts, config, err) < 0 ? -1 : check_settings_place(facts, profiles, err);
}

/* A mount that shows a path although it was not the path's own; or NULL. */
static const struct host_mount *mount_around(const struct facts *facts, const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);
	if (!real || facts_hides(facts, real, "/"))
		return NULL;
	vec_each(mount, &facts->mounts)
		if (path_inside(real, mount->source))
			return mount;
	return NULL;
}

/* Someone who meant to hide a file must not be left believing that it is hidden. */
static void warn_of_skip(const struct facts *facts, const char *item, struct report *report)
{
	bool used = false;
	vec_each(skip, &facts->skips) {
		if (!streq(skip->item, item))
			continue;
		used = true;
		const struct host_mount *mount = mount_around(facts, skip->path);
		if (!mount)
			continue;
		if (skip->drops_mask)
			report_warning(report, "--no-mount %s lifts the mask on %s, which can now be read", item,
				       skip->path);
		else
			report_warning(
				report,
				"--no-mount %s leaves %s in view, within %s (%s); the config key mask hides it",
				item, skip->path, mount->source, mount->origin.label);
		return;
	}
	if (!used)
		report_warning(
			report,
			"--no-mount %s drops no mount; --dry-run lists them, and the config key mask hides a path inside one",
			item);
}

static void gather_image_dirs(struct facts *facts)
{
	vec_each(project, facts->projects) {
		AUTO_FREE char *dir = path_parent(*project);
		for (; !streq(dir, "/"); replace_text(&dir, path_parent(dir)))
			if (image_root_fills(facts->root, dir))
				strv_add(&facts->image_dirs, dir);
	}
}

int facts_gather(struct facts *facts, struct report *report, struct error *err)
{
	if (written_read(&facts->written, facts->user, err) < 0 || gather_mounts(facts, report, err) < 0 ||
	    check_config_place(facts, err) < 0 || gather_shell_profile(facts, err) < 0)
		return -1;
	gather_spellings(facts);
	if (facts->root && facts->kept)
		gather_image_dirs(facts);
	if (gather_masks(facts, report, err) < 0 || gather_agents(facts, report, err) < 0)
		return -1;
	gather_home(facts, report);
	gather_ca_certs(facts, report);
	if (!facts->root)
		gather_command(facts);
	else if (facts->policy->command.len)
		facts->program = xstrdup(facts->policy->command.items[0]);
	if (gather_configs(facts, report, err) < 0 || gather_secrets(facts, err) < 0)
		return -1;
	vec_each(item, &facts->policy->typed_skips)
		warn_of_skip(facts, *item, report);
	/* Root has a name everywhere, and adduser has to be able to replace these files. */
	if (facts->policy->as_root)
		return 0;
	facts->passwd = user_passwd_file(facts->user, facts->root);
	facts->group = user_group_file(facts->user, facts->root);
	return 0;
}

void secret_free(struct host_secret *secret)
{
	vec_each(entry, &secret->neighbours) {
		free(entry->path);
		free(entry->target);
	}
	free(secret->neighbours.items);
	free(secret->path);
}

void facts_free(struct facts *facts)
{
	vec_each(mount, &facts->mounts) {
		free(mount->source);
		free(mount->dest);
	}
	vec_each(entry, &facts->kept_entries) {
		free(entry->source);
		free(entry->dest);
	}
	free(facts->kept_entries.items);
	strv_free(&facts->image_dirs);
	vec_each(link, &facts->links) {
		free(link->path);
		free(link->target);
	}
	vec_free(&facts->secrets, secret_free);
	vec_free(&facts->states, host_state_free);
	free(facts->agents.items);
	vec_each(skip, &facts->skips)
		free(skip->path);
	free(facts->mounts.items);
	free(facts->links.items);
	strv_free(&facts->git_dirs);
	host_configs_free(&facts->configs);
	strv_free(&facts->withheld);
	free(facts->skips.items);
	pairs_free(&facts->store_variables);
	checked_files_free(&facts->checked_files);
	written_free(&facts->written);
	home_rules_free(&facts->home_rules);
	strv_free(&facts->mount_points);
	free(facts->program);
	free(facts->passwd);
	free(facts->group);
	free(facts->shell_profile);
	free(facts->cwd);
}
