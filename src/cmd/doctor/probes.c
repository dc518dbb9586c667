#include "cmd/doctor/probes.h"

#include <errno.h>
#include <sched.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/landlock.h"
#include "base/sys/mount.h"
#include "base/sys/process.h"
#include "base/sys/userns.h"
#include "base/text.h"
#include "plan/host/kernel.h"
#include "sandbox/overlay/overlay.h"
#include "sandbox/seccomp.h"
#include "sync/files/textdiff.h"

/* Has a new child, for which pid is 0, make the attempt; its errno comes back as its exit code. */
static int attempt_in(pid_t pid, int (*attempt)(int argument), int argument)
{
	if (pid == 0)
		_exit(attempt(argument) < 0 ? errno : 0);
	int code = pid < 0 ? -1 : process_wait(pid);
	if (code > 0)
		errno = code > 128 ? EPERM : code;
	return code ? -1 : 0;
}

static int attempt_in_namespaces(int flags, int (*attempt)(int argument), int argument)
{
	AUTO(id_maps) maps = id_maps_as_root();
	return attempt_in(userns_fork(flags, &maps), attempt, argument);
}

int probe_user_namespace(struct buf *detail, struct error *err)
{
	if (attempt_in_namespaces(0, unshare, CLONE_NEWUSER) < 0) {
		error_set_errno(err, "cannot create a user namespace");
		return advise_namespaces(err);
	}
	buf_puts(detail, "made one, and another inside it");
	return 0;
}

static int mount_read_only(int attributes)
{
	AUTO_FD int mount = mount_new("tmpfs", NULL, 0);
	return mount < 0 ? -1 : mount_restrict(mount, (unsigned)attributes);
}

int probe_other_namespaces(struct buf *detail, struct error *err)
{
	static const struct {
		const char *name;
		int flag;
	} kinds[] = {
		{ "mount", CLONE_NEWNS }, { "pid", CLONE_NEWPID }, { "network", CLONE_NEWNET },
		{ "IPC", CLONE_NEWIPC },  { "UTS", CLONE_NEWUTS }, { "cgroup", CLONE_NEWCGROUP },
	};
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		if (attempt_in_namespaces(CLONE_NEWNS | kinds[i].flag, mount_read_only, MOUNT_ATTR_RDONLY) < 0) {
			error_set_errno(err, "cannot create and use a new %s namespace", kinds[i].name);
			return advise_namespaces(err);
		}
		buf_printf(detail, "%s%s", i ? ", " : "", kinds[i].name);
	}
	return 0;
}

static int mount_proc(int attributes)
{
	AUTO_FD int mount = mount_new("proc", NULL, (unsigned)attributes);
	return mount < 0 ? -1 : 0;
}

int probe_proc(struct buf *detail, struct error *err)
{
	if (attempt_in_namespaces(CLONE_NEWNS | CLONE_NEWPID, mount_proc,
				  MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC) < 0) {
		error_set_errno(err, "cannot mount a new /proc");
		return err->code == EPERM ? advise_proc(err) : advise_namespaces(err);
	}
	buf_puts(detail, "mounted a new /proc");
	return 0;
}

static int filter_calls(int filter)
{
	AUTO(error) err = { 0 };
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return -1;
	if (seccomp_install((enum filter)filter, &err) < 0) {
		errno = err.code ? err.code : EINVAL;
		return -1;
	}
	/* Without the filter these arguments give EINVAL. */
	return syscall(SYS_clone3, NULL, 0) < 0 && errno == ENOSYS ? 0 : -1;
}

int probe_seccomp(struct buf *detail, struct error *err)
{
	if (attempt_in(fork(), filter_calls, FILTER_CALLS) < 0) {
		error_set_errno(err, "cannot filter system calls");
		return fail_advice(err,
				   "use a kernel with CONFIG_SECCOMP_FILTER, and no outer filter that forbids it");
	}
	buf_puts(detail, "loaded the filter, and it refused a call");
	return 0;
}

static int listen_to_renames(int unused)
{
	AUTO_FD int listener =
		prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ? -1 : seccomp_listen(FILTER_KERNEL_ENGINE);
	return listener < 0 ? -1 : 0;
}

int probe_rename_listener(struct buf *detail, struct error *err)
{
	if (attempt_in(fork(), listen_to_renames, 0) < 0) {
		error_set_errno(err, "cannot listen to system calls");
		return fail_advice(err, "run agentwrap outside the container or tool that listens to them already");
	}
	buf_puts(detail, "seccomp hands renames over");
	return 0;
}

static int probe_landlock(int wanted, const char *protection, struct buf *detail, struct error *err)
{
	int abi = landlock_abi();
	if (abi >= wanted) {
		buf_printf(detail, "ABI %d refuses %s", abi, protection);
		return 0;
	}
	if (abi <= 0) {
		error_set(err, "Landlock is off or missing");
		return fail_advice(err, "add landlock to the lsm= boot parameter of a kernel with ABI %d", wanted);
	}
	error_set(err, "Landlock ABI %d cannot refuse %s", abi, protection);
	return fail_advice(err, "use a newer kernel, with ABI %d", wanted);
}

int probe_landlock_scopes(struct buf *detail, struct error *err)
{
	return probe_landlock(LANDLOCK_ABI_SCOPES, "signals to the host and its abstract sockets", detail, err);
}

int probe_landlock_sockets(struct buf *detail, struct error *err)
{
	return probe_landlock(LANDLOCK_ABI_PATH_SOCKETS, "the host's sockets in read-only mounts", detail, err);
}

