#include "sandbox/daemon.h"

#include <sched.h>
#include <sys/wait.h>

#include "base/path.h"
#include "base/text.h"
#include "host/kernel.h"
#include "host/mounts.h"
#include "sandbox/mender.h"
#include "sandbox/preload.h"
#include "sandbox/privileges.h"
#include "sandbox/shield.h"
#include "sys/file.h"
#include "sys/process.h"
#include "sys/userns.h"

static void plan_host_path(struct plan *own, const char *path, struct origin origin)
{
	AUTO(resolved) found = { 0 };
	if (resolve(path, &found) < 0)
		return;
	vec_each(link, &found.links)
		plan_add(own, STEP_SYMLINK, link->path, link->target, origin);
	if (!plan_parent(own, found.real))
		plan_add(own, STEP_RO, found.real, found.real, origin)->mode = found.type;
}

/* It needs the host's libraries, whatever the sandbox has in their place; and conda's build has its own. */
static void plan_daemon(struct plan *own, const struct overlay *overlay, const char *program)
{
	struct origin origin = { RANK_BUILT_IN, "fuse-overlayfs" };
	for (const char *const *path = system_directories; *path; path++)
		if (!streq(*path, "/etc"))
			plan_host_path(own, *path, origin);
	AUTO_FREE char *libraries = path_absolute(program, "../../lib");
	if (!plan_parent(own, program)) {
		plan_host_path(own, libraries, origin);
		plan_host_path(own, program, origin);
	}
	if (file_exists(AT_FDCWD, "/etc/ld.so.cache"))
		plan_add(own, STEP_RO, "/etc/ld.so.cache", "/etc/ld.so.cache", origin)->mode = S_IFREG;
	plan_add(own, STEP_DEVICE, "/dev/null", "/dev/null", origin)->mode = S_IFCHR;
	plan_add(own, STEP_PROC, "/proc", NULL, origin);
	plan_add(own, STEP_RO, DAEMON_LOWER, overlay->step->source, origin)->mode = S_IFDIR;
	plan_add(own, STEP_RW, DAEMON_LAYER, overlay->dir, origin)->mode = S_IFDIR;
	plan_order(own);
}

static int confine(const struct overlay *overlay, const char *program, bool as_root, struct error *err)
{
	AUTO(plan) own = { 0 };
	plan_daemon(&own, overlay, program);
	AUTO(trees) trees = trees_for(&own);
	AUTO(places) places = { .root = -1 };
	if (root_isolate(err) < 0 || root_build(&places, &own, &trees, err) < 0 ||
	    shield_proc(&places, &own, as_root, err) < 0 || root_enter(&places, err) < 0)
		return -1;
	if (privileges_keep_file_powers(err) < 0 || mender_start(err) < 0)
		return -1;
	return seccomp_install(FILTER_HELPER, err);
}

/*
 * With writeback a file that the host grew can read cut short. Squashing lets every group's files be edited. To
 * count a directory's links it would remember entries that the kernel never saw, and so can never make it forget.
 */
static char *daemon_options(const struct overlay *overlay)
{
	return xasprintf("lowerdir=" DAEMON_LOWER "%s,upperdir=" DAEMON_LAYER "/upper,workdir=" DAEMON_LAYER
			 "/work,"
			 "writeback=0,squash_to_uid=0,squash_to_gid=0,static_nlink",
			 overlay->has_stubs ? ":" DAEMON_LAYER "/stubs" : "");
}

static int become_daemon(const struct daemon *daemon, const char *program, int device, bool as_root,
			 struct error *err)
{
	for (int stream = 0; stream < 3; stream++)
		if (dup2(daemon->complaints, stream) < 0)
			return fail_errno(err, "cannot redirect its output");
	if (setsid() < 0 || close_all_except(&device, 1) < 0 || fcntl(device, F_SETFD, 0) < 0)
		return fail_errno(err, "cannot detach it");
	if (confine(daemon->overlay, program, as_root, err) < 0)
		return -1;

	AUTO_FD int library = memory_file(preload_library, preload_library_size);
	if (library < 0 || fcntl(library, F_SETFD, 0) < 0)
		return fail_errno(err, "cannot hand it its library");
	AUTO_FREE char *preload = xasprintf("LD_PRELOAD=/proc/self/fd/%d", library);
	AUTO_FREE char *options = daemon_options(daemon->overlay);
	AUTO_FREE char *channel = xasprintf("/dev/fd/%d", device);
	execve(program, (char *const *)ARGV("fuse-overlayfs", "-f", "-o", options, channel),
	       (char *[]){ preload, NULL });
	return fail_errno(err, "cannot run %s", program);
}

int daemon_start(struct daemon *daemon, const char *program, int device, struct error *err)
{
	daemon->complaints = memory_file("", 0);
	if (daemon->complaints < 0)
		return fail_errno(err, "cannot start fuse-overlayfs");

	/* It needs no death signal: it ends by itself when the mount goes, between two requests. */
	AUTO(id_maps) maps = id_maps_as_root();
	bool as_root = geteuid() == 0;
	daemon->pid = userns_fork(CLONE_NEWNS | CLONE_NEWPID, &maps);
	if (daemon->pid < 0) {
		error_set_errno(err, "cannot create namespaces for fuse-overlayfs");
		return advise_namespaces(err);
	}
	if (daemon->pid > 0)
		return 0;

	become_daemon(daemon, program, device, as_root, err);
	write_all(STDERR_FILENO, err->text, strlen(err->text));
	_exit(1);
}

int daemon_check(struct daemon *daemon, struct error *err)
{
	int status;
	if (daemon->pid <= 0 || waitpid(daemon->pid, &status, WNOHANG) <= 0)
		return 0;
	daemon->pid = 0;
	if (status == 0)
		return 0;

	AUTO(capture) words = { 0 };
	if (lseek(daemon->complaints, 0, SEEK_SET) == 0)
		read_all(daemon->complaints, SMALL_FILE_LIMIT, &words.errors);
	return fail(
		err,
		"fuse-overlayfs for %s ended with status %d: %s; what was written so far is kept: run again, or see --doctor",
		daemon->overlay->step->source, process_exit_code(status), capture_complaint(&words));
}

void daemon_free(struct daemon *daemon)
{
	process_end(&daemon->pid);
	close_fd(&daemon->complaints);
}
