#include "plan/host/home.h"

#include <errno.h>
#include <mntent.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "config/embedded.h"
#include "config/expand.h"
#include "plan/host/kernel.h"
#include "plan/host/script_dirs.h"
#include "plan/host/script_secrets.h"
#include "plan/host/tools.h"
#include "plan/host/unasked.h"

static const struct origin store = { RANK_BUILT_IN, "a store" };

/* Whether path leads to something that the user has not kept out, by a way that no sandbox has made. */
static bool find(struct facts *facts, const char *path, struct resolved *found, struct report *report)
{
	/* Most are missing, and access() tells it soonest. */
	if (access(path, F_OK) == 0 && resolve(path, found) == 0)
		return !facts_planted_link(facts, found) && !unasked_is_declined(facts, path, found->real);
	int failure = errno;
	if (!facts_try_skip(facts, path) && !means_nothing_there(failure))
		report_warning(report, "built-in: skipping %s: %s", path, strerror(failure));
	return false;
}

/* Repeats the links that lead to it, and returns true, unless it must stay out. */
static bool admit(struct facts *facts, const char *path, const struct resolved *found, const char *reason,
		  struct report *report)
{
	const char *objection =
		unasked_is_shown(facts, found->real) ? NULL : unasked_objection(facts, found->real, found->type);
	if (objection)
		unasked_warn(facts, path, reason, objection, report);
	else
		facts_add_links(facts, found, reason);
	return !objection;
}

/* A file that the list names in full is meant, even if it lies among secrets as known_hosts does. */
static void show_dotfile(struct facts *facts, const char *path, struct report *report)
{
	static const char reason[] = "built-in";
	AUTO(resolved) found = { 0 };
	if (!find(facts, path, &found, report))
		return;
	const char *objection = found.type != S_IFREG || unasked_is_shown(facts, found.real) ? NULL
				: file_holds_key(found.real)                                 ? "holds a private key"
				: facts_hides(facts, found.real, "/")                        ? "holds a secret"
											     : NULL;
	if (objection) {
		unasked_warn(facts, path, reason, objection, report);
		return;
	}
	bool is_meant = found.type == S_IFREG && path_inside(path, facts->user->home) &&
			!path_within(found.real, facts->user->real_state);
	if (is_meant)
		facts_add_links(facts, &found, reason);
	if (is_meant || admit(facts, path, &found, reason, report))
		unasked_mount(facts, found.real, found.type, reason);
}

static void show_tool(struct facts *facts, const char *path, struct report *report)
{
	static const char reason[] = "a tool";
	AUTO(resolved) found = { 0 };
	if (!find(facts, path, &found, report))
		return;
	bool is_file = found.type == S_IFREG && !unasked_is_shown(facts, found.real);
	if (is_file && access(found.real, X_OK) == 0)
		tools_show_named(facts, path, reason, report);
	else if (is_file && file_holds_secret(found.real))
		unasked_warn(facts, path, reason, "holds a secret", report);
	else if (admit(facts, path, &found, reason, report))
		unasked_mount(facts, found.real, found.type, reason);
}

/* Whether the user has said how path is to be shown. That a file shows it read-only is no wish to break a tool. */
static bool is_taken(const struct facts *facts, const char *path)
{
	vec_each(mount, &facts->mounts) {
		bool yields = mount->kind == MOUNT_RO && mount->origin.rank < RANK_COMMAND_LINE &&
			      (mount->linked || streq(mount->source, mount->dest));
		if (!yields &&
		    (path_within(path, mount->dest) || (mount->linked && path_within(path, mount->source))))
			return true;
	}
	return facts_writable_root(facts, path) != NULL;
}

static void list_mount_points(struct strv *points)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	for (const struct mntent *entry; table && (entry = getmntent(table));)
		strv_add(points, entry->mnt_dir);
	if (table)
		endmntent(table);
}

/* The kernel cannot overlay a directory with a mount below it, and what nobody asked for must not stop a run. */
static bool can_overlay(struct facts *facts, const char *path)
{
	if (!facts->mount_points.len)
		list_mount_points(&facts->mount_points);
	vec_each(point, &facts->mount_points) {
		if (!path_inside(*point, path))
			continue;
		AUTO(error) no_fuse = { 0 };
		AUTO_FREE char *fuse = kernel_find_fuse(&no_fuse);
		return fuse && facts->policy->backend.value != BACKEND_KERNEL;
	}
	return true;
}

