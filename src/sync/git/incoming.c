#include "sync/git/incoming.h"

#include "base/path.h"
#include "base/text.h"
#include "sync/git/intent_to_add.h"
#include "sync/git/lfs.h"
#include "sync/git/objects.h"

bool tree_entry_same(const struct tree_entry *a, const struct tree_entry *b)
{
	return a->mode == b->mode && streq(a->id.hex, b->id.hex);
}

static struct tree_entry entry_of(const char *mode, const char *id)
{
	struct tree_entry entry = { .mode = (mode_t)strtoul(mode, NULL, 8) };
	if (entry.mode)
		entry.id = object_id_at(id);
	return entry;
}

/* side is as in a struct index_diff_entry. */
static struct tree_entry entry_of_side(const char *side)
{
	return *side ? entry_of(side, refs_value_of(side)) : (struct tree_entry){ 0 };
}

static char *project_path(const struct incoming *self, struct source source, const char *path)
{
	const struct checkout *checkout = source.checkout;
	vec_each(other, &self->repository->checkouts)
		if ((!checkout || checkout->sandbox_only) && !other->sandbox_only)
			checkout = other;
	char *own = checkout && !checkout->sandbox_only
			    ? checkout_project_path(checkout, self->project->files.sandbox.project, path)
			    : NULL;
	return own ? own : xasprintf(":/%s", path);
}

static struct file_version *add_version(struct incoming *self, struct source source, const char *path,
					struct tree_entry old, struct tree_entry new)
{
	const struct index_diff_entry *last =
		source.kind == SOURCE_HEAD ? index_diff_find(&source.checkout->committed, path) : NULL;
	struct tree_entry at_head = last ? entry_of_side(last->new) : (struct tree_entry){ 0 };
	vec_push(&self->versions,
		 (struct file_version){ .path = path ? project_path(self, source, path) : NULL,
					.old = old,
					.new = new,
					.source = source,
					.is_superseded = source.kind == SOURCE_REFLOG ||
							 (last && !tree_entry_same(&at_head, &new)),
					.position = self->versions.len });
	return vec_last(&self->versions);
}

static bool is_new_object(const struct incoming *self, const char *id)
{
	return *id && refs_find(&self->objects, id);
}

static struct source source_of(const struct repository *repository, const struct ref_update *update)
{
	const struct checkout *checkout = repository_worked_in(repository, update);
	enum source_kind kind = checkout                                   ? SOURCE_HEAD
				: ref_update_is_branch(update)             ? SOURCE_BRANCH
				: streq(update->ref, STASH_REF)            ? SOURCE_STASH
				: text_after(update->ref, "refs/remotes/") ? SOURCE_REMOTE
									   : SOURCE_REF;
	return (struct source){ kind, update, checkout };
}

/* Something that a sync brings along with all that it reaches. Tags are peeled off. */
struct tip {
	struct object_id id;
	struct source source;
	bool is_commit;
	bool is_tree;
};

NAMED_VEC(tips, struct tip);

static void tips_free(struct tips *tips)
{
	free(tips->items);
}

static int list_tips(const struct incoming *self, struct tips *tips, struct error *err)
{
	const struct repository *repository = self->repository;
	vec_each(update, &repository->updates)
		if (update->new)
			vec_push(tips, (struct tip){ object_id_at(update->new), source_of(repository, update) });
	vec_each(checkout, &repository->checkouts) {
		const char *head = checkout->ours.id;
		if (head && checkout->moves && !repository_head_update(repository, &checkout->ours))
			vec_push(tips, (struct tip){ object_id_at(head), { SOURCE_HEAD, NULL, checkout } });
		vec_each(entry, &checkout->logged)
			if (is_new_object(self, object_id_at(*entry).hex))
				vec_push(tips,
					 (struct tip){ object_id_at(*entry), { SOURCE_REFLOG, NULL, checkout } });
	}

	AUTO(buf) names = { 0 };
	AUTO(strv) peeled = { 0 };
	vec_each(tip, tips)
		buf_printf(&names, "%s^{}\n", tip->id.hex);
	if (names.len &&
	    git_list(&repository->git, ARGV("cat-file", "--batch-check"), &names, '\n', &peeled, err) < 0)
		return -1;
	for (size_t i = 0; i < tips->len && i < peeled.len; i++) {
		tips->items[i].id = object_id_at(peeled.items[i]);
		tips->items[i].is_commit = strstr(peeled.items[i], " commit ");
		tips->items[i].is_tree = strstr(peeled.items[i], " tree ");
	}
	return 0;
}

static void offer_source(struct incoming *self, const char *id, struct source source)
{
	struct incoming_commit *commit = self->commits.len ? bsearch(&id, self->commits.items, self->commits.len,
								     sizeof(*commit), compare_strings)
							   : NULL;
	if (commit && source.kind < commit->source.kind)
		commit->source = source;
}

