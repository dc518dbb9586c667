#include "sync/kept/freeze.h"

#include <sys/param.h>

#include "base/sys/file.h"
#include "base/text.h"
#include "state/kept.h"
#include "sync/checkpoint/store.h"
#include "sync/files/copy.h"

struct freezing {
	const struct workspace *workspace;
	struct frozen *frozen;
	bool sees_writers;
	int from;
	int to;
	const char *name;
};

/* It sees each entry before that is copied, and omits none. */
static bool note_entry(void *data, int dir, const char *name, int depth)
{
	const struct freezing *self = data;
	struct stat status = { 0 };
	file_status(dir, name, &status);
	self->frozen->changed = MAX(self->frozen->changed, nanoseconds(status.st_ctim));
	AUTO_FD int file = self->sees_writers && S_ISREG(status.st_mode) ? file_open_regular(dir, name) : -1;
	if (file >= 0 && file_is_being_written(file))
		replace_text(&self->frozen->open_file, xstrdup(name));
	return false;
}

static int copy_once(void *data, int64_t since)
{
	const struct freezing *self = data;
	struct copy_options options = { self->workspace->owner, self->workspace->report, .since = since,
					.omits = note_entry, .data = data };
	replace_text(&self->frozen->open_file, NULL);
	int changed = copy_tree(&options, self->from, self->to, self->name);
	return changed ? changed : self->frozen->open_file ? COPY_CHANGED : 0;
}

int kept_freeze(const struct workspace *workspace, const char *path, struct frozen *frozen)
{
	int original = workspace->sandbox->original->dir;
	AUTO(store) store = STORE_INIT;
	AUTO_FREE char *above = path_parent(path);
	AUTO_FREE char *place = path_join(KEPT "/" KEPT_FILES, above + 1);
	AUTO_FD int from = kept_open(original, above);
	AUTO_FD int to = from < 0 ? -1 : dir_walk(workspace->sandbox->dir, place, true);
	if (to < 0 || store_open(&store, original) < 0)
		return -1;
	store_unlock(&store);
	struct freezing self = { workspace, frozen, store.sees_writers, from, to, path_name(path) };
	int stable = copy_tree_until_stable(copy_once, &self);
	frozen->is_whole = stable > 0 && file_exists(to, self.name);
	return MIN(stable, 0);
}

void frozen_free(struct frozen *frozen)
{
	free(frozen->open_file);
}
