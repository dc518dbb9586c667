#include "plan/host/kernel.h"

#include <errno.h>

#include "base/sys/file.h"
#include "base/sys/process.h"
#include "base/text.h"

static bool in_container(void)
{
	return file_exists(AT_FDCWD, "/.dockerenv") || file_exists(AT_FDCWD, "/run/.containerenv");
}

int kernel_check_device(const char *path, const char *module, struct error *err)
{
	AUTO_FD int device = open(path, O_RDWR | O_CLOEXEC);
	if (device >= 0)
		return 0;
	error_set_errno(err, "cannot open %s", path);
	if (err->code == EACCES)
		return fail_advice(err, "run: sudo chmod 666 %s", path);
	return in_container() ? fail_advice(err, "start the container with --device %s", path)
			      : fail_advice(err, "run: sudo modprobe %s", module);
}

char *kernel_find_program(const char *name, struct error *err)
{
	char *program = process_find(name);
	if (!program) {
		error_set(err, "%s is not on PATH", name);
		advise_package(err, name);
	}
	return program;
}

char *kernel_find_fuse(struct error *err)
{
	if (kernel_check_device("/dev/fuse", "fuse", err) < 0)
		return NULL;
	AUTO_FREE char *found = kernel_find_program("fuse-overlayfs", err);
	char *real = found ? realpath(found, NULL) : NULL;
	if (found && !real)
		error_set_errno(err, "cannot find %s", found);
	return real;
}

static bool setting_is(const char *path, const char *value)
{
	AUTO_FREE char *text = file_read_text(AT_FDCWD, path);
	return text && streq(text_trim(text), value);
}

int advise_namespaces(struct error *err)
{
	static const char *const kinds[] = { "user", "mnt", "pid", "net", "ipc", "uts", "cgroup" };
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		AUTO_FREE char *path = xasprintf("/proc/sys/user/max_%s_namespaces", kinds[i]);
		if (setting_is(path, "0"))
			return fail_advice(err,
					   "%s namespaces are off: run sudo sysctl user.max_%s_namespaces=15000",
					   kinds[i], kinds[i]);
	}
	if (err->code == ENOSPC)
		return fail_advice(err, "too many namespaces are in use: raise the limits in /proc/sys/user");
	if (err->code == ENOSYS)
		return fail_advice(err, "agentwrap needs Linux 5.12 or newer");
	if (setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0"))
		return fail_advice(err,
				   "user namespaces are off: run sudo sysctl kernel.unprivileged_userns_clone=1");
	if (setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1"))
		return fail_advice(
			err,
			"AppArmor restricts user namespaces: copy apparmor/agentwrap, from contrib or share/agentwrap, to "
			"/etc/apparmor.d/ and run sudo systemctl reload apparmor");
	if (in_container())
		return fail_advice(err, "start the container with --security-opt seccomp=unconfined --security-opt "
					"apparmor=unconfined --security-opt systempaths=unconfined");
	return fail_advice(err, "a chroot, a seccomp filter or a security module forbids user namespaces here: "
				"run agentwrap outside it");
}

int advise_proc(struct error *err)
{
	return fail_advice(err,
			   "parts of the host's /proc are masked, and the kernel then refuses a new one: start "
			   "the container with --security-opt systempaths=unconfined (podman: unmask=ALL)");
}

int advise_package(struct error *err, const char *package)
{
	static const char *const installers[][2] = {
		{ "apt-get", "install" }, { "dnf", "install" }, { "pacman", "-S" },
		{ "zypper", "install" },  { "apk", "add" },
	};
	for (size_t i = 0; i < ARRAY_LEN(installers); i++) {
		AUTO_FREE char *installer = process_find(installers[i][0]);
		if (installer)
			return fail_advice(err, "run: sudo %s %s %s", installers[i][0], installers[i][1], package);
	}
	return fail_advice(err, "install the %s package", package);
}
