#include "sync/git/lfs.h"

#include <errno.h>
#include <sha2.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/git/create_as_owner.h"

char *lfs_find_store(const struct project *project, const struct repository *repository)
{
	AUTO(gitconfig) config = { 0 };
	char *dir = repository->git.dir;
	gitdir_location_load_config(&(struct gitdir_location){ .own = dir, .common = dir }, project->user->home,
				    &config);
	const char *moved = gitconfig_value(&config, "lfs.storage");
	AUTO_FREE char *store = path_absolute(dir, moved && *moved ? moved : "lfs");
	const char *below = path_below(store, repository->layer->sandbox.project);
	return below ? xstrdup(below) : NULL;
}

static bool is_object(const char *path, const char *store)
{
	const char *rest = path_below(path, store);
	const char *hash = path_name(path);
	if (!rest || strlen(hash) != SHA256_DIGEST_STRING_LENGTH - 1 || !git_is_id(hash))
		return false;
	AUTO_FREE char *place = xasprintf("objects/%.2s/%.2s/%s", hash, hash + 2, hash);
	return streq(rest, place);
}

bool lfs_is_new_object(const struct repository *repository, const char *store, const struct change *change)
{
	return store && change->ours.mode && is_object(change->path, store) &&
	       !file_exists(repository->layer->workspace.project, change->path);
}

/* What is hashed is what is written, whatever happens to the source meanwhile. */
static int copy_checked(int from, int to, const char *hash)
{
	uint8_t block[1 << 16];
	char found[SHA256_DIGEST_STRING_LENGTH];
	SHA2_CTX sum;
	SHA256Init(&sum);
	for (ssize_t got; (got = read(from, block, sizeof(block)));) {
		if (got < 0 || write_all(to, block, (size_t)got) < 0)
			return -1;
		SHA256Update(&sum, block, (size_t)got);
	}
	errno = EBADMSG;
	return streq(SHA256End(&sum, found), hash) ? 0 : -1;
}

/*
 * The host's copy is read-only, as git's own objects are. That also keeps the sandbox's from being dropped as
 * identical, while a git lfs prune on the host could still take the other.
 */
static int install(const struct workspace *workspace, const char *store, const char *path)
{
	struct stat status;
	AUTO_FREE char *above = path_parent(path);
	AUTO_FREE char *drafts = path_join(store, "tmp");
	AUTO_FREE char *draft = xasprintf("%s-%d", path_name(path), getpid());
	AUTO_FD int source = dir_walk(workspace->upper, above, false);
	AUTO_FD int from = source < 0 ? -1 : file_open_regular(source, path_name(path));
	AUTO_FD int tmp = from < 0 ? -1 : create_as_owner_directory(workspace->project, drafts);
	AUTO_FD int to = tmp < 0 ? -1 : create_as_owner_file(tmp, draft, O_TRUNC);
	if (to < 0)
		return -1;

	bool is_ready = copy_checked(from, to, path_name(path)) == 0 && fstat(to, &status) == 0 &&
			fchmod(to, status.st_mode & (S_IRUSR | S_IRGRP | S_IROTH)) == 0 && fsync(to) == 0;
	AUTO_FD int dir = is_ready ? create_as_owner_directory(workspace->project, above) : -1;
	if (dir >= 0 && rename_to_vacant(tmp, draft, dir, path_name(path)) == 0)
		return dir_flush(dir);
	int failure = errno;
	file_remove(tmp, draft);
	errno = failure;
	return failure == EEXIST ? 0 : -1;
}

int lfs_install(const struct project *project, const struct repository *repository, struct error *err)
{
	const struct workspace *workspace = &repository->layer->workspace;
	AUTO_FREE char *store = lfs_find_store(project, repository);
	vec_each(change, &repository->layer->changes) {
		if (!lfs_is_new_object(repository, store, change))
			continue;
		if (S_ISREG(change->ours.mode) && install(workspace, store, change->path) == 0)
			continue;
		if (!S_ISREG(change->ours.mode) || errno == EBADMSG)
			return fail_as(err, EBADMSG, "the Git LFS object %s does not match its hash", change->path);
		return fail_errno(err, "cannot copy the Git LFS object %s", change->path);
	}
	return 0;
}
