#include "repo/objects.h"

#include <errno.h>

#include "base/path.h"
#include "change/plant.h"
#include "repo/lfs.h"
#include "sys/file.h"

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
	repository_forget_findings(repository);
	repository->problem = take_ptr(&err->text);
	error_free(err);
	return 0;
}

int objects_keep(const struct repository *repository)
{
	AUTO(error) unreadable = { 0 };
	static const char *const parts[] = { "pack", "idx" };
	const struct workspace *workspace = &repository->store->workspace;
	AUTO_FD int pack = -1;
	int filled = open_pack(repository, &pack, &unreadable);
	if (filled <= 0)
		return filled;
	AUTO_FREE char *path = path_join(repository->dir, "objects/pack");
	AUTO_FD int packs = plant_directory(workspace, path);
	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		AUTO_FREE char *from = xasprintf("%s/" NEW_PACK_STEM ".%s", repository->scratch, parts[i]);
		AUTO_FREE char *name = xasprintf(KEPT_PACK "%s.%s", path_name(repository->scratch), parts[i]);
		if (packs < 0 || file_flush(AT_FDCWD, from) < 0 || linkat(AT_FDCWD, from, packs, name, 0) < 0)
			return -1;
	}
	return 0;
}
