#include "sync/live/write_back.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "sync/checkpoint/take.h"
#include "sync/files/base_log.h"
#include "sync/files/journal.h"
#include "sync/git/ref_bases.h"
#include "sync/live/git_files.h"
#include "sync/live/layer_edit.h"
#include "sync/secrets/redacted_layer.h"

/* As in git itself, files come before the index and the refs that name them, and loose refs before packed ones. */
enum turn { TURN_FILES, TURN_GIT, TURN_PACKED_REFS, TURNS };

/* A path at which the copy is not what it was. */
struct step {
	const char *path;
	const struct manifest_entry *before; /* or NULL */
	const struct manifest_entry *after;  /* NULL if the host's version is to show */
	struct git_path git;
	bool to_base;    /* not the host's version is to show, but the one that --dirty=ignore gave the sandbox */
	bool only_base;  /* the entry is the same */
	bool is_removed; /* to make room */
	bool was_gone;   /* the layer had nothing there before the first step was taken */
	bool is_kept;    /* the sandbox's version stays */
};

/* What the sandbox, the host and the copy have at a step's path just now. */
struct versions {
	struct dir_entry own; /* the layer's; its mode is 0 if that has none */
	struct stat_data own_stat;
	bool is_covered; /* the host's version does not show */
	struct dir_entry host;
	struct stat_data host_stat;
	struct dir_entry wanted;
};

struct writer {
	struct write_back *job;
	struct workspace real;
	struct layer_edit edit;
	struct base_log log;
	struct journal journal; /* of the action, if it applied anything */
	struct manifest after;
	VEC(struct step) steps;
	struct cursor own;
	struct cursor host;
	struct cursor copy;
	int pauses;
	struct strv refs; /* the paths of those that take their base from the copy */
};

static void writer_free(struct writer *self)
{
	layer_edit_free(&self->edit);
	cursor_free(&self->own);
	cursor_free(&self->host);
	cursor_free(&self->copy);
	close_fd(&self->real.upper);
	base_log_free(&self->log);
	journal_free(&self->journal);
	manifest_free(&self->after);
	free(self->steps.items);
	strv_free(&self->refs);
}

static bool has_applied(const struct writer *self)
{
	return self->journal.applied > self->job->before->time;
}

static struct dir_entry stored(const struct writer *self, const struct manifest_entry *entry)
{
	return (struct dir_entry){ self->job->store->files, entry->key.hex, entry->stat.mode };
}

static bool is_file(mode_t mode)
{
	return mode && !S_ISDIR(mode);
}

static bool is_same_entry(const struct writer *self, const struct manifest_entry *before,
			  const struct manifest_entry *after)
{
	struct stat status;
	if (before->stat.mode != after->stat.mode || !is_file(before->stat.mode))
		return before->stat.mode == after->stat.mode;
	return file_status(self->job->store->files, before->key.hex, &status) == 0 &&
	       status.st_ino == after->stat.inode;
}

static bool is_same_base(const struct base *a, const struct base *b)
{
	return a->known == b->known && a->behind == b->behind && streq(a->digest.hex, b->digest.hex) &&
	       a->stat.mode == b->stat.mode &&
	       (S_ISDIR(a->stat.mode) || stat_data_is_unchanged(&a->stat, &b->stat));
}

/*
 * Git inside may be using these at any moment, whether or not they hold work. It also takes an object that it finds
 * for one that will stay. What the host has added since the run began is to show all the same.
 */
static bool must_stay(const struct writer *self, const struct step *step)
{
	struct stat host = { 0 };
	if (!step->git.rest || step->git.role == ROLE_TEMPORARY)
		return step->git.rest;
	if (step->after || !step->before)
		return false;
	/* A read-only ref is the branch of a kept work tree, whose files do not follow the host's commits. */
	if (step->git.role == ROLE_REFS && step->before->stat.mode == (S_IFREG | S_IRUSR))
		return true;
	if (step->git.role != ROLE_OBJECTS && step->git.role != ROLE_LFS)
		return step->git.is_own_work_tree;
	file_status(self->real.project, step->path, &host);
	return step->before->stat.mode || !changed_since(nanoseconds(host.st_ctim), self->job->before->start);
}

