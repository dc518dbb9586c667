#include "repo/tidy.h"

#include "base/path.h"
#include "base/text.h"
#include "repo/staging.h"
#include "sys/file.h"
#include "sys/tree.h"

enum keep { KEEP_NOTHING, KEEP_STAGED, KEEP_ALL };

static enum keep worth_keeping(const struct repository *repository)
{
	enum keep keep = repository->updates.len || repository->problem ? KEEP_ALL : KEEP_NOTHING;
	vec_each(checkout, &repository->checkouts) {
		if (checkout->moves || checkout->unfinished || checkout->fresh)
			keep = KEEP_ALL;
		else if (checkout->staged.len && keep == KEEP_NOTHING)
			keep = KEEP_STAGED;
	}
	return keep;
}

/* After a bad reset, HEAD's log is the way back to its commits. It lasts for as long as it hides none of the
 * host's. */
static bool is_safety_net(const struct repository *repository, const struct change *change, enum role role)
{
	vec_each(checkout, &repository->checkouts) {
		const struct change *log = repository_change(repository, checkout->dir, "logs/HEAD");
		if (checkout->has_strays && log && log->host_is_base && change->ours.mode &&
		    (role == ROLE_OBJECTS || path_within(log->path, change->path)))
			return true;
	}
	return false;
}

static bool is_dropped(const struct repository *repository, const struct change *change, enum keep keep)
{
	enum role role = gitdir_role(path_below(change->path, repository->dir));
	if (is_safety_net(repository, change, role))
		return false;
	/* Hiding an object gains nothing, and a deleted directory would hide the host's next ones too. */
	if (role == ROLE_OBJECTS)
		return keep == KEEP_NOTHING || !change->ours.mode;
	/* A lock that a killed git left would stop every later one. */
	if (S_ISREG(change->ours.mode) && text_ends_with(change->path, ".lock"))
		return true;
	return keep == KEEP_NOTHING || (keep == KEEP_STAGED && role == ROLE_REFS);
}

static int drop_state(const struct project *project, const struct repository *repository, enum keep keep,
		      struct error *err)
{
	const struct pending *store = repository->store;
	AUTO(cursor) upper = CURSOR(store->workspace.upper);
	vec_each(change, &store->changes) {
		if (!repository_owns(&project->repositories, repository, change) ||
		    !is_dropped(repository, change, keep) ||
		    (S_ISDIR(change->ours.mode) &&
		     repository_holds_another(&project->repositories, repository, change)))
			continue;
		int dir = cursor_parent(&upper, change->path, false);
		if (dir >= 0 && layer_remove(store->sandbox.engine, dir, path_name(change->path)) < 0)
			return fail_errno(err, "cannot drop %s from %s", change->path, store->sandbox.path);
	}
	return 0;
}

static int tidy_index(const struct project *project, const struct repository *repository,
		      const struct checkout *checkout, enum keep keep, struct error *err)
{
	const struct change *index = repository_change(repository, checkout->dir, "index");
	if (!index || checkout->fresh || keep == KEEP_NOTHING)
		return 0;
	AUTO_FREE char *path = path_join(checkout->git.dir, "index");
	AUTO_FD int host = index->host_is_base ? file_open_regular(AT_FDCWD, path) : -1;
	if (staging_keep_base(project, checkout->git.dir, host, err) < 0)
		return -1;
	/* Where the sandbox goes on seeing the host's HEAD, its index has to keep up with that. */
	if (checkout->moves || checkout->unfinished || repository->problem ||
	    repository_update(repository, &checkout->ours) || !staging_is_stale(project, checkout->git.dir))
		return 0;
	return staging_rebuild(project, repository->store, &checkout->git, &checkout->staged, err);
}

int tidy_repositories(struct project *project, struct error *err)
{
	bool kept = false;
	vec_each(repository, &project->repositories) {
		enum keep keep = worth_keeping(repository);
		kept |= keep == KEEP_ALL;
		if (drop_state(project, repository, keep, err) < 0)
			return -1;
		vec_each(checkout, &repository->checkouts)
			if (tidy_index(project, repository, checkout, keep, err) < 0)
				return -1;
	}
	if (kept || !project->imports.fields.len)
		return 0;
	imports_free(&project->imports);
	return imports_save(&project->imports, &project->files.sandbox, err);
}