static int by_source(const void *a, const void *b)
{
	const struct incoming_commit *first = a;
	const struct incoming_commit *second = b;
	if (first->source.kind != second->source.kind)
		return first->source.kind < second->source.kind ? -1 : 1;
	return first->position > second->position ? -1 : 1;
}

static void add_commits(struct incoming *self, const struct strv *lines, struct set *seen)
{
	vec_each(line, lines) {
		struct incoming_commit commit = { refs_name_of(*line), .source.kind = SOURCE_NONE,
						  .position = self->commits.len };
		if (set_find(seen, commit.id, (comparison_fn_t)strcmp)) {
			free(commit.id);
			continue;
		}
		set_add(seen, xstrdup(commit.id), (comparison_fn_t)strcmp);
		strv_split_words(&commit.parents, strchrnul(*line, ' '), " ");
		vec_push(&self->commits, commit);
	}
}

/* A branch also gains the commits that the host has only elsewhere. None of those has a new one as its ancestor. */
static int add_known_commits(struct incoming *self, const struct ref_update *update, struct set *seen,
			     struct error *err)
{
	AUTO(strv) lines = { 0 };
	bool has_known = false;
	vec_each(commit, &update->commits)
		has_known |= !set_find(seen, commit->id, (comparison_fn_t)strcmp);
	if (!has_known || !update->old || !ref_update_is_branch(update))
		return 0;
	if (git_list(&self->repository->git,
		     ARGV("rev-list", "--topo-order", "--parents", update->new, "--not", update->old, "--"), NULL,
		     '\n', &lines, err) < 0)
		return -1;
	add_commits(self, &lines, seen);
	return 0;
}

static int list_commits(struct incoming *self, const struct tips *tips, struct error *err)
{
	AUTO(buf) range = { 0 };
	AUTO(strv) lines = { 0 };
	vec_each(tip, tips)
		if (tip->is_commit)
			buf_printf(&range, "%s\n", tip->id.hex);
	vec_each(object, &self->objects)
		if (strstr(*object, " commit "))
			buf_printf(&range, "%s\n", object_id_at(*object).hex);
	if (!range.len)
		return 0;
	vec_each(checkout, &self->repository->checkouts)
		if (checkout->host.id)
			buf_printf(&range, "^%s\n", checkout->host.id);
	if (git_list(&self->repository->git,
		     ARGV("rev-list", "--topo-order", "--parents", "--stdin", "--not", ACCEPTED_REFS, "--tags"),
		     &range, '\n', &lines, err) < 0)
		return -1;

	AUTO(set) seen = { 0 };
	add_commits(self, &lines, &seen);
	vec_each(update, &self->repository->updates)
		if (add_known_commits(self, update, &seen, err) < 0)
			return -1;
	vec_sort(&self->commits, compare_strings);
	AUTO_FREE size_t *children_first = xcalloc(self->commits.len + 1, sizeof(size_t));
	for (size_t i = 0; i < self->commits.len; i++)
		children_first[self->commits.items[i].position] = i;
	vec_each(tip, tips)
		offer_source(self, tip->id.hex, tip->source);
	for (size_t i = 0; i < self->commits.len; i++) {
		const struct incoming_commit *child = &self->commits.items[children_first[i]];
		vec_each(parent, &child->parents)
			offer_source(self, *parent, child->source);
	}
	vec_sort(&self->commits, by_source);
	return 0;
}

/* Reads ":MODE... ID... STATUS", which has a colon for each parent, and its paths. Returns their number, or -1. */
static int add_raw(struct incoming *self, const struct incoming_commit *commit, char *const *fields)
{
	AUTO(strv) words = { 0 };
	size_t parents = strspn(fields[0], ":");
	strv_split_words(&words, fields[0] + parents, " ");
	if (words.len != 2 * parents + 3)
		return -1;
	bool is_rename = parents == 1 && **vec_last(&words) == 'R';
	if (!fields[1] || (is_rename && !fields[2]))
		return -1;
	struct file_version *version = add_version(self, commit->source, fields[1 + is_rename],
						   entry_of(words.items[0], words.items[parents + 1]),
						   entry_of(words.items[parents], words.items[2 * parents + 1]));
	version->commit = object_id_at(commit->id);
	if (is_rename)
		version->moved_from = project_path(self, commit->source, fields[1]);
	return 1 + is_rename;
}

