#include "sync/git/unlisted.h"

#include "base/pattern.h"
#include "base/set.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "sync/files/content.h"
#include "sync/git/line_counts.h"
#include "sync/git/sync.h"
#include "sync/review.h"

/* One side of a listed change, with the ids that git may give it, which are worked out once and when needed. */
struct file {
	struct cursor cursor;
	const char *path;
	mode_t mode;
	struct object_id as_is;
	struct object_id with_lf;
	struct object_id as_pointer;
};

static void file_select(struct file *file, const char *path, mode_t mode)
{
	if (file->path != path)
		*file = (struct file){ file->cursor, path, S_ISREG(mode) || S_ISLNK(mode) ? mode : 0 };
}

static bool file_load(struct file *file, struct buf *bytes)
{
	return !file->mode || content_load(content_entry(&file->cursor, file->path, file->mode), bytes) == 0;
}

static struct object_id id_with_lf(struct file *file, const char *like)
{
	AUTO(buf) bytes = { 0 };
	size_t len = 0;
	if (!file_load(file, &bytes))
		return (struct object_id){ 0 };
	for (size_t i = 0; i < bytes.len; i++)
		if (bytes.data[i] != '\r' || bytes.data[i + 1] != '\n')
			bytes.data[len++] = bytes.data[i];
	buf_truncate(&bytes, len);
	return blob_id(like, &bytes);
}

/* No filter is run, since the sandbox chooses the attributes. Line endings and Git LFS are allowed for here. */
static bool file_holds(struct file *file, const struct tree_entry *entry)
{
	const char *id = entry->id.hex;
	if (!file->mode || !same_type(file->mode, entry->mode))
		return !file->mode && !entry->mode;
	if (S_ISLNK(file->mode)) {
		AUTO(buf) target = { 0 };
		return file_load(file, &target) && streq(blob_id(id, &target).hex, id);
	}

	struct stat status;
	struct dir_entry place = content_entry(&file->cursor, file->path, file->mode);
	AUTO_FD int contents = place.dir < 0 ? -1 : file_open_regular(place.dir, place.name);
	if (contents < 0 || fstat(contents, &status) < 0)
		return false;
	if (!*file->as_is.hex)
		file->as_is = blob_id_of_file(id, contents);
	if (!streq(file->as_is.hex, id) && !*file->as_pointer.hex) {
		file->with_lf = id_with_lf(file, id);
		file->as_pointer = blob_id_of_pointer(id, blob_lfs_hash(contents).hex, status.st_size);
	}
	return streq(file->as_is.hex, id) || streq(file->with_lf.hex, id) || streq(file->as_pointer.hex, id);
}

bool unlisted_file_is(int root, const char *path, mode_t mode, const char *side)
{
	struct file file = { CURSOR(root) };
	struct tree_entry entry = { (mode_t)strtoul(side, NULL, 8),
				    object_id_at(*side ? refs_value_of(side) : "") };
	file_select(&file, path, mode);
	bool holds = file_holds(&file, &entry) && (!S_ISREG(entry.mode) || !((entry.mode ^ file.mode) & S_IXUSR));
	cursor_free(&file.cursor);
	return holds;
}

enum verdict {
	UNLISTED,
	LISTED,
	LISTED_IF_ADDITIONS_ARE, /* it is the listed file, but was made from another version than the host's file */
	LISTED_IF_EDITS_ARE,     /* it may be a step on the way to the listed file */
};

struct judge {
	struct incoming incoming;
	enum verdict *verdicts; /* one for each version */
	struct file host;
	struct file ours;
};

static void judge_free(struct judge *self)
{
	incoming_free(&self->incoming);
	free(self->verdicts);
	cursor_free(&self->host.cursor);
	cursor_free(&self->ours.cursor);
}

/* The listed change to the version's path, whose two sides it selects; or NULL. */
static const struct change *select_change(struct judge *self, const struct file_version *version)
{
	const struct changes *changes = &self->incoming.project->files.changes;
	const struct change *change = version->path ? changes_find(changes, version->path) : NULL;
	if (!change || !change_is_shown(change))
		return NULL;
	file_select(&self->host, change->path, change->host.mode);
	file_select(&self->ours, change->path, change->ours.mode);
	return change;
}