static bool was_directory(const struct manifest_entry *before)
{
	return before && S_ISDIR(before->stat.mode) && S_ISDIR(before->base.stat.mode);
}

static bool is_left_out(const struct manifest_entry *entry)
{
	return entry && entry->kind == ENTRY_LEFT_OUT;
}

static bool goes_back_to_base(const struct writer *self, const struct step *step)
{
	bool is_discarded = self->journal.phase == PHASE_DISCARDING || self->job->project->live.is_restore;
	if (step->after || !step->before || !is_discarded || !step->before->base.from_head ||
	    step->before->base.behind)
		return false;
	const struct base *base = &step->before->base;
	return !base->stat.mode ||
	       (S_ISREG(base->stat.mode) && file_exists(self->job->store->files, base->digest.hex));
}

static void plan_steps(struct writer *self)
{
	AUTO(git_paths) git_paths = { &self->real };
	const char *renewed =
		NULL; /* a directory that may come to hide the host's, so all in it needs its base logged */
	for (struct manifest_pair pair = { 0 }; manifest_next_pair(self->job->before, &self->after, &pair);) {
		struct step step = { pair.path, pair.old, pair.new };
		step.only_base = step.before && step.after && is_same_entry(self, step.before, step.after);
		if (renewed && !path_within(step.path, renewed))
			renewed = NULL;
		step.git = git_paths_find(&git_paths, step.path);
		if (step.after && step.git.role == ROLE_REFS)
			strv_add(&self->refs, step.path);
		if (is_left_out(step.before) || is_left_out(step.after) ||
		    (step.only_base && !renewed && is_same_base(&step.before->base, &step.after->base)))
			continue;
		if (!renewed && step.before && !was_directory(step.before))
			renewed = step.path;
		step.to_base = goes_back_to_base(self, &step);
		if (!must_stay(self, &step))
			vec_push(&self->steps, step);
	}
}

/* The sandbox may have replaced a directory on the way, so no descriptor of its layer is used twice. */
static int look(struct writer *self, const struct step *step, struct versions *now)
{
	const char *name = path_name(step->path);
	enum engine engine = self->real.sandbox->engine;
	struct stat own;
	struct stat host;
	cursor_free(&self->own);
	int dir = cursor_parent(&self->own, step->path, false);
	int entry = layer_stat(engine, dir, name, &own);
	int host_dir = cursor_parent(&self->host, step->path, false);
	if (entry < 0 || file_status(host_dir, name, &host) < 0)
		return -1;

	*now = (struct versions){ .own = { dir, name, own.st_mode },
				  .own_stat = own.st_mode ? stat_data_of(&own) : (struct stat_data){ 0 },
				  .is_covered = entry != LAYER_ABSENT ||
						layer_covers(engine, self->real.upper, step->path),
				  .host = { host_dir, name, host.st_mode },
				  .host_stat = host.st_mode ? stat_data_of(&host) : (struct stat_data){ 0 } };
	now->wanted = step->after ? content_entry(&self->copy, step->path, step->after->stat.mode) : now->host;
	if (step->to_base)
		now->wanted = (struct dir_entry){ self->job->store->files, step->before->base.digest.hex,
						  step->before->base.stat.mode };
	return 0;
}

static struct dir_entry shown(const struct versions *now)
{
	return now->is_covered ? now->own : now->host;
}

static bool is_as_before(const struct writer *self, const struct step *step, const struct versions *now)
{
	const struct manifest_entry *before = step->before;
	if (step->is_removed || (before && !before->stat.mode))
		return !now->own.mode;
	/* An attempt that was killed may have removed it to make room. */
	if (before && !now->own.mode && now->wanted.mode && S_ISDIR(before->stat.mode) != S_ISDIR(now->wanted.mode))
		return true;
	if (!before)
		return !now->own.mode || (S_ISDIR(now->own.mode) && now->own.mode == now->host.mode);
	return now->own.mode == before->stat.mode &&
	       (S_ISDIR(now->own.mode) || stat_data_is_unchanged(&now->own_stat, &before->stat) ||
		content_same(now->own, stored(self, before)) > 0);
}