void home_show_store(struct facts *facts, const char *path, struct report *report)
{
	AUTO(resolved) found = { 0 };
	if (!find(facts, path, &found, report) || found.type != S_IFDIR)
		return;
	const char *objection = unasked_objection(facts, found.real, S_IFDIR);
	if (!admit(facts, path, &found, store.label, report) || objection || is_taken(facts, found.real))
		return;
	bool is_overlay = !facts->is_sidecar && can_overlay(facts, found.real);
	if (!is_overlay && !facts->is_sidecar)
		report_warning(report,
			       "%s has another file system mounted below it, and so is read-only; with "
			       "--backend=fuse the sandbox can add to it",
			       path);
	facts_add_mount(facts, (struct host_mount){ is_overlay ? MOUNT_OVERLAY : MOUNT_RO, found.real, found.real,
						    S_IFDIR, false, store, .is_store = is_overlay });
}

/* A path of the list's, which may be relative to the project; or NULL. */
static char *expand_in_project(const struct facts *facts, const char *text)
{
	AUTO_FREE char *path = expand_path(text, facts->user->home);
	return path ? path_absolute(facts->projects->items[0], path) : NULL;
}

static bool is_unpinned(const struct facts *facts)
{
	AUTO(strv) entries = { 0 };
	shipped_entries(shipped_home, "unpin", &entries);
	vec_each(entry, &entries) {
		char *rest = *entry;
		const char *word = strsep(&rest, " ");
		AUTO_FREE char *path = expand_in_project(facts, rest);
		AUTO_FREE char *text = path ? file_read_text(AT_FDCWD, path) : NULL;
		if (text && strstr(text, word))
			return true;
	}
	return false;
}

static void pin_stores(struct facts *facts)
{
	AUTO(strv) entries = { 0 };
	shipped_entries(shipped_home, "pin", &entries);
	vec_each(entry, &entries) {
		char *rest = *entry;
		const char *name = strsep(&rest, " ");
		AUTO_FREE char *sign = expand_in_project(facts, strsep(&rest, " "));
		AUTO_FREE char *path = expand_in_project(facts, rest);
		AUTO_FREE char *real = path && access(path, F_OK) == 0 ? realpath(path, NULL) : NULL;
		if (real && facts_mount_over(facts, real, MOUNT_OVERLAY) && file_exists(AT_FDCWD, sign) &&
		    !policy_value(facts->policy, name) && !is_unpinned(facts))
			vec_push(&facts->store_variables, (struct pair){ xstrdup(name), take_ptr(&path), store });
	}
}

static bool concerns_home(const struct facts *facts, const struct resolved *found)
{
	const char *home = facts->user->real_home;
	vec_each(link, &found->links)
		if (path_inside(link->path, home))
			return true;
	return path_within(found->real, home);
}

/* Its programs may be links to, or scripts for, installations elsewhere. */
static void show_programs_in(struct facts *facts, const char *path, const char *reason, struct report *report)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int dir = dir_open(AT_FDCWD, path);
	if (dir >= 0)
		dir_list(dir, &names);
	vec_each(name, &names)
		tools_show_entry(facts, dir, path, *name, reason, report);
}

/* As npm link leaves one, under its name or that of its scope. */
static bool has_linked_package(int parent, const char *packages, bool is_scope)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) others = { 0 };
	AUTO_FD int dir = dir_open(parent, packages);
	if (dir >= 0)
		dir_list_apart(dir, &dirs, &others);
	vec_each(name, &dirs)
		if (!is_scope && **name == '@' && has_linked_package(dir, *name, true))
			return true;
	return others.len;
}

static void show_search_dir(struct facts *facts, const char *path, struct strv *seen, struct report *report)
{
	static const char reason[] = "PATH";
	AUTO(resolved) found = { 0 };
	if (*path != '/' || resolve(path, &found) < 0 || found.type != S_IFDIR || !concerns_home(facts, &found) ||
	    unasked_is_planted(facts, &found) || unasked_is_declined(facts, path, found.real) ||
	    !admit(facts, path, &found, reason, report) || strv_has(seen, found.real))
		return;
	strv_add(seen, found.real);
	const struct host_mount *around = facts_mount_over(facts, found.real, MOUNT_RO);
	if (around && around->system)
		return;
	/* It is then as the user has asked for it, or a part of a listed tool, as shims are. */
	bool is_covered = around && (around->origin.rank > RANK_BUILT_IN ||
				     (!streq(around->source, found.real) && !strv_has(seen, around->source)));
	/* One installation's programs need nothing outside it, but for its interpreter and linked packages. */
	bool is_whole = tools_show_installation(facts, found.real, reason);
	unasked_mount(facts, found.real, S_IFDIR, reason);
	if (!is_whole && !is_covered)
		script_dirs_mask_programs(facts, found.real, reason, report);
	AUTO_FREE char *venv = path_join(found.real, "../pyvenv.cfg");
	AUTO_FREE char *packages = path_join(found.real, "../lib/node_modules");
	if (!is_whole || file_exists(AT_FDCWD, venv) || has_linked_package(AT_FDCWD, packages, false))
		show_programs_in(facts, found.real, reason, report);
}