/* Git LFS stores a file whenever git looks at it, even if that is never staged. */
static bool is_copy_of_listed_file(struct judge *self, const struct change *object)
{
	AUTO(cursor) store = CURSOR(self->incoming.repository->layer->workspace.upper);
	vec_each(change, &self->incoming.project->files.changes)
		if (change_is_shown(change) && S_ISREG(change->ours.mode) &&
		    change->ours.size == object->ours.size &&
		    content_same(content_entry(&self->ours.cursor, change->path, S_IFREG),
				 content_entry(&store, object->path, S_IFREG)) == 1)
			return true;
	return false;
}

static enum verdict judge_by_ids(struct judge *self, struct file_version *version)
{
	if (version->source.kind == SOURCE_LFS)
		return is_copy_of_listed_file(self, version->lfs) ? LISTED : UNLISTED;
	if (!select_change(self, version))
		return UNLISTED;
	version->is_of_listed_file = true;
	if (version->is_intent)
		return LISTED;

	const struct tree_entry *new = &version->new;
	bool has_listed_mode = (new->mode &(S_IFMT | S_IXUSR)) ==
			       (self->ours.mode & (S_ISREG(self->ours.mode) ? S_IFMT | S_IXUSR : S_IFMT));
	if (has_listed_mode && file_holds(&self->ours, new))
		return !new->mode || file_holds(&self->host, &version->old) ? LISTED : LISTED_IF_ADDITIONS_ARE;
	return version->is_superseded && S_ISREG(new->mode) && (has_listed_mode || new->mode == version->old.mode)
		       ? LISTED_IF_EDITS_ARE
		       : UNLISTED;
}

static bool is_text(const struct blob *blob)
{
	return blob->is_loaded && content_is_text(&blob->bytes);
}

/* Whether it was made from another of the versions, which answers for what it has beyond the host's. */
static bool follows_another(const struct file_versions *versions, const struct file_version *version)
{
	for (const struct file_version *other = version;
	     other > versions->items && same_text((--other)->path, version->path);)
		if (tree_entry_same(&other->new, &version->old))
			return true;
	return false;
}

static bool shows_lines(struct judge *self, const struct file_version *version, enum verdict verdict,
			const struct blob *old, const struct blob *new)
{
	AUTO(buf) host = { 0 };
	AUTO(buf) ours = { 0 };
	const struct change *change = select_change(self, version);
	/* A patch shows such a file whole or not at all, so it only matters whether git had it before. */
	if (!is_text(old) || !is_text(new) || version->lfs)
		return verdict == LISTED_IF_ADDITIONS_ARE && (version->old.mode || !self->host.mode);
	return file_load(&self->host, &host) && (change->content || file_load(&self->ours, &ours)) &&
	       line_counts_cover((struct edit){ &host, change->content ? change->content : &ours },
				 (struct edit){ &old->bytes, &new->bytes },
				 verdict == LISTED_IF_EDITS_ARE ||
					 !follows_another(&self->incoming.versions, version));
}

static int judge_by_lines(struct judge *self, struct error *err)
{
	const struct file_versions *versions = &self->incoming.versions;
	AUTO(blob_reader) reader = { &self->incoming.repository->git };
	for (size_t i = 0; i < versions->len; i++)
		if (self->verdicts[i] > LISTED)
			file_version_request(&versions->items[i], &reader);
	for (size_t i = 0; i < versions->len; i++) {
		AUTO(blob) old = { 0 };
		AUTO(blob) new = { 0 };
		if (self->verdicts[i] <= LISTED)
			continue;
		if (file_version_read(&versions->items[i], &reader, &old, &new, err) < 0)
			return -1;
		self->verdicts[i] =
			shows_lines(self, &versions->items[i], self->verdicts[i], &old, &new) ? LISTED : UNLISTED;
	}
	return 0;
}

static int compare_paths(const struct file_version *first, const struct file_version *second)
{
	return first->path && second->path ? path_compare(first->path, second->path) : !first->path - !second->path;
}