/* As redacted_layer_read(), if it is the host's file that is wanted. */
static int load_redacted(const struct writer *self, const struct step *step, const struct versions *now,
			 struct buf *text)
{
	return step->after || step->to_base ? READ_NOTHING
					    : redacted_layer_read(&self->real, step->path, now->host, text);
}

static bool shows_wanted(const struct writer *self, const struct step *step, const struct versions *now)
{
	AUTO(buf) wanted = { 0 };
	AUTO(buf) own = { 0 };
	if (!step->after && !now->is_covered)
		return true;
	if (synced_mode(shown(now).mode) != synced_mode(now->wanted.mode))
		return false;
	if (load_redacted(self, step, now, &wanted) > 0)
		return content_load(now->own, &own) == 0 && buf_equal(&own, &wanted);
	return content_same(shown(now), now->wanted) > 0;
}

static int log_base(struct writer *self, const struct step *step, struct base base, const struct buf *content)
{
	if (step->git.role == ROLE_REFS)
		strv_add(&self->refs, step->path);
	return base_log_add(&self->log, BASE_FIRST, step->path, base, content);
}

/* Makes the version in the checkpoint the base, since the host has it, or has had it. */
static int log_own_version(struct writer *self, const struct step *step, const struct versions *now, bool is_hosts)
{
	const struct manifest_entry *before = step->before;
	if (is_hosts && before->base.known && !before->base.behind &&
	    stat_data_is_unchanged(&before->base.stat, &now->host_stat) &&
	    (before->base.synced || (before->stat.mode && before->stat.size <= TEXT_SIZE_LIMIT)))
		return 0;

	AUTO(buf) content = { 0 };
	struct base base = {
		.known = true, .redacted = before->base.redacted, .synced = true, .stat = before->stat
	};
	bool has_content = has_contents(base.stat.mode) && content_load(stored(self, before), &content) == 0;
	/* A file that is too large for a digest is known by its times, which a sync has given the host's too. */
	bool was_applied = now->host_stat.ctime <= self->journal.applied && base.stat.size == now->host_stat.size;
	if (has_content ? is_hosts : (is_hosts || was_applied) && base.stat.mtime == now->host_stat.mtime)
		base.stat = now->host_stat;
	return log_base(self, step, base, has_content ? &content : NULL);
}

static int log_copys_base(struct writer *self, const struct step *step)
{
	AUTO(buf) content = { 0 };
	const struct base *base = &step->after->base;
	bool has_content = baseline_load_content(self->job->copy->sandbox.dir, &base->digest, &content) == 0;
	return log_base(self, step, *base, has_content ? &content : NULL);
}

/*
 * Below a directory that hides the host's, the sandbox has seen only what has a base. The kernel goes on taking a
 * new directory for one without a counterpart and makes no whiteouts in it, so it has to be marked as opaque.
 */
static int log_directory(struct writer *self, const struct step *step, const struct versions *now)
{
	enum engine engine = self->real.sandbox->engine;
	const struct manifest_entry *before = step->before;
	struct base base = step->after ? step->after->base : (struct base){ .known = true, .stat = now->host_stat };
	if (was_directory(before) && base.stat.mode == before->base.stat.mode)
		return 0;

	const struct change *applied = has_applied(self) ? changes_find(&self->journal.steps, step->path) : NULL;
	AUTO_FD int dir = dir_open(now->own.dir, now->own.name);
	if (dir < 0 || (engine == ENGINE_KERNEL && applied && change_makes_directory(applied) &&
			layer_set_opaque(engine, dir) < 0))
		return -1;
	base.synced = was_directory(before) ? before->base.synced
					    : S_ISDIR(base.stat.mode) &&
						      layer_is_opaque(engine, now->own.dir, now->own.name, dir) > 0;
	return log_base(self, step, base, NULL);
}

