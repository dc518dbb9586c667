#include "plan/host/cgroup.h"

#include <errno.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/process.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/vec.h"
#include "base/words.h"

#define TOP "/sys/fs/cgroup"
#define MEMBERS "cgroup.procs"
#define OFFERED "cgroup.controllers"
#define PASSED_ON "cgroup.subtree_control"

static void read_words(int dir, const char *name, struct strv *words)
{
	AUTO_FREE char *text = file_read_text(dir, name);
	if (text)
		strv_split_words(words, text, " \n");
}

/* The first of the controllers that the file does not list, or NULL. */
static const char *first_missing(int dir, const char *name, const struct strv *controllers)
{
	AUTO(strv) listed = { 0 };
	read_words(dir, name, &listed);
	vec_each(controller, controllers)
		if (!strv_has(&listed, *controller))
			return *controller;
	return NULL;
}

static char *own_path(void)
{
	AUTO(buf) text = { 0 };
	buf_puts(&text, "\n");
	file_read(AT_FDCWD, "/proc/self/cgroup", SMALL_FILE_LIMIT, &text);
	const char *line = strstr(text.data, "\n0::");
	const char *path = line ? text_after(line, "\n0::") : "/unknown";
	return xasprintf(TOP "%.*s", (int)strcspn(path, "\n"), path);
}

static bool is_ours(int dir)
{
	return faccessat(dir, ".", W_OK, AT_EACCESS) == 0 && faccessat(dir, MEMBERS, W_OK, AT_EACCESS) == 0;
}

static int switch_controller(int dir, char sign, const char *controller)
{
	AUTO_FREE char *order = xasprintf("%c%s", sign, controller);
	return file_poke(dir, PASSED_ON, order);
}

/* A cgroup with members cannot pass controllers on. */
static bool move_to_child(struct cgroup_site *site)
{
	AUTO(strv) members = { 0 };
	read_words(site->dir, MEMBERS, &members);
	if (members.len != 1)
		return false;
	site->aside = xasprintf(CGROUP_PREFIX "%d-self", getpid());
	AUTO_FD int aside = dir_ensure(site->dir, site->aside);
	return aside >= 0 && file_poke(aside, MEMBERS, "0") == 0;
}

static bool try_own(struct cgroup_site *site, const struct strv *controllers)
{
	AUTO_FREE char *path = own_path();
	site->dir = dir_open(AT_FDCWD, path);
	bool is_root = !file_exists(site->dir, "cgroup.type");
	bool usable = is_ours(site->dir) && !first_missing(site->dir, OFFERED, controllers) &&
		      (is_root || move_to_child(site));
	vec_each(controller, controllers) {
		usable = usable && switch_controller(site->dir, '+', *controller) == 0;
		if (usable && !is_root)
			strv_add(&site->enabled, *controller);
	}
	if (!usable)
		cgroup_site_free(site);
	return usable;
}

static bool try_parent(struct cgroup_site *site, const struct strv *controllers)
{
	AUTO_FREE char *own = own_path();
	AUTO_FREE char *path = path_parent(own);
	site->dir = dir_open(AT_FDCWD, path);
	if (path_within(path, TOP) && is_ours(site->dir) && !first_missing(site->dir, PASSED_ON, controllers))
		return true;
	cgroup_site_free(site);
	return false;
}

/* systemd answers once it has queued the job, and moves the process a little later. */
static int enter_scope(struct error *err)
{
	enum { WAIT_MILLISECONDS = 10000, PAUSE_MICROSECONDS = 1000 };
	AUTO_FREE char *pid = xasprintf("%d", getpid());
	AUTO_FREE char *unit = xasprintf(CGROUP_PREFIX "%s-%llx.scope", pid, (long long)clock_milliseconds());
	AUTO(capture) capture = { 0 };
	int code = process_capture(ARGV("busctl", geteuid() ? "--user" : "--system", "call",
					"org.freedesktop.systemd1", "/org/freedesktop/systemd1",
					"org.freedesktop.systemd1.Manager", "StartTransientUnit",
					"ssa(sv)a(sa(sv))", unit, "fail", "3", "PIDs", "au", "1", pid, "Delegate",
					"b", "true", "CollectMode", "s", "inactive-or-failed", "0"),
				   NULL, -1, &capture, err);
	if (code)
		return code < 0 ? -1 : fail(err, "%s", capture_complaint(&capture));
	for (int64_t deadline = clock_milliseconds() + WAIT_MILLISECONDS; clock_timeout(deadline);
	     usleep(PAUSE_MICROSECONDS)) {
		AUTO_FREE char *path = own_path();
		if (streq(path_name(path), unit))
			return 0;
	}
	return fail(err, "it did not start %s", unit);
}

void cgroup_remove(int dir, const char *name)
{
	AUTO_FD int own = dir_open(dir, name);
	AUTO(strv) names = { 0 };
	if (own >= 0)
		dir_list(own, &names);
	vec_each(child, &names)
		unlinkat(own, *child, AT_REMOVEDIR);
	unlinkat(dir, name, AT_REMOVEDIR);
}

static void remove_stale(int dir)
{
	AUTO(strv) names = { 0 };
	dir_list(dir, &names);
	vec_each(name, &names) {
		const char *number = text_ends_with(*name, ".scope") ? NULL : text_after(*name, CGROUP_PREFIX);
		long maker = number ? strtol(number, NULL, 10) : 0;
		if (maker > 0 && kill((pid_t)maker, 0) < 0 && errno == ESRCH)
			cgroup_remove(dir, *name);
	}
}

static int fail_no_site(const struct strv *controllers, const struct error *refusal, struct error *err)
{
	if (refusal->text)
		return fail(
			err,
			"no cgroup is yours to divide, and systemd gave none (%.*s); run it in a login session of "
			"systemd's, or alone in a delegated cgroup",
			(int)strcspn(refusal->text, ";"), refusal->text);
	AUTO_FREE char *names = words_join(controllers, " ");
	return fail(
		err,
		"systemd does not give you the controllers %s; have root add them to Delegate= of user@.service",
		names);
}

int cgroup_site_find(struct cgroup_site *site, const struct strv *controllers, struct error *err)
{
	struct statfs kind;
	if (statfs(TOP, &kind) < 0 || kind.f_type != CGROUP2_SUPER_MAGIC)
		return fail(err,
			    TOP " is not cgroup v2; boot with systemd.unified_cgroup_hierarchy=1, or do without");
	AUTO(error) refusal = { 0 };
	if (!try_own(site, controllers) && (enter_scope(&refusal) < 0 || !try_own(site, controllers)) &&
	    (!refusal.text || !try_parent(site, controllers)))
		return fail_no_site(controllers, &refusal, err);
	remove_stale(site->dir);
	return 0;
}

void cgroup_site_free(struct cgroup_site *site)
{
	vec_each(controller, &site->enabled)
		switch_controller(site->dir, '-', *controller);
	if (site->aside) {
		AUTO_FD int aside = dir_open(site->dir, site->aside);
		AUTO(strv) members = { 0 };
		read_words(aside, MEMBERS, &members);
		vec_each(member, &members)
			file_poke(site->dir, MEMBERS, *member);
		cgroup_remove(site->dir, site->aside);
	}
	strv_free(&site->enabled);
	replace_text(&site->aside, NULL);
	close_fd(&site->dir);
}
