#include "sync/checkpoint/automatic.h"

#include <errno.h>
#include <sys/fanotify.h>
#include <sys/param.h>

#include "base/sys/file.h"
#include "base/text.h"
#include "state/history.h"
#include "sync/checkpoint/describe.h"
#include "sync/checkpoint/numbered.h"
#include "sync/checkpoint/thin.h"
#include "sync/secrets/redact.h"

enum {
	LARGE_FILE = 1 << 20,
	/* A large file is copied again only after a millisecond without a change for each of this many bytes. */
	BYTES_PER_MILLISECOND = 64,
};

struct taking {
	const struct project *project;
	struct store *store;
	struct change_watch *watch;
	const struct checkpoint *newest;
	int64_t used; /* by the project's own layer */
};

bool automatic_is_on(const struct policy *policy)
{
	return thin_limit(policy) > 0;
}

/* A write counts when its file is closed. Before Linux 6.5 the kernel engine tells only of a truncation. */
static void watch_directory(void *data, int dir)
{
	const struct taking *self = data;
	uint64_t events = FAN_CREATE | FAN_DELETE | FAN_MOVE | FAN_ATTRIB | FAN_CLOSE_WRITE | FAN_ONDIR |
			  FAN_EVENT_ON_CHILD |
			  (self->project->files.sandbox.engine == ENGINE_KERNEL ? FAN_MODIFY : 0);
	if (self->watch && fanotify_mark(self->watch->group, FAN_MARK_ADD, events, dir, ".") < 0)
		self->watch->is_complete = false;
}

