#include "sync/git/objects.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/files/layer_write.h"
#include "sync/git/lfs.h"

/* Where objects may be missing, git checks each one, and not that those which it names exist. */
static const char *strictness(const struct repository *repository)
{
	return repository->is_partial ? "--fsck-objects" : "--strict";
}

int objects_check(const struct repository *repository, struct error *err)
{
	AUTO_FREE char *pack = path_join(repository->scratch, NEW_PACK);
	return git_run(&repository->git, ARGV("index-pack", strictness(repository), pack), NULL, NULL, err);
}

void objects_use_checked(struct repository *repository)
{
	AUTO_FREE char *checked = path_join(repository->scratch, NEW_OBJECTS);
	AUTO_FREE char *quoted = git_quote(checked);
	git_set(&repository->git, "GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted);
	vec_each(checkout, &repository->checkouts)
		git_set(&checkout->git, "GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted);
}

/* Returns 0 if it holds no object, else 1. */
static int open_pack(const struct repository *repository, int *pack, struct error *err)
{
	enum { COUNT_OFFSET = 8 };
	uint32_t count = 0;
	AUTO_FREE char *path = repository->scratch ? path_join(repository->scratch, NEW_PACK) : NULL;
	*pack = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (path && (*pack < 0 || pread(*pack, &count, sizeof(count), COUNT_OFFSET) < 0))
		return fail_errno(err, "cannot read %s", path);
	return count != 0;
}

int objects_list_new(const struct repository *repository, struct strv *objects, struct error *err)
{
	AUTO_FD int pack = -1;
	int filled = open_pack(repository, &pack, err);
	if (filled <= 0)
		return filled;

	AUTO(strv) packed = { 0 };
	AUTO(buf) ids = { 0 };
	AUTO(strv) answers = { 0 };
	AUTO(git) host = git_at(repository->git.dir, NULL);
	AUTO_FREE char *checked = path_join(repository->scratch, NEW_OBJECTS);
	AUTO(git) alone = git_with(&host, "GIT_OBJECT_DIRECTORY", checked);
	if (git_list(&alone, ARGV("cat-file", "--batch-all-objects", "--batch-check"), NULL, '\n', &packed, err) <
	    0)
		return -1;
	vec_each(line, &packed)
		buf_printf(&ids, "%.*s\n", (int)strcspn(*line, " "), *line);
	if (git_describe_objects(&host, &ids, &answers, err) < 0)
		return -1;
	for (size_t i = 0; i < packed.len; i++)
		if (i >= answers.len || text_ends_with(answers.items[i], " missing"))
			strv_add(objects, packed.items[i]);
	strv_sort(objects);
	return 0;
}

static int install(const struct project *project, const struct repository *repository, struct error *err)
{
	AUTO_FD int pack = -1;
	AUTO(git) host = git_at(repository->git.dir, NULL);
	int filled = lfs_install(project, repository, err) < 0 ? -1 : open_pack(repository, &pack, err);
	if (filled <= 0)
		return filled;
	return git_run_from(
		&host,
		ARGV("index-pack", strictness(repository), "--stdin", repository->is_partial ? "--promisor" : NULL),
		pack, err);
}

int objects_install(const struct project *project, struct repository *repository, struct error *err)
{
	repository->installed =
		repository->installed || project->policy->dry_run || install(project, repository, err) == 0;
	if (repository->installed)
		return 1;
	if (err->code != EBADMSG)
		return -1;
	repository_clear_review(repository);
	repository->problem = take_ptr(&err->text);
	error_free(err);
	return 0;
}

int objects_put_in_layer(const struct repository *repository, const char *from_stem, const char *stem)
{
	static const char *const parts[] = { "pack", "idx" };
	AUTO_FREE char *path = path_join(repository->dir, "objects/pack");
	AUTO_FD int packs = layer_write_directory(&repository->layer->workspace, path);
	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		AUTO_FREE char *from = xasprintf("%s/%s.%s", repository->scratch, from_stem, parts[i]);
		AUTO_FREE char *name = xasprintf("%s.%s", stem, parts[i]);
		if (packs < 0 || file_flush(AT_FDCWD, from) < 0 || file_remove(packs, name) < 0 ||
		    linkat(AT_FDCWD, from, packs, name, 0) < 0)
			return -1;
	}
	return 0;
}

int objects_keep(const struct repository *repository)
{
	AUTO(error) unreadable = { 0 };
	AUTO_FD int pack = -1;
	int filled = open_pack(repository, &pack, &unreadable);
	if (filled <= 0)
		return filled;
	AUTO_FREE char *stem = xasprintf(KEPT_PACK "%s", path_name(repository->scratch));
	return objects_put_in_layer(repository, NEW_PACK_STEM, stem);
}

/* Adds the host's commits that the sandbox's own are made on. */
static int list_parents(const struct repository *repository, struct strv *parents, struct error *err)
{
	AUTO(buf) tips = { 0 };
	AUTO(strv) lines = { 0 };
	vec_each(update, &repository->updates)
		if (update->new && update->commits.len)
			buf_printf(&tips, "%s\n", update->new);
	vec_each(checkout, &repository->checkouts)
		if (checkout->kept_at && checkout->ours.id)
			buf_printf(&tips, "%s\n", checkout->ours.id);
	if (tips.len && git_list(&repository->git, ARGV("rev-list", "--boundary", "--stdin", "--not", "--all"),
				 &tips, '\n', &lines, err) < 0)
		return -1;
	vec_each(line, &lines)
		if (**line == '-')
			strv_add(parents, *line + 1);
	vec_each(checkout, &repository->checkouts)
		if (checkout->kept_at && checkout->ours.id && !strv_has(&lines, checkout->ours.id))
			strv_add(parents, checkout->ours.id);
	strv_sort(parents);
	return 0;
}

/*
 * Sets range to the latest unpushed commits that parents reach, as many as are quick to pack. A root commit is left
 * out, since it would bring in the whole project.
 */
static int choose_unpushed(const struct git *git, const struct strv *parents, struct buf *range, struct error *err)
{
	enum { SIZE_LIMIT = 16 << 20 };
	AUTO(buf) tips = { 0 };
	strv_pack(parents, '\n', &tips);
	for (const char *const *count = ARGV("-100", "-10", "-1"); *count; count++) {
		AUTO(buf) size = { 0 };
		if (git_run(git,
			    ARGV("rev-list", *count, "--min-parents=1", "--boundary", "--stdin", "--not",
				 "--remotes"),
			    &tips, range, err) < 0)
			return -1;
		if (!range->len)
			return 0;
		for (char *mark = range->data; (mark = strchr(mark, '-'));)
			*mark = '^';
		if (git_run(git, ARGV("rev-list", "--objects", "--disk-usage", "--stdin"), range, &size, err) < 0)
			return -1;
		if (strtoull(buf_text(&size), NULL, 10) <= SIZE_LIMIT)
			return 0;
	}
	buf_free(range);
	return 0;
}

void objects_keep_unpushed(const struct repository *repository)
{
	AUTO(error) ignored = { 0 };
	AUTO(strv) parents = { 0 };
	if (!repository->scratch || repository->problem || list_parents(repository, &parents, &ignored) < 0 ||
	    !parents.len)
		return;
	AUTO_FREE char *hash = state_hash((const char *const *)parents.items);
	AUTO_FREE char *stem = xasprintf("pack-unpushed-%s", hash);
	AUTO_FREE char *kept = xasprintf("objects/pack/%s.idx", stem);
	if (repository_change(repository, repository->dir, kept))
		return;

	AUTO(buf) range = { 0 };
	AUTO(buf) pack = { 0 };
	AUTO_FREE char *path = path_join(repository->scratch, "unpushed.pack");
	const struct git *git = &repository->git;
	AUTO_FD int scratch = dir_open(AT_FDCWD, repository->scratch);
	if (choose_unpushed(git, &parents, &range, &ignored) == 0 && range.len &&
	    git_run(git, ARGV("pack-objects", "--quiet", "--revs", "--stdout", "--window=0", "--compression=1"),
		    &range, &pack, &ignored) == 0 &&
	    file_replace(scratch, path_name(path), pack.data, pack.len, false) == 0 &&
	    git_run(git, ARGV("index-pack", path), NULL, NULL, &ignored) == 0)
		objects_put_in_layer(repository, "unpushed", stem);
}
