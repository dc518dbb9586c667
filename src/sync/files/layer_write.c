#include "sync/files/layer_write.h"

#include <errno.h>
#include <stdio.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "plan/host/resolve.h"
#include "sync/files/copy.h"

int layer_write_directory(const struct workspace *workspace, const char *path)
{
	int dir = dir_walk(workspace->upper, path, false);
	if (dir >= 0 || errno != ENOENT)
		return dir;
	struct stat status;
	AUTO_FREE char *above = path_parent(path);
	AUTO_FD int parent = layer_write_directory(workspace, above);
	AUTO_FD int host = parent < 0 ? -1 : dir_walk(workspace->project, path, false);
	if (host < 0 || fstat(host, &status) < 0 || mkdirat(parent, path_name(path), 0700) < 0 ||
	    fchmodat(parent, path_name(path), status.st_mode & ALLPERMS, 0) < 0)
		return -1;
	return dir_open(parent, path_name(path));
}

int layer_write_whiteout(const struct workspace *workspace, const char *path)
{
	enum engine engine = workspace->sandbox->engine;
	int covered = layer_covers(engine, workspace->upper, path);
	AUTO_FD int own = covered > 0 ? dir_walk(workspace->upper, path, false) : -1;
	if (own >= 0)
		return layer_set_opaque(engine, own);
	if (covered)
		return covered > 0 && means_nothing_there(errno) ? 0 : -1;
	AUTO_FREE char *above = path_parent(path);
	AUTO_FD int parent = layer_write_directory(workspace, above);
	if (parent < 0)
		return errno == ENOENT ? 0 : -1;
	return layer_add_whiteout(engine, parent, path_name(path));
}

int layer_write_file(const struct workspace *workspace, const char *path, const struct buf *content, mode_t mode)
{
	static const char draft[] = "file.new";
	const struct sandbox *sandbox = workspace->sandbox;
	const char *name = path_name(path);
	AUTO_FREE char *above = path_parent(path);
	AUTO_FD int parent = layer_write_directory(workspace, above);
	if (parent < 0 && errno == ENOENT)
		parent = dir_walk(workspace->upper, above, true);
	struct stat old;
	int entry = parent < 0 ? -1 : layer_stat(sandbox->engine, parent, name, &old);
	if (entry < 0)
		return -1;
	struct copy_source source = { .source.mode = S_IFREG | mode,
				      .content = content,
				      .owner_from = { parent, name, old.st_mode },
				      .owner = workspace->owner,
				      .durable = true };
	if (file_remove(sandbox->dir, draft) < 0 ||
	    copy_entry(&source, sandbox->dir, draft, &(struct stat_data){ 0 }) < 0 ||
	    (entry == LAYER_WHITEOUT && layer_remove(sandbox->engine, parent, name) < 0) ||
	    renameat(sandbox->dir, draft, parent, name) < 0)
		return -1;
	return dir_flush(parent);
}