/* For one that has been applied, and that the sandbox has deleted or replaced since. */
static int log_hosts_directory(struct writer *self, const struct step *step, const struct versions *now)
{
	return log_base(self, step, (struct base){ .known = true, .stat = now->host_stat }, NULL);
}

/* The overlay takes a moment to show what the host has just done. Returns false once that has taken too long. */
static bool await_overlay(struct writer *self)
{
	enum { MOST_PAUSES = 300, PAUSE_MICROSECONDS = 10000 };
	return self->pauses++ < MOST_PAUSES && usleep(PAUSE_MICROSECONDS) == 0;
}

/* The sandbox may go by what it read before the host's edit, and must not undo that unnoticed. */
static int log_earlier_version(struct writer *self, const struct step *step)
{
	const struct manifest_entry *before = step->before;
	AUTO(buf) content = { 0 };
	if (step->git.rest || before->base.redacted || !S_ISREG(before->stat.mode) ||
	    content_load(stored(self, before), &content) < 0 ||
	    !(has_applied(self) || streq(content_digest(&content).hex, before->base.digest.hex)))
		return 0;
	return base_log_add(&self->log, BASE_EARLIER, step->path,
			    (struct base){ .known = true, .stat = before->stat }, &content);
}

static int put_file(struct writer *self, const struct step *step, const struct versions *now)
{
	AUTO(buf) content = { 0 };
	int read = load_redacted(self, step, now, &content);
	if (read < 0)
		return -1;
	bool redacted = read == READ_REDACTED;
	bool has_content = read != READ_NOTHING ||
			   (has_contents(now->wanted.mode) && content_load(now->wanted, &content) == 0);
	/* Git tells by the index's own time which of its entries it can trust. Any other file is to look new. */
	bool is_new = has_content && S_ISREG(now->wanted.mode) && step->git.role != ROLE_INDEX;
	struct copy_source source = { now->wanted, is_new ? &content : NULL, now->host, self->real.owner };
	struct stat_data made;
	source.source.mode = synced_mode(source.source.mode);
	if (layer_edit_put(&self->edit, step->path, &source, &now->own_stat, &made) < 0)
		return -1;
	if (step->after || step->to_base)
		return step->after ? log_copys_base(self, step) : 0;

	struct base base = { .known = true, .redacted = redacted, .synced = true, .stat = now->host_stat };
	if (!redacted)
		base.stat.size = made.size;
	if (!has_content)
		base.stat.mtime = made.mtime;
	return log_base(self, step, base, has_content ? &content : NULL) < 0 ? -1 : log_earlier_version(self, step);
}

/* Whether the sandbox has deleted a new entry since the checkpoint, which left no whiteout, and the host has it. */
static bool has_come_back(const struct writer *self, const struct step *step, const struct versions *now)
{
	return has_applied(self) && self->job->before->start == self->log.start && !step->after &&
	       !step->git.rest && step->before->stat.mode && !step->before->base.stat.mode &&
	       (!now->is_covered || (step->was_gone && S_ISDIR(now->own.mode))) &&
	       same_type(step->before->stat.mode, now->host.mode);
}

/* An overlay that never comes to show the entry has it in a directory that is about to hide the host's. */
static int delete_again(struct writer *self, const struct step *step, const struct versions *now)
{
	bool is_dir = S_ISDIR(now->host.mode);
	while ((is_dir ? layer_edit_remove_directory(&self->edit, step->path)
		       : layer_edit_remove_file(&self->edit, step->path, &(struct stat_data){ 0 })) < 0)
		if (errno != ENOENT || !await_overlay(self))
			return errno == ENOENT ? 0 : -1;
	return is_dir ? log_hosts_directory(self, step, now) : log_own_version(self, step, now, false);
}

