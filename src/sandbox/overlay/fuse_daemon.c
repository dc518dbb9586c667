#include "sandbox/overlay/fuse_daemon.h"

#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/process.h"
#include "base/sys/userns.h"
#include "base/text.h"
#include "plan/host/kernel.h"
#include "plan/host/mounts.h"
#include "sandbox/hide_root_files.h"
#include "sandbox/overlay/fuse_adapter.h"

static int plan_host_path(struct plan *own, const char *path, struct origin origin)
{
	AUTO(resolved) found = { 0 };
	if (resolve(path, &found) < 0)
		return means_nothing_there(errno) ? 0 : -1;
	vec_each(link, &found.links)
		plan_add(own, STEP_SYMLINK, link->path, link->target, origin);
	if (!plan_parent(own, found.real))
		plan_add(own, STEP_RO, found.real, found.real, origin)->mode = found.type;
	return 0;
}

/* It needs the host's libraries, whatever the sandbox has in their place; and conda's build has its own. */
static int plan_daemon(struct plan *own, const struct overlay *overlay, const char *program)
{
	struct origin origin = { RANK_BUILT_IN, "fuse-overlayfs" };
	for (const char *const *path = system_directories; *path; path++)
		if (plan_host_path(own, streq(*path, "/etc") ? "/etc/ld.so.cache" : *path, origin) < 0)
			return -1;
	AUTO_FREE char *libraries = path_absolute(program, "../../lib");
	if (!plan_parent(own, program) &&
	    (plan_host_path(own, libraries, origin) < 0 || plan_host_path(own, program, origin) < 0))
		return -1;
	plan_add(own, STEP_DEVICE, "/dev/null", "/dev/null", origin)->mode = S_IFCHR;
	plan_add(own, STEP_PROC, "/proc", NULL, origin);
	plan_add(own, STEP_RO, DAEMON_LOWER "/lower", overlay->step->source, origin)->mode = S_IFDIR;
	plan_add(own, STEP_RW, DAEMON_UPPER, overlay->dir, origin)->mode = S_IFDIR;
	plan_order(own);
	return 0;
}

/*
 * Prevents a daemon that a command has taken over from reaching more than its project, read-only, and its layer: it
 * gets a root of its own, no capability but those over files, and no sockets.
 */
