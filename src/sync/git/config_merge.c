#include "sync/git/config_merge.h"

#include "base/path.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/files/baseline.h"
#include "sync/git/gitconfig.h"

static bool load(int root, const char *path, struct buf *text)
{
	AUTO(cursor) cursor = CURSOR(root);
	return content_load((struct dir_entry){ cursor_parent(&cursor, path, false), path_name(path), S_IFREG },
			    text) == 0;
}

static bool load_base(const struct pending *layer, const char *path, struct buf *text)
{
	AUTO(baseline) baseline = { 0 };
	struct base base;
	return baseline_open(&baseline, layer->sandbox.dir) == 0 && baseline_find(&baseline, path, &base) > 0 &&
	       base.known && baseline_load_content(layer->sandbox.dir, &base.digest, text) == 0;
}

void git_config_merge(const struct pending *layer, struct change *change)
{
	AUTO(buf) base = { 0 };
	AUTO(buf) host = { 0 };
	AUTO(buf) ours = { 0 };
	AUTO(buf) merged = { 0 };
	if (!change->conflict || !S_ISREG(change->ours.mode) || !S_ISREG(change->host.mode) ||
	    !load_base(layer, change->path, &base) || !load(layer->workspace.project, change->path, &host) ||
	    !load(layer->workspace.upper, change->path, &ours) || !gitconfig_merge(&base, &host, &ours, &merged))
		return;
	change->conflict = false;
	change->merged = true;
	change->ours.mode = synced_mode(change->host.mode);
	change_set_content(change, &merged);
}