static int clear_way(struct writer *self, struct step *step)
{
	struct versions now;
	if (step->only_base || look(self, step, &now) < 0)
		return step->only_base ? 0 : -1;

	if (has_come_back(self, step, &now))
		return delete_again(self, step, &now);

	/* Once it has its own version as its base, the entry is no change, whatever becomes of the rest. */
	bool as_before = is_as_before(self, step, &now);
	if (!step->after && !step->to_base && now.is_covered && !S_ISDIR(step->before->stat.mode) &&
	    (has_applied(self) || (as_before && !step->before->stat.mode)) &&
	    log_own_version(self, step, &now, as_before && shows_wanted(self, step, &now)) < 0)
		return -1;

	mode_t mode = shown(&now).mode;
	if (!as_before || !mode || (now.wanted.mode && S_ISDIR(mode) == S_ISDIR(now.wanted.mode)))
		return 0;
	if ((S_ISDIR(mode) ? layer_edit_remove_directory(&self->edit, step->path)
			   : layer_edit_remove_file(&self->edit, step->path, &now.own_stat)) < 0)
		return -1;
	step->is_removed = true;
	return 0;
}

/* For a path that shows what is wanted. */
static int settle_base(struct writer *self, const struct step *step, const struct versions *now)
{
	if (step->to_base)
		return 0;
	if (!now->is_covered)
		return step->before ? base_log_add(&self->log, BASE_VOID, step->path, (struct base){ 0 }, NULL) : 0;
	if (S_ISDIR(now->own.mode))
		return log_directory(self, step, now);
	if (step->after)
		return log_copys_base(self, step);
	if (!now->own.mode)
		return step->before->stat.mode
			       ? log_base(self, step, (struct base){ .known = true, .synced = true }, NULL)
			       : 0;
	return !has_applied(self) && is_as_before(self, step, now) ? log_own_version(self, step, now, true) : 0;
}

static int write_wanted(struct writer *self, struct step *step)
{
	struct versions now;
	if (look(self, step, &now) < 0)
		return -1;
	if (step->only_base || shows_wanted(self, step, &now))
		return settle_base(self, step, &now);

	step->is_kept = !is_as_before(self, step, &now) || !now.wanted.mode;
	/* A git status inside may only have refreshed it, and it has yet to follow the host's commit. */
	if (step->is_kept && step->git.role == ROLE_INDEX)
		self->job->repeat = MAX(self->job->repeat, REPEAT_A_FEW_TIMES);
	if (step->is_kept && !(S_ISDIR(now.host.mode) && has_applied(self)))
		return 0;
	if (step->is_kept && S_ISDIR(now.own.mode))
		return log_directory(self, step, &now);
	if (step->is_kept)
		return !step->after && S_ISDIR(step->before->stat.mode) &&
				       step->before->stat.mode != step->before->base.stat.mode
			       ? log_hosts_directory(self, step, &now)
			       : 0;
	if (!S_ISDIR(now.wanted.mode))
		return put_file(self, step, &now);
	if (layer_edit_directory(&self->edit, step->path, synced_mode(now.wanted.mode), !shown(&now).mode) < 0 ||
	    look(self, step, &now) < 0)
		return -1;
	return settle_base(self, step, &now);
}

/* Whether the failure comes of what the sandbox or the host has just done at the path. */
static bool is_in_use(int code)
{
	return code == EBUSY || code == ENOENT || code == ENOTDIR || code == EISDIR || code == EEXIST ||
	       code == ENOTEMPTY || code == ELOOP || code == EXDEV || code == ESTALE || code == EACCES ||
	       code == EFBIG;
}

static int try_step(struct writer *self, struct step *step, int (*act)(struct writer *, struct step *),
		    struct error *err)
{
	progress_step(self->real.report);
	if (step->is_kept || act(self, step) == 0)
		return 0;

	while (step->after && errno != EBUSY && is_in_use(errno) && await_overlay(self))
		if (act(self, step) == 0)
			return 0;
	step->is_kept = true;
	self->job->repeat = MAX(self->job->repeat, errno == EBUSY ? REPEAT_UNTIL_DONE : REPEAT_A_FEW_TIMES);
	return is_in_use(errno) ? 0 : fail_errno(err, "cannot write %s in the sandbox", step->path);
}