/* Git's index has to go with its refs, however often it changes. */
static bool keeps_changing(const struct taking *self, const struct pending *layer,
			   const struct manifest_entry *entry)
{
	const struct manifest_entry *earlier =
		manifest_find(checkpoint_layer(self->newest, self->project, layer), entry->path);
	AUTO_FD int file = open_beneath(layer->workspace.upper, entry->path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	if (self->store->sees_writers && file_is_being_written(file))
		return true;
	return earlier && earlier->stat.size >= LARGE_FILE && !sandbox_is_git_path(&layer->sandbox, entry->path) &&
	       stamp_age(earlier->stat.ctime) < entry->stat.size / BYTES_PER_MILLISECOND;
}

struct space {
	int64_t all;
	int64_t new;
};

/* A checkpoint that lacked a file of git's could not be restored. */
static struct space leave_out_above(const struct taking *self, const struct pending *layer,
				    struct manifest *manifest, int64_t size, bool needs_new)
{
	struct space space = { 0 };
	vec_each(entry, &manifest->entries) {
		if (entry->kind == ENTRY_FILE && entry->stat.size > size &&
		    !sandbox_is_git_path(&layer->sandbox, entry->path))
			entry->kind = ENTRY_TOO_LARGE;
		int64_t needed = entry->kind == ENTRY_FILE ? store_space_for(entry->stat.size) : 0;
		space.all += needed;
		space.new += needs_new &&needed && !store_has_version(self->store, &entry->stat) ? needed : 0;
	}
	return space;
}

bool automatic_leave_out_secrets(struct manifest_entry *entry, struct dir_entry file)
{
	AUTO(buf) text = { 0 };
	AUTO(buf) without = { 0 };
	if (!S_ISREG(file.mode) || content_load(file, &text) < 0 || !redact(entry->path, &text, NULL, &without) ||
	    buf_equal(&text, &without))
		return false;
	*entry = (struct manifest_entry){ entry->path, ENTRY_LEFT_OUT, entry->stat };
	return true;
}

/* A git config has the host's tokens only in a run that was passed them, and no copy is to outlast that. */
static void leave_out_git_configs(const struct pending *layer, struct manifest *manifest)
{
	AUTO(cursor) upper = CURSOR(layer->workspace.upper);
	vec_each(entry, &manifest->entries)
		if (text_after(path_name(entry->path), "config") &&
		    sandbox_is_git_path(&layer->sandbox, entry->path))
			automatic_leave_out_secrets(entry, content_entry(&upper, entry->path, entry->stat.mode));
}

/* The largest files give way first. */
static int fit_listing(void *data, const struct pending *layer, struct manifest *manifest, struct error *err)
{
	struct taking *self = data;
	vec_each(entry, &manifest->entries)
		if (manifest->start && entry->kind == ENTRY_FILE && entry->stat.size >= LARGE_FILE &&
		    !store_has_version(self->store, &entry->stat) && keeps_changing(self, layer, entry))
			entry->kind = ENTRY_TOO_LARGE;

	leave_out_git_configs(layer, manifest);

	bool is_first = layer == &self->project->files;
	int64_t limit = thin_limit(self->project->policy) - (is_first ? 0 : self->used);
	int64_t room = MAX(thin_room(self->store, self->project->policy), 0);
	for (int64_t size = limit / 4;; size /= 2) {
		struct space space = leave_out_above(self, layer, manifest, size, room < limit);
		if (is_first)
			self->used = space.all;
		if (space.all <= limit && space.new <= room)
			return 0;
		if (size <= LARGE_FILE)
			return fail(err, space.all > limit
						 ? "the changes are larger than checkpoint-limit under [run]"
						 : "the disk is too near its reserve");
	}
}

static int64_t load_newest(const struct store *store, struct checkpoint *checkpoint)
{
	int64_t number = count_read(store, COUNT_NEWEST);
	if (number && numbered_load(store, number, checkpoint) == 0)
		return number;
	checkpoint_free(checkpoint);
	return 0;
}

static bool is_same_layer(const struct manifest *old, const struct manifest *new)
{
	for (struct manifest_pair pair = { 0 }; manifest_next_pair(old, new, &pair);) {
		const struct manifest_entry *any = pair.new ? pair.new : pair.old;
		bool is_container = any->kind == ENTRY_DIRECTORY && any->stat.mode == any->base.stat.mode;
		if (pair.old && pair.new
			    ? pair.old->kind != pair.new->kind || pair.old->stat.mode != pair.new->stat.mode ||
				      !streq(pair.old->key.hex, pair.new->key.hex)
			    : any->kind != ENTRY_LEFT_OUT && !is_container)
			return false;
	}
	return true;
}

static int64_t save(const struct project *project, const struct store *store, const struct checkpoint *newest,
		    const struct checkpoint *checkpoint, struct error *err)
{
	int64_t number = numbered_save(store, checkpoint);
	if (number < 0)
		return fail_errno(err, "cannot save a checkpoint in %s", project->files.sandbox.path);
	describe_checkpoint(project, store, newest, checkpoint, number);
	return number;
}

/* So that a run that changes nothing pays for no listing, however much is pending. */
static bool is_unchanged_at_rest(const struct project *project, const struct store *store)
{
	int64_t checked = count_read(store, COUNT_CHECKED);
	project_each_layer(layer, project)
		if (layer->workspace.upper >= 0 &&
		    (!layer->sandbox.changed_at || changed_since(layer->sandbox.changed_at, checked - 1)))
			return false;
	return numbered_time(store, count_read(store, COUNT_NEWEST));
}

static int take(const struct project *project, struct store *store, struct change_watch *watch, struct error *err)
{
	AUTO(checkpoint) newest = { 0 };
	AUTO(checkpoint) checkpoint = { 0 };
	struct taking self = { project, store, watch, &newest };
	struct take_hooks hooks = { watch_directory, fit_listing, &self };
	bool has_newest = load_newest(store, &newest);
	if (checkpoint_take_with(project, store, (struct ignored_choice){ 0 }, &hooks, &checkpoint, err) < 0)
		return -1;
	bool is_same = has_newest && is_same_layer(&newest.files, &checkpoint.files) &&
		       is_same_layer(&newest.git, &checkpoint.git);
	if (!is_same && save(project, store, &newest, &checkpoint, err) < 0)
		return -1;
	if (!checkpoint.files.start)
		count_write(store, COUNT_CHECKED, checkpoint.files.time);
	return 0;
}

/* The history says so once, until there has been a checkpoint again. */
static void note_failure(const struct sandbox *sandbox, const struct store *store, const struct error *err)
{
	static const char mark[] = "failed.count";
	int64_t missing = count_read(store, COUNT_NEWEST) + 1;
	AUTO_FREE char *text = xasprintf("no checkpoint was taken: %s", err->text);
	if (count_read(store, mark) != missing && count_write(store, mark, missing) == 0)
		history_add(sandbox, "warning", text, NULL);
}

void automatic_checkpoint(const struct project *project, struct change_watch *watch)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	bool is_on = automatic_is_on(project->policy);
	AUTO(store) store = STORE_INIT;
	AUTO(error) err = { 0 };
	if ((!is_on && !file_exists(sandbox->dir, CHECKPOINTS)) || store_open(&store, sandbox->dir) < 0)
		return;
	if (is_on && is_unchanged_at_rest(project, &store))
		return;
	if (watch)
		watch->is_complete = true;
	if (is_on && take(project, &store, watch, &err) < 0)
		note_failure(sandbox, &store, &err);
	thin_if_due(&store, project->policy, sandbox->dir);
}

int64_t automatic_displaced(const struct project *project, struct store *store, struct ignored_choice choice,
			    struct checkpoint *checkpoint, struct error *err)
{
	AUTO(checkpoint) newest = { 0 };
	load_newest(store, &newest);
	int64_t number = checkpoint_take(project, store, choice, checkpoint, err) < 0
				 ? -1
				 : save(project, store, &newest, checkpoint, err);
	if (number >= 0 && (numbered_mark_displaced(store, number) < 0 || syncfs(store->dir) < 0))
		return fail_errno(err, "cannot save a checkpoint in %s", project->files.sandbox.path);
	return number;
}