static void show_search_path(struct facts *facts, struct report *report)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) seen = { 0 };
	const char *search = tools_search_path(facts);
	if (search)
		strv_split(&dirs, search, strlen(search), ':');
	vec_each(dir, &dirs)
		replace_text(dir, expand_home(*dir, facts->user->home)); /* as bash does */
	strv_sort_unique(&dirs);
	vec_each(dir, &dirs)
		show_search_dir(facts, *dir, &seen, report);
}

static bool is_listed_python(const struct facts *facts, const char *real)
{
	AUTO(strv) places = { 0 };
	AUTO_FREE char *bin = path_parent(real);
	home_list_paths("python", facts->user, &places);
	vec_each(place, &places) {
		AUTO(resolved) found = { 0 };
		AUTO_FREE char *path = path_join(*place, "bin");
		if (resolve(path, &found) == 0 && streq(found.real, bin) && !unasked_is_planted(facts, &found))
			return text_after(path_name(real), "python") || text_after(path_name(real), "pypy");
	}
	return false;
}

/* A sandbox could have written the project's environment, so that only chooses among the list's installations. */
static void show_venv_interpreters(struct facts *facts, struct report *report)
{
	static const char reason[] = "a virtual environment";
	AUTO(strv) entries = { 0 };
	AUTO(strv) seen = { 0 };
	shipped_entries(shipped_home, "venv", &entries);
	vec_each(entry, &entries) {
		AUTO(resolved) found = { 0 };
		AUTO_FREE char *path = expand_in_project(facts, *entry);
		if (!path || access(path, X_OK) < 0 || resolve(path, &found) < 0 ||
		    !facts_planted_link(facts, &found) || unasked_is_shown(facts, found.real) ||
		    unasked_is_declined(facts, found.real, found.real) || strv_has(&seen, found.real))
			continue;
		strv_add(&seen, found.real);
		if (is_listed_python(facts, found.real))
			tools_show_named(facts, found.real, reason, report);
		else
			unasked_warn(facts, found.real, reason, "is behind a link that a sandbox can change",
				     report);
	}
}

static void set_variables(struct facts *facts)
{
	AUTO(strv) entries = { 0 };
	shipped_entries(shipped_home, "set", &entries);
	vec_each(entry, &entries) {
		char *rest = *entry;
		const char *name = strsep(&rest, " ");
		const char *value = strsep(&rest, " ");
		AUTO_FREE char *sign = expand_in_project(facts, rest);
		if (sign && file_exists(AT_FDCWD, sign) && !policy_value(facts->policy, name))
			vec_push(&facts->store_variables, (struct pair){ xstrdup(name), xstrdup(value), store });
	}
}

static void check_config(struct facts *facts, const char *path, struct report *report)
{
	if (file_holds_secret(path))
		unasked_mask(facts, path);
}

static void check_script(struct facts *facts, const char *path, struct report *report)
{
	AUTO_FREE char *real = access(path, F_OK) == 0 ? realpath(path, NULL) : NULL;
	if (real && script_holds_secret(real))
		unasked_mask(facts, real);
}

static void check_installation(struct facts *facts, const char *path, struct report *report)
{
	if (access(path, F_OK) == 0)
		unasked_mask_installation(facts, path);
}

static void for_kind(struct facts *facts, const char *kind,
		     void (*show)(struct facts *, const char *path, struct report *), struct report *report)
{
	AUTO(strv) paths = { 0 };
	home_list_paths(kind, facts->user, &paths);
	vec_each(path, &paths)
		show(facts, *path, report);
}

/* The host's programs need the host's libraries, and what a box writes in its home lasts anyway. */
void gather_home(struct facts *facts, struct report *report)
{
	for_kind(facts, "script", check_script, report);
	for_kind(facts, "show", show_dotfile, report);
	if (!facts->root)
		for_kind(facts, "tool", show_tool, report);
	if (!facts->root || !facts->root->home)
		for_kind(facts, "store", home_show_store, report);
	for_kind(facts, "config", check_config, report);
	for_kind(facts, "prefix", check_installation, report);
	pin_stores(facts);
	set_variables(facts);
	if (!facts->root) {
		show_search_path(facts, report);
		show_venv_interpreters(facts, report);
	}
}
