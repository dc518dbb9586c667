#include "host/facts.h"

#include <errno.h>

#include "base/path.h"
#include "base/text.h"
#include "host/mounts.h"
#include "host/secrets.h"
#include "host/tools.h"
#include "policy/shipped.h"
#include "sys/file.h"

void facts_add_mount(struct facts *facts, struct host_mount mount)
{
	mount.source = xstrdup(mount.source);
	mount.dest = xstrdup(mount.dest);
	vec_push(&facts->mounts, mount);
}

void facts_add_links(struct facts *facts, const struct resolved *resolved, const char *reason)
{
	vec_each(link, &resolved->links)
		vec_push(&facts->links, (struct host_link){ xstrdup(link->path), xstrdup(link->target), reason });
}

void facts_add_secret(struct facts *facts, const char *path, bool absolute, struct origin origin)
{
	/* The state directory is planned for even in a dry run that comes before it exists. */
	char *real = absolute ? resolve_loosely(path) : realpath(path, NULL);
	if (real)
		vec_push(&facts->secrets, (struct host_secret){ real, absolute, origin });
}

/* Whether name, of one component or several, is in the part of path that counts as its name. */
static bool has_name(const char *path, const char *home, const char *name)
{
	const char *in_home = path_below(path, home);
	AUTO_FREE char *whole = xasprintf("/%s/", in_home ? in_home : path);
	AUTO_FREE char *part = xasprintf("/%s/", name);
	return in_home ? strstr(whole, part) != NULL : text_ends_with(whole, part);
}

bool facts_skips(struct facts *facts, const char *path)
{
	const struct user *user = facts->user;
	const char *in_home = path_below(path, user->real_home);
	AUTO_FREE char *spelled = in_home ? path_join(user->home, in_home) : xstrdup(path);
	size_t before = facts->used_skips.len;
	vec_each(item, &facts->policy->skipped_mounts)
		if (**item == '/' ? path_within(path, *item) || path_within(spelled, *item)
				  : has_name(spelled, user->home, *item))
			strv_add(&facts->used_skips, *item);
	return facts->used_skips.len > before;
}

const char *facts_writable_root(const struct facts *facts, const char *path)
{
	vec_each(project, facts->projects)
		if (path_inside(path, *project))
			return *project;
	vec_each(mount, &facts->mounts)
		if (mount->kind == MOUNT_RW && path_inside(path, mount->source))
			return mount->source;
	return NULL;
}

const char *facts_planted_link(const struct facts *facts, const struct resolved *resolved)
{
	vec_each(link, &resolved->links) {
		const char *root = facts_writable_root(facts, link->path);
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
		if (!path_within(user->cwd, *project))
			continue;
		bool spelled = logical && add_spelling(facts, logical, user->cwd, "working directory");
		replace_text(&facts->cwd, xstrdup(spelled ? logical : user->cwd));
	}
}

static int gather_shell_profile(struct facts *facts, struct error *err)
{
	AUTO_FREE char *path = path_join(facts->user->state, "sandbox_profile");
	facts->shell_profile = file_read_text(AT_FDCWD, path);
	if (!facts->shell_profile && errno != ENOENT)
		return fail_errno(err, "cannot read %s", path);
	if (!facts->shell_profile)
		facts->shell_profile = xstrdup("");

	AUTO(strv) commands = { 0 };
	shipped_lines(facts->shell_profile, &commands);
	facts->needs_shell = commands.len || !facts->policy->command.len;
	return 0;
}

/* Whoever can write the config can grant anything, and in the script's format run anything. */
static int check_config_place(const struct facts *facts, struct error *err)
{
	AUTO_FREE char *path = path_join(facts->user->real_state, "config");
	AUTO(resolved) found = { 0 };
	if (resolve(path, &found) < 0 || !found.links.len)
		return 0;
	const char *root = facts_writable_root(facts, found.real);
	if (root)
		return fail(err,
			    "%s is a link into %s, where a sandbox could change it; replace the link by a copy",
			    path, root);
	return 0;
}

/* Someone who meant to hide a file must not be left believing that it is hidden. */
static void warn_of_idle_skips(const struct facts *facts, struct report *report)
{
	vec_each(item, &facts->policy->typed_skips)
		if (!strv_has(&facts->used_skips, *item))
			report_note(
				report,
				"--no-mount %s drops no mount; --dry-run lists them, and the config key mask hides a path inside one",
				*item);
}

int facts_gather(struct facts *facts, struct report *report, struct error *err)
{
	if (gather_mounts(facts, report, err) < 0 || check_config_place(facts, err) < 0 ||
	    gather_shell_profile(facts, err) < 0)
		return -1;
	gather_spellings(facts);
	gather_tools(facts);
	gather_secrets(facts);
	warn_of_idle_skips(facts, report);
	facts->passwd = user_passwd_file(facts->user);
	facts->group = user_group_file(facts->user);
	return 0;
}

void facts_free(struct facts *facts)
{
	vec_each(mount, &facts->mounts) {
		free(mount->source);
		free(mount->dest);
	}
	vec_each(link, &facts->links) {
		free(link->path);
		free(link->target);
	}
	vec_each(secret, &facts->secrets)
		free(secret->path);
	free(facts->mounts.items);
	free(facts->links.items);
	free(facts->secrets.items);
	strv_free(&facts->git_dirs);
	strv_free(&facts->used_skips);
	free(facts->program);
	free(facts->passwd);
	free(facts->group);
	free(facts->shell_profile);
	free(facts->cwd);
}