int probe_fuse(struct buf *detail, struct error *err)
{
	AUTO_FREE char *program = kernel_find_fuse(err);
	if (!program)
		return -1;
	buf_printf(detail, "opened /dev/fuse, and found %s", program);
	return 0;
}

static int probe_program(const char *name, struct buf *detail, struct error *err)
{
	AUTO(capture) capture = { 0 };
	AUTO_FREE char *path = process_find(name);
	int code = path ? process_capture(ARGV(path, "--version"), NULL, -1, &capture, err) : 0;
	if (code < 0)
		return -1;
	if (path && code == 0) {
		buf_add(detail, buf_text(&capture.out), strcspn(buf_text(&capture.out), "\n"));
		return 0;
	}
	if (path)
		error_set(err, "%s does not run: %s", path, capture_complaint(&capture));
	else
		error_set(err, "%s is not on PATH", name);
	return advise_package(err, name);
}

int probe_bash(struct buf *detail, struct error *err)
{
	return probe_program("bash", detail, err);
}

int probe_git(struct buf *detail, struct error *err)
{
	return probe_program("git", detail, err);
}

int probe_libgit2(struct buf *detail, struct error *err)
{
	AUTO(buf) old = { 0 };
	AUTO(buf) new = { 0 };
	AUTO(hunks) hunks = { 0 };
	buf_puts(&old, "old\n");
	buf_puts(&new, "new\n");
	if (textdiff_compare(&old, &new, &hunks, err) < 0)
		return -1;
	if (hunks.added != 1 || hunks.removed != 1) {
		error_set(err, "%s compares lines wrongly", LIBGIT2);
		return advise_package(err, "libgit2");
	}
	buf_puts(detail, "compared two texts with " LIBGIT2);
	return 0;
}

static long read_limit(const char *path)
{
	AUTO_FREE char *text = file_read_text(AT_FDCWD, path);
	return text ? strtol(text, NULL, 10) : -1;
}

int probe_inotify(struct buf *detail, struct error *err)
{
	/* The old default, which one editor can use up alone. */
	enum { FEW_WATCHES = 8192 };
	AUTO_FD int watcher = inotify_init1(IN_CLOEXEC);
	if (watcher < 0) {
		error_set_errno(err, "cannot start inotify");
		return fail_advice(err, "run: sudo sysctl fs.inotify.max_user_instances=1024");
	}
	long watches = read_limit("/proc/sys/fs/inotify/max_user_watches");
	if (inotify_add_watch(watcher, "/proc/self", IN_CREATE) < 0)
		error_set_errno(err, "cannot watch one more directory");
	else if (watches >= 0 && watches <= FEW_WATCHES)
		error_set(err, "only %ld directories can be watched", watches);
	if (err->text)
		return fail_advice(err, "run: sudo sysctl fs.inotify.max_user_watches=524288");
	buf_puts(detail, "watched a directory");
	if (watches > 0)
		buf_printf(detail, ", of %ld allowed", watches);
	return 0;
}

/* The state directory, or the one in which a first run would make it. */
static char *nearest_to_state(const struct user *user)
{
	char *path = xstrdup(user->state);
	while (!streq(path, "/") && !file_exists(AT_FDCWD, path))
		replace_text(&path, path_parent(path));
	return path;
}

static const struct temp_home_file probe_files[] = { { "app/file", "old\n" }, { "app/dir/old", "" }, { 0 } };

int probe_state(struct context *context, struct temp_home *temp, struct error *err)
{
	AUTO_FREE char *place = nearest_to_state(context->user);
	if (state_open(&context->state, context->user, false, err) == 0 &&
	    temp_home_create(temp, place, probe_files, err) == 0)
		return 0;
	return err->code ? fail_advice(err,
				       "make room there, or set AGENTWRAP_HOME to a directory that you can write")
			 : -1;
}

static int run_self(const struct temp_home *temp, const char *const *argv, struct capture *capture,
		    struct error *err)
{
	int code = temp_home_run(temp, argv, capture, err);
	if (code <= 0)
		return code;
	const char *cause = "it said nothing";
	for (const char *line = buf_text(&capture->errors); (line = strstr(line, "agentwrap: "));)
		cause = line += strlen("agentwrap: ");
	const char *advice = strstr(cause, "; ");
	return fail(err, "%.*s", (int)(advice ? (size_t)(advice - cause) : strcspn(cause, "\n")), cause);
}

static char *find_hooks(const struct capture *capture)
{
	const char *start = strstr(buf_text(&capture->errors), USING_FUSE);
	return start ? xstrndup(start + strlen(USING_FUSE), strcspn(start + strlen(USING_FUSE), "\n")) : NULL;
}

int probe_engine(struct context *context, enum engine engine, char **hooks, struct error *err)
{
	AUTO(temp_home) temp = { 0 };
	AUTO(capture) capture = { 0 };
	AUTO_FREE char *flag = xasprintf("--backend=%s", engine_names[engine]);
	const char *script = "PATH=$PATH:/usr/bin:/bin; echo new >file && rm -r dir && mkdir -m 700 dir";
	if (probe_state(context, &temp, err) < 0)
		return -1;
	int result = run_self(&temp, ARGV("agentwrap", "--verbose", flag, temp.project, "--", "sh", "-c", script),
			      &capture, err);
	if (hooks)
		*hooks = find_hooks(&capture);
	if (result < 0 || run_self(&temp, ARGV("agentwrap", "--check-diff", temp.project), &capture, err) < 0)
		return -1;
	return streq(buf_text(&capture.out), "D dir/old\nM file\n") ? 0
								    : fail(err, "a write did not reach the layer");
}