static int read_versions(struct incoming *self, bool with_renames, struct error *err)
{
	AUTO(buf) ids = { 0 };
	AUTO(strv) fields = { 0 };
	vec_each(commit, &self->commits) {
		/* A stash has the form of a merge, but all of it is a change to its first parent. */
		bool is_stash = commit->source.kind == SOURCE_STASH && commit->parents.len > 1;
		buf_printf(&ids, "%s%s%s\n", commit->id, is_stash ? " " : "",
			   is_stash ? commit->parents.items[0] : "");
	}
	if (ids.len && git_list(&self->repository->git,
				ARGV("diff-tree", "--stdin", "-r", "-z", "-c", "--raw", "--root", "--no-abbrev",
				     "--ignore-submodules=none", with_renames ? "-M100%" : "--no-renames"),
				&ids, '\0', &fields, err) < 0)
		return -1;

	size_t at = 0;
	for (size_t i = 0; i < fields.len; i++) {
		bool is_id = *fields.items[i] != ':';
		while (is_id && at < self->commits.len && !streq(self->commits.items[at].id, fields.items[i]))
			at++;
		int paths = at == self->commits.len ? -1
			    : is_id                 ? 0
						    : add_raw(self, &self->commits.items[at], &fields.items[i]);
		if (paths < 0)
			return fail(err,
				    "git diff-tree gave output of an unknown form; try another version of git");
		i += (size_t)paths;
	}
	return 0;
}

int incoming_read_commits(struct incoming *incoming, bool with_renames, struct error *err)
{
	AUTO(tips) tips = { 0 };
	if (objects_list_new(incoming->repository, &incoming->objects, err) < 0 ||
	    list_tips(incoming, &tips, err) < 0 || list_commits(incoming, &tips, err) < 0)
		return -1;
	return read_versions(incoming, with_renames, err);
}

/* A merge can take an old version from one parent, which then shows only in how far the branch moves in all. */
static int add_merged(struct incoming *self, struct error *err)
{
	const struct ref_update *done = NULL;
	vec_each(commit, &self->commits) {
		const struct ref_update *update = commit->source.update;
		AUTO(index_diff) total = { 0 };
		if (commit->parents.len < 2 || commit->source.kind > SOURCE_BRANCH || !update || update == done)
			continue;
		done = update;
		const struct checkout *checkout = commit->source.checkout;
		const char *from = update->old ? update->old : checkout ? checkout->host.id : NULL;
		AUTO_FREE char *fork = NULL;
		if ((from &&
		     git_ask(&self->repository->git, ARGV("merge-base", from, update->new), &fork, err) < 0) ||
		    (fork && index_diff_commits(&self->repository->git, fork, update->new, &total, err) < 0))
			return -1;
		vec_each(entry, &total)
			add_version(self, commit->source, entry->path, entry_of_side(entry->old),
				    entry_of_side(entry->new))
				->commit = object_id_at(commit->id);
	}
	return 0;
}

/* HEAD may switch to commits that the host has on another branch, so that no branch gains them. */
static void add_switched(struct incoming *self, const struct checkout *checkout)
{
	if (self->repository->is_new || !checkout->moves || !checkout_switches(checkout) || !checkout->ours.id)
		return;
	struct source source = { SOURCE_HEAD, repository_head_update(self->repository, &checkout->ours), checkout };
	vec_each(entry, &checkout->committed)
		add_version(self, source, entry->path, entry_of_side(entry->old), entry_of_side(entry->new))
			->commit = object_id_at(checkout->ours.id);
}

static void add_staged(struct incoming *self, const struct checkout *checkout)
{
	vec_each(entry, &checkout->staged) {
		const struct index_diff_entry *committed = index_diff_find(&checkout->committed, entry->path);
		if (committed && streq(committed->new, entry->new))
			continue;
		add_version(self, (struct source){ SOURCE_INDEX, NULL, checkout }, entry->path,
			    entry_of_side(committed ? committed->new : entry->old), entry_of_side(entry->new))
			->is_intent = intent_to_add_is_marked(entry->new);
	}
}

/* Adds the files of tree that the host has nowhere, and that base lacks. base may be NULL. */
static int add_new_blobs(struct incoming *self, struct source source, const char *base, const char *tree,
			 struct error *err)
{
	AUTO(index_diff) differences = { 0 };
	if (index_diff_commits(&self->repository->git, base, tree, &differences, err) < 0)
		return -1;
	vec_each(entry, &differences) {
		struct tree_entry new = entry_of_side(entry->new);
		const struct index_diff_entry *staged =
			source.checkout ? index_diff_find(&source.checkout->staged, entry->path) : NULL;
		if (is_new_object(self, new.id.hex) && !(staged && streq(staged->new, entry->new)))
			add_version(self, source, entry->path, entry_of_side(entry->old), new);
	}
	return 0;
}

static struct file_version *add_bare(struct incoming *self, struct source source, struct object_id id)
{
	return add_version(self, source, NULL, (struct tree_entry){ 0 }, (struct tree_entry){ S_IFREG | 0644, id });
}