static int confine(const struct overlay *overlay, const char *program, bool as_root, struct error *err)
{
	AUTO(plan) own = { 0 };
	if (plan_daemon(&own, overlay, program) < 0)
		return fail_errno(err, "cannot look for the libraries of %s", program);
	AUTO(trees) trees = trees_for(&own);
	AUTO(mount_table) mounts = { .root = -1 };
	if (rootfs_isolate(err) < 0 || rootfs_build(&mounts, &own, &trees, err) < 0 ||
	    hide_root_in_proc(&mounts, &own, as_root, err) < 0 || rootfs_enter(&mounts, err) < 0)
		return -1;
	uint64_t file_capabilities = CAPABILITY(CAP_CHOWN) | CAPABILITY(CAP_DAC_OVERRIDE) | CAPABILITY(CAP_FOWNER) |
				     CAPABILITY(CAP_FSETID);
	if (capabilities_drop(file_capabilities, CAPABILITIES_BOUNDED, err) < 0)
		return -1;
	/* A daemon that is stuck would outlast agentwrap, and with it every process that waits for its answer. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0)
		return fail_errno(err, "cannot tie it to agentwrap");
	return seccomp_install(FILTER_HELPER, err);
}

/*
 * With writeback a file that the host grew can read cut short. Squashing lets every group's files be edited. The
 * rest keep it from remembering or working out what the adapter does not ask it for.
 */
static const char daemon_options[] =
	"lowerdir=" DAEMON_LOWER ",upperdir=" DAEMON_UPPER ",workdir=" DAEMON_UPPER "/work,"
	"writeback=0,squash_to_uid=0,squash_to_gid=0,timeout=0,static_nlink,fast_ino=1";

static int settings_file(const struct overlay *overlay, const struct plan *plan)
{
	AUTO(strv) settings = { 0 };
	AUTO(buf) packed = { 0 };
	vec_each(step, &plan->steps)
		if (path_inside(step->dest, overlay->step->dest))
			strv_take(&settings,
				  xasprintf("%c%s", SETTING_MOUNT, path_below(step->dest, overlay->step->dest)));
	for (size_t i = 0; overlay->hidden && i < overlay->hidden->len; i++)
		strv_take(&settings, xasprintf("%c%s", SETTING_HIDE, overlay->hidden->items[i]));
	strv_pack(&settings, '\0', &packed);
	return memory_file(packed.data, packed.len);
}

/* Gives each its number in the array, and closes all others. Each first gets out of the others' way. */
static int arrange_fds(int fds[ADAPTER_FDS_END])
{
	for (int i = 0; i < ADAPTER_FDS_END; i++)
		if ((fds[i] = fcntl(fds[i], F_DUPFD, ADAPTER_FDS_END)) < 0)
			return -1;
	for (int i = 0; i < ADAPTER_FDS_END; i++)
		if (dup2(fds[i], i) < 0)
			return -1;
	return close_range(ADAPTER_FDS_END, ~0U, 0);
}

static int become_daemon(const struct daemon *daemon, const struct plan *plan, const char *program, int device,
			 int report, bool as_root, struct error *err)
{
	int fds[] = { daemon->errors,
		      daemon->errors,
		      daemon->errors,
		      [ADAPTER_REPORT] = report,
		      [ADAPTER_DEVICE] = device,
		      [ADAPTER_SETTINGS] = settings_file(daemon->overlay, plan),
		      [ADAPTER_LIBRARY] = memory_file(adapter_library, adapter_library_size) };
	if (dup2(daemon->errors, STDERR_FILENO) < 0 || setsid() < 0 || arrange_fds(fds) < 0)
		return fail_errno(err, "cannot detach it");
	if (confine(daemon->overlay, program, as_root, err) < 0)
		return -1;

	AUTO_FREE char *preload = xasprintf("LD_PRELOAD=/proc/self/fd/%d", ADAPTER_LIBRARY);
	execve(program, (char *const *)ARGV("fuse-overlayfs", "-f", "-o", daemon_options, DAEMON_NO_PLACE),
	       (char *[]){ preload, NULL });
	return fail_errno(err, "cannot run it");
}

int daemon_start(struct daemon *daemon, const struct plan *plan, const char *program, int device, struct error *err)
{
	daemon->program = program;
	daemon->errors = memory_file("", 0);
	AUTO_FD int theirs = -1;
	if (daemon->errors < 0 || packet_pair(&daemon->report, &theirs) < 0)
		return fail_errno(err, "cannot start fuse-overlayfs");

	AUTO(id_maps) maps = id_maps_as_root();
	bool as_root = geteuid() == 0;
	daemon->pid = userns_fork(CLONE_NEWPID, &maps);
	if (daemon->pid < 0) {
		error_set_errno(err, "cannot create namespaces for fuse-overlayfs");
		return advise_namespaces(err);
	}
	if (daemon->pid > 0)
		return 0;

	become_daemon(daemon, plan, program, device, theirs, as_root, err);
	write_all(STDERR_FILENO, err->text, strlen(err->text));
	_exit(1);
}

static const char *read_errors(const struct daemon *daemon, struct capture *words)
{
	if (lseek(daemon->errors, 0, SEEK_SET) == 0)
		read_all(daemon->errors, SMALL_FILE_LIMIT, &words->errors);
	return capture_complaint(words);
}

char *daemon_await(struct daemon *daemon, struct error *err)
{
	enum { START_SECONDS = 10, LINE_LIMIT = 256 };
	AUTO_FD int report = take_fd(&daemon->report);
	AUTO_FREE char *line = xcalloc(LINE_LIMIT, 1);
	bool answered = fd_is_ready(report, START_SECONDS * 1000);
	if (answered && recv(report, line, LINE_LIMIT - 1, 0) > 0)
		return take_ptr(&line);

	AUTO(capture) words = { 0 };
	process_end(&daemon->pid);
	const char *complaint = read_errors(daemon, &words);
	if (!answered)
		error_set(err, "%s has not started within %d seconds", daemon->program, START_SECONDS);
	else if (strstr(complaint, DAEMON_NO_PLACE))
		error_set(err, "%s cannot take agentwrap's adapter, as it does not load libfuse", daemon->program);
	else
		error_set(err, "%s does not start with agentwrap's adapter: %s", daemon->program, complaint);
	return NULL;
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
	return fail(
		err,
		"fuse-overlayfs for %s ended with status %d: %s; what was written so far is kept: run again, or see --doctor",
		daemon->overlay->step->source, process_exit_code(status), read_errors(daemon, &words));
}

void daemon_free(struct daemon *daemon)
{
	process_end(&daemon->pid);
	close_fd(&daemon->errors);
	close_fd(&daemon->report);
}