static int by_path(const void *a, const void *b)
{
	const struct file_version *first = a;
	const struct file_version *second = b;
	int order = compare_paths(first, second);
	if (!order)
		order = (int)first->source.kind - (int)second->source.kind;
	return order ? order : first->position < second->position ? -1 : 1;
}

static int by_source(const void *a, const void *b)
{
	int order = (int)((const struct file_version *)a)->source.kind -
		    (int)((const struct file_version *)b)->source.kind;
	return order ? order : by_path(a, b);
}

/* Whether it only takes back what earlier commits, from first on, did to the file. */
static bool restores(const struct file_version *version, const struct file_version *first)
{
	return version != first && *version->commit.hex && version->source.update == first->source.update &&
	       tree_entry_same(&version->new, &first->old);
}

/* Copies the unlisted versions to out, each only once. */
static void collect(struct judge *self, struct file_versions *out)
{
	const struct project *project = self->incoming.project;
	bool narrows =
		!self->incoming.repository->is_new && git_sync_is_excluded(project, self->incoming.repository);
	struct file_versions *versions = &self->incoming.versions;
	AUTO(set) seen = { 0 };
	const struct file_version *first = NULL;
	for (size_t i = 0; i < versions->len; i++) {
		const struct file_version *version = &versions->items[i];
		if (!first || compare_paths(first, version) != 0) {
			first = version;
			set_free(&seen);
		}
		AUTO_FREE char *key = xasprintf("%o %s", version->new.mode, version->new.id.hex);
		if (self->verdicts[i] == LISTED || restores(version, first) ||
		    (narrows && unlisted_is_left_out(project, version)) ||
		    set_find(&seen, key, (comparison_fn_t)strcmp))
			continue;
		set_add(&seen, take_ptr(&key), (comparison_fn_t)strcmp);
		vec_push(out, *version);
		vec_last(out)->path = version->path ? xstrdup(version->path) : NULL;
	}
	vec_sort(out, by_source);
}

static int find(const struct project *project, const struct repository *repository, struct file_versions *out,
		struct error *err)
{
	AUTO(judge)
	self = { .incoming = { project, repository },
		 .host.cursor = CURSOR(project->files.workspace.project),
		 .ours.cursor = CURSOR(project->files.workspace.upper) };
	struct file_versions *versions = &self.incoming.versions;
	if (incoming_read_commits(&self.incoming, false, err) < 0 || incoming_read_rest(&self.incoming, err) < 0)
		return -1;
	vec_sort(versions, by_path);
	self.verdicts = xcalloc(versions->len + 1, sizeof(*self.verdicts));
	for (size_t i = 0; i < versions->len; i++)
		self.verdicts[i] = judge_by_ids(&self, &versions->items[i]);
	if (judge_by_lines(&self, err) < 0)
		return -1;
	collect(&self, out);
	return 0;
}

const struct unlisted *unlisted_find(const struct project *project, struct repository *repository)
{
	AUTO(error) problem = { 0 };
	if (repository->unlisted)
		return repository->unlisted;
	repository->unlisted = xcalloc(1, sizeof(*repository->unlisted));
	if (repository->is_new && repository->problem)
		repository->unlisted->problem = xstrdup(repository->problem);
	if (unlisted_is_wanted(project, repository) &&
	    find(project, repository, &repository->unlisted->versions, &problem) < 0)
		repository->unlisted->problem = take_ptr(&problem.text);
	return repository->unlisted;
}

void unlisted_free(struct unlisted *unlisted)
{
	vec_free(&unlisted->versions, file_version_free);
	free(unlisted->problem);
}

bool unlisted_is_wanted(const struct project *project, const struct repository *repository)
{
	const char *dir = project_repository_path(project, repository);
	if (repository->problem || patterns_cover(&project->policy->sync_exclude, dir, true))
		return false;
	/* The reflog and the Git LFS store are not pending themselves, but come along with anything that is. */
	return repository->excluded || review_has_pending(project);
}

bool unlisted_is_left_out(const struct project *project, const struct file_version *version)
{
	return review_leaves_out(project, version->path ? version->path : EXTERNAL_GIT_NAME,
				 !version->path || version->new.mode == MODE_SUBMODULE) &&
	       (!version->moved_from || review_leaves_out(project, version->moved_from, false));
}