static int add_tagged(struct incoming *self, struct error *err)
{
	AUTO(tips) tips = { 0 };
	if (list_tips(self, &tips, err) < 0)
		return -1;
	vec_each(tip, &tips) {
		if (tip->is_tree && add_new_blobs(self, tip->source, NULL, tip->id.hex, err) < 0)
			return -1;
		if (!tip->is_tree && !tip->is_commit)
			add_bare(self, tip->source, tip->id);
	}
	return 0;
}

static int by_blob(const void *a, const void *b)
{
	return strcmp(((const struct file_version *)a)->new.id.hex, ((const struct file_version *)b)->new.id.hex);
}

static int by_position(const void *a, const void *b)
{
	return ((const struct file_version *)a)->position < ((const struct file_version *)b)->position ? -1 : 1;
}

/* One of the first count versions, which are sorted by their blobs, that has this one; or NULL. */
static struct file_version *find_blob(const struct incoming *self, size_t count, struct object_id id)
{
	struct file_version wanted = { .new.id = id };
	return count ? bsearch(&wanted, self->versions.items, count, sizeof(wanted), by_blob) : NULL;
}

static void add_lfs_object(struct incoming *self, size_t count, const struct change *object)
{
	const char *hash = path_name(object->path);
	struct object_id like = count ? self->versions.items[count - 1].new.id : (struct object_id){ 0 };
	struct file_version *pointer =
		find_blob(self, count, blob_id_of_pointer(like.hex, hash, object->ours.size));
	if (!pointer) {
		add_bare(self, (struct source){ .kind = SOURCE_LFS }, object_id_at(hash))->lfs = object;
		return;
	}
	while (pointer > self->versions.items && by_blob(pointer - 1, pointer) == 0)
		pointer--;
	for (struct file_version *same = pointer; same < self->versions.items + count && !by_blob(same, pointer);
	     same++)
		same->lfs = object;
}

/* Adds the blobs and the Git LFS objects that nothing so far accounts for. */
static void add_strays(struct incoming *self)
{
	size_t count = self->versions.len;
	vec_sort(&self->versions, by_blob);
	vec_each(object, &self->objects)
		if (strstr(*object, " blob ") && !text_ends_with(*object, " 0") &&
		    !find_blob(self, count, object_id_at(*object)))
			add_bare(self, (struct source){ .kind = SOURCE_NONE }, object_id_at(*object));

	AUTO_FREE char *store = lfs_find_store(self->project, self->repository);
	vec_each(change, &self->repository->layer->changes)
		if (lfs_is_new_object(self->repository, store, change))
			add_lfs_object(self, count, change);
	vec_sort(&self->versions, by_position);
}

int incoming_read_rest(struct incoming *incoming, struct error *err)
{
	if (add_merged(incoming, err) < 0 || add_tagged(incoming, err) < 0)
		return -1;
	vec_each(checkout, &incoming->repository->checkouts) {
		add_switched(incoming, checkout);
		add_staged(incoming, checkout);
		/* The host gets the objects of an index even if it does not get its entries. */
		if (checkout->tree && is_new_object(incoming, checkout->tree) &&
		    add_new_blobs(incoming, (struct source){ SOURCE_INDEX, NULL, checkout }, checkout->ours.id,
				  checkout->tree, err) < 0)
			return -1;
	}
	add_strays(incoming);
	return 0;
}

void file_version_free(struct file_version *version)
{
	free(version->path);
	free(version->moved_from);
}

static void commit_free(struct incoming_commit *commit)
{
	free(commit->id);
	strv_free(&commit->parents);
}

void incoming_free(struct incoming *incoming)
{
	strv_free(&incoming->objects);
	vec_free(&incoming->commits, commit_free);
	vec_free(&incoming->versions, file_version_free);
}

static bool is_stored(const struct file_version *version, const struct tree_entry *entry)
{
	return entry->mode && entry->mode != MODE_SUBMODULE && version->source.kind != SOURCE_LFS &&
	       !version->is_intent;
}

void file_version_request(const struct file_version *version, struct blob_reader *reader)
{
	if (is_stored(version, &version->old))
		blob_reader_request(reader, version->old.id.hex);
	if (is_stored(version, &version->new))
		blob_reader_request(reader, version->new.id.hex);
}

static int read_side(const struct file_version *version, const struct tree_entry *entry, struct blob_reader *reader,
		     struct blob *blob, struct error *err)
{
	if (is_stored(version, entry))
		return blob_reader_next(reader, blob, err);
	if (entry->mode == MODE_SUBMODULE)
		buf_printf(&blob->bytes, "Subproject commit %s\n", entry->id.hex);
	blob->size = (int64_t)blob->bytes.len;
	blob->is_loaded = true;
	return 0;
}

int file_version_read(const struct file_version *version, struct blob_reader *reader, struct blob *old,
		      struct blob *new, struct error *err)
{
	return read_side(version, &version->old, reader, old, err) < 0
		       ? -1
		       : read_side(version, &version->new, reader, new, err);
}