static enum turn turn_of(const struct step *step)
{
	if (step->git.role != ROLE_REFS && step->git.role != ROLE_INDEX)
		return TURN_FILES;
	return streq(step->git.rest, "packed-refs") ? TURN_PACKED_REFS : TURN_GIT;
}

static int take_steps(struct writer *self, struct error *err)
{
	/* Deleting a file again brings its directory back into the layer. */
	vec_each(step, &self->steps)
		step->was_gone = step->before && S_ISDIR(step->before->stat.mode) && !step->after &&
				 !layer_covers(self->real.sandbox->engine, self->real.upper, step->path);
	vec_each_reverse(step, &self->steps)
		if (try_step(self, step, clear_way, err) < 0)
			return -1;
	for (enum turn turn = TURN_FILES; turn < TURNS; turn++)
		vec_each(step, &self->steps) {
			if (turn_of(step) != turn)
				continue;
			if (try_step(self, step, write_wanted, err) < 0 ||
			    (!step->is_kept && !step->only_base && same_text(step->git.rest, "index") &&
			     git_files_rebase_index(self->job->project, &self->real, step->path, !step->after,
						    err) < 0))
				return -1;
		}
	return 0;
}

/* What an undo was to bring back exists nowhere else. */
static int list_kept(struct writer *self, struct error *err)
{
	vec_each(step, &self->steps) {
		const struct manifest_entry *entry = step->after ? step->after : step->before;
		bool was_asked_for = step->after || self->journal.phase == PHASE_DISCARDING ||
				     self->job->project->live.is_restore;
		if (step->is_kept && !step->before)
			strv_add(&self->job->unwritten, step->path);
		if (step->is_kept && was_asked_for && !S_ISDIR(entry->stat.mode) && !has_applied(self))
			strv_add(&self->job->kept, step->path);
		if (step->is_kept && step->after && has_contents(entry->stat.mode) && !step->git.rest &&
		    !entry->base.behind && !self->job->project->live.is_restore &&
		    layer_edit_set_aside(&self->edit, step->path,
					 content_entry(&self->copy, step->path, entry->stat.mode)) < 0)
			return fail_errno(err, "cannot save the other version of %s", step->path);
	}
	return 0;
}

int write_back(struct write_back *job, struct error *err)
{
	const struct workspace *copy = &job->copy->workspace;
	struct sandbox *sandbox = copy->sandbox->original;
	int upper = dir_open(sandbox->dir, "upper");
	AUTO(writer)
	self = { .job = job,
		 .real = { sandbox, copy->owner, copy->report, copy->project, upper },
		 .edit.staging = -1,
		 .log = base_log_init(sandbox->dir),
		 .journal = JOURNAL_INIT,
		 .own = CURSOR(upper),
		 .host = CURSOR(copy->project),
		 .copy = CURSOR(copy->upper) };
	if (upper < 0 || journal_load(&self.journal, copy, JOURNAL_DONE) < 0)
		return fail_errno(err, "cannot read %s", sandbox->path);
	if (checkpoint_list_layer(copy, (struct ignored_choice){ .all = true }, &self.after, err) < 0)
		return -1;
	plan_steps(&self);

	self.edit = layer_edit_begin(&self.real, job->copy->mount, job->store->sees_writers);
	progress_begin(copy->report, "updating the sandbox");
	int result = take_steps(&self, err);
	progress_end(copy->report);
	if (result == 0)
		result = list_kept(&self, err);
	if (result == 0 && ref_bases_take_over(copy->sandbox->dir, sandbox->dir, &self.refs) < 0)
		return fail_errno(err, "cannot write the bases of refs in %s", sandbox->path);
	return result;
}

void write_back_free(struct write_back *job)
{
	strv_free(&job->kept);
	strv_free(&job->unwritten);
}
