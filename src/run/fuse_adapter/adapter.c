#include "run/fuse_adapter/adapter.h"

#include <errno.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sandbox/overlay/fuse_adapter.h"
#include "state/hide_patterns.h"
#include "state/redacted.h"

const char *const layer_paths[LAYERS] = { "upper", "lower", "stubs" };

struct adapter adapter;

static int read_settings(void)
{
	AUTO_FD int file = ADAPTER_SETTINGS;
	AUTO(buf) packed = { 0 };
	AUTO(strv) settings = { 0 };
	if (read_all(file, (size_t)-1, &packed) < 0)
		return -1;
	strv_split(&settings, packed.data, packed.len, '\0');
	vec_each(setting, &settings)
		strv_add(**setting == SETTING_MOUNT ? &adapter.mounts : &adapter.hidden, *setting + 1);
	return 0;
}

static bool is_remote(int dir)
{
	enum { FUSE = 0x65735546, CEPH = 0xc36400, LUSTRE = 0xbd00bd0, GPFS = 0x47504653, VBOX = 0x786f4256 };
	static const uint32_t kinds[] = { NFS_SUPER_MAGIC,
					  V9FS_MAGIC,
					  AFS_FS_MAGIC,
					  0xff534d42 /* CIFS */,
					  0xfe534d42 /* SMB 2 */,
					  FUSE,
					  CEPH,
					  LUSTRE,
					  GPFS,
					  VBOX };
	struct statfs status = { 0 };
	fstatfs(dir, &status);
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		if ((uint32_t)status.f_type == kinds[i])
			return true;
	return false;
}

int adapter_open(void)
{
	if ((adapter.dir = dir_open(AT_FDCWD, DAEMON_UPPER)) < 0 || read_settings() < 0 ||
	    (adapter.layers[UPPER] = dir_open(adapter.dir, layer_paths[UPPER])) < 0 ||
	    (adapter.layers[LOWER] = dir_open(AT_FDCWD, DAEMON_LOWER "/lower")) < 0 ||
	    (adapter.temp_dir = dir_open(adapter.dir, TEMP_PATH)) < 0)
		return -1;
	adapter.layers[STUBS] = adapter.mounts.len ? dir_open(adapter.dir, layer_paths[STUBS]) : -1;
	if ((adapter.redacted = dir_open(adapter.dir, REDACTED_LAYER)) < 0 && errno != ENOENT)
		return -1;
	adapter.bases = base_log_init(adapter.dir);
	struct stat project;
	if (fstat(adapter.layers[LOWER], &project) < 0)
		return -1;
	adapter.device = project.st_dev;
	adapter.is_git_directory =
		file_exists(adapter.layers[LOWER], "HEAD") && file_exists(adapter.layers[LOWER], "objects");
	adapter.is_remote = is_remote(adapter.layers[LOWER]);
	return 0;
}

char *adapter_temp_name(void)
{
	return xasprintf("held-%lu", adapter.temp_count++);
}

bool adapter_holds_mount(const char *path)
{
	vec_each(mount, &adapter.mounts)
		if (path_within(*mount, path))
			return true;
	return false;
}

static bool is_sync_temporary(const char *name)
{
	const char *rest = text_after(name, SYNC_TEMPORARY);
	return rest && strchr(rest, '-') && !rest[strspn(rest, "0123456789abcdef-")];
}

bool adapter_hides(const char *path, bool is_dir)
{
	bool is_lock = !is_dir && text_ends_with(path, ".lock") &&
		       (adapter.is_git_directory || redacted_is_in_git_directory(path));
	return is_lock || is_sync_temporary(path_name(path)) || hidden_covers(&adapter.hidden, path, is_dir);
}

void reply_outcome(fuse_req_t request, int result)
{
	fuse_reply_err(request, result < 0 ? errno : 0);
}
