#include "state/running.h"

#include <errno.h>

#include "base/sys/file.h"
#include "base/text.h"

#define RUNNING "running"
#define COMMAND "command"
#define HID "hid"
#define POWER_LOSS "power-loss"
#define BOOT_ID "/proc/sys/kernel/random/boot_id"

int running_begin(const struct sandbox *sandbox, struct error *err)
{
	AUTO_FREE char *boot = file_read_text(AT_FDCWD, BOOT_ID);
	AUTO_FD int file = boot ? openat(sandbox->dir, RUNNING, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
	/* A run whose layer could not be normalized has left its file, and the earlier start counts. */
	if (boot && file < 0 && errno == EEXIST)
		return 0;

	/* Once a file's times have been looked at, Linux 6.13 and later stamp its next change to the nanosecond. */
	struct stat status;
	if (file >= 0 && fstat(file, &status) == 0 && write_all(file, boot, strlen(boot)) == 0)
		return 0;
	error_set_errno(err, "cannot start a run in %s", sandbox->path);
	file_remove(sandbox->dir, RUNNING);
	return -1;
}

static void write_list(const struct sandbox *sandbox, const char *name, const struct strv *list)
{
	AUTO(buf) packed = { 0 };
	strv_pack(list, '\0', &packed);
	/* Neither by a rename nor by emptying it first, since either would have ext4 write it out at once. */
	AUTO_FD int file = openat(sandbox->dir, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (file >= 0 && (write_all(file, packed.data, packed.len) < 0 || ftruncate(file, (off_t)packed.len) < 0))
		file_remove(sandbox->dir, name);
}

void running_write_command(const struct sandbox *sandbox, const struct strv *command)
{
	write_list(sandbox, COMMAND, command);
}

time_t running_read_command(const struct sandbox *sandbox, struct strv *command)
{
	struct stat status = { 0 };
	file_read_list(sandbox->dir, COMMAND, command);
	if (fstatat(sandbox->dir, COMMAND, &status, 0) < 0)
		fstat(sandbox->dir, &status);
	return status.st_mtime;
}

void running_write_hidden(const struct sandbox *sandbox, const struct strv *patterns)
{
	write_list(sandbox, HID, patterns);
}

void running_read_hidden(const struct sandbox *sandbox, struct strv *patterns)
{
	file_read_list(sandbox->dir, HID, patterns);
}

bool running_since(const struct sandbox *sandbox, struct timespec *start)
{
	struct stat status;
	if (!sandbox->run_start && fstatat(sandbox->dir, RUNNING, &status, 0) < 0)
		return false;
	*start = sandbox->run_start ? *sandbox->run_start : status.st_ctim;
	return true;
}

static bool began_in_another_boot(const struct sandbox *sandbox)
{
	AUTO_FREE char *then = sandbox->engine == ENGINE_KERNEL ? file_read_text(sandbox->dir, RUNNING) : NULL;
	AUTO_FREE char *now = then ? file_read_text(AT_FDCWD, BOOT_ID) : NULL;
	return now && !streq(then, now);
}

int running_end(const struct sandbox *sandbox, struct error *err)
{
	int result = 0;
	file_remove(sandbox->dir, LEGACY_LAYER);
	if (!sandbox_has_layer(sandbox))
		file_remove(sandbox->dir, POWER_LOSS);
	else if (began_in_another_boot(sandbox))
		result = file_replace(sandbox->dir, POWER_LOSS, "", 0, true);
	else if (sandbox->engine == ENGINE_KERNEL && file_exists(sandbox->dir, RUNNING))
		result = syncfs(sandbox->dir);

	if (result < 0 || file_remove(sandbox->dir, RUNNING) < 0)
		return fail_errno(err, "cannot put %s on disk", sandbox->path);
	return 0;
}

bool running_lost_power(const struct sandbox *sandbox)
{
	return file_exists(sandbox->dir, POWER_LOSS) || began_in_another_boot(sandbox);
}

int running_share_power_loss(int from, int to)
{
	return linkat(from, POWER_LOSS, to, POWER_LOSS, 0) < 0 && errno != ENOENT && errno != EEXIST ? -1 : 0;
}
