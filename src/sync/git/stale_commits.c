#include "sync/git/stale_commits.h"

#include "base/path.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/files/baseline.h"
#include "sync/git/index_merge.h"

enum { CANDIDATE_LIMIT = 100 };

/* A committed path, and how to know the version that the sandbox started from. */
struct candidate {
	const char *path;
	const char *entry; /* that version, where it was the index that kept it; else NULL */
	struct base base;
	bool found;
};

struct search {
	const struct project *project;
	const struct checkout *checkout;
	char *fork;
	struct index_diff committed; /* since the fork */
	VEC(struct candidate) candidates;
	struct error *err;
};

static void search_free(struct search *self)
{
	free(self->fork);
	index_diff_free(&self->committed);
	free(self->candidates.items);
}

static int old_side_is_base(const struct search *self, const struct index_diff_entry *difference,
			    const struct base *base)
{
	const char *entry = difference->old;
	AUTO(buf) content = { 0 };
	if (!*entry || !base->stat.mode)
		return !*entry && !base->stat.mode;
	int loaded = index_load_file(&self->checkout->git, entry, difference->path, TEXT_SIZE_LIMIT, &content,
				     self->err);
	return loaded <= 0 ? loaded : streq(content_digest(&content).hex, base->digest.hex);
}

static struct base present_version(const struct search *self, const struct change *change)
{
	AUTO(cursor) host = CURSOR(self->project->files.workspace.project);
	struct base now = { .stat = change->host };
	if (S_ISREG(now.stat.mode) && now.stat.size <= TEXT_SIZE_LIMIT)
		content_digest_entry(content_entry(&host, change->path, now.stat.mode), &now.digest);
	return now;
}

/* Both sides changed the file. That is harmless if the fork has the version that the sandbox started from. */
static int add_file_candidate(struct search *self, struct baseline *baseline, const struct change *change,
			      const struct index_diff_entry *difference)
{
	struct base base = { 0 };
	if (baseline_find(baseline, change->path, &base) < 0)
		return fail_errno(self->err, "cannot read the baseline in %s", self->project->files.sandbox.path);
	struct base now = base.known ? base : present_version(self, change);
	int same = old_side_is_base(self, difference, &now);
	if (same >= 0 && (same > 0) != base.known)
		vec_push(&self->candidates, (struct candidate){ .path = difference->path, .base = base });
	return same < 0 ? -1 : 0;
}

static int add_file_candidates(struct search *self)
{
	const struct pending *files = &self->project->files;
	AUTO(baseline) baseline = { 0 };
	if (baseline_open(&baseline, files->sandbox.dir) < 0)
		return fail_errno(self->err, "cannot read the baseline in %s", files->sandbox.path);
	vec_each(change, &files->changes) {
		if (change->internal || !(change->merged || change->conflict) ||
		    self->candidates.len >= CANDIDATE_LIMIT)
			continue;
		AUTO_FREE char *whole = path_join(files->sandbox.project, change->path);
		const char *path = path_below(whole, self->checkout->git.top);
		const struct index_diff_entry *difference = path ? index_diff_find(&self->committed, path) : NULL;
		if (difference && add_file_candidate(self, &baseline, change, difference) < 0)
			return -1;
	}
	return 0;
}

/* Adds the committed entries that came from an old index: the sandbox never wrote them, and the host lacks them. */
static int add_index_candidates(struct search *self, const char *tip)
{
	const struct pending *files = &self->project->files;
	AUTO(index_diff) staged = { 0 };
	AUTO(index_diff) from_host = { 0 };
	if (index_merge_diff_base(self->project, self->checkout, tip, &staged, self->err) < 0 ||
	    index_diff_to_tree(&self->checkout->git, tip, &from_host, self->err) < 0)
		return -1;
	vec_each(difference, &self->committed) {
		AUTO_FREE char *path =
			checkout_project_path(self->checkout, files->sandbox.project, difference->path);
		if (!(path && changes_find(&files->changes, path)) && !index_diff_find(&staged, difference->path) &&
		    index_diff_find(&from_host, difference->path))
			vec_push(&self->candidates,
				 (struct candidate){ .path = difference->path, .entry = difference->new });
	}
	return 0;
}

/* Returns 1 if commit has the sandbox's starting version of a candidate that no later commit matched. */
static int try_parent(struct search *self, const char *commit, struct ref_update *update)
{
	AUTO(index_diff) since = { 0 };
	if (index_diff_commits(&self->checkout->git, commit, self->fork, &since, self->err) < 0)
		return -1;
	bool any = false;
	vec_each(candidate, &self->candidates) {
		const struct index_diff_entry *earlier =
			candidate->found ? NULL : index_diff_find(&since, candidate->path);
		if (!earlier)
			continue;
		int fits = candidate->entry        ? streq(earlier->old, candidate->entry)
			   : candidate->base.known ? old_side_is_base(self, earlier, &candidate->base)
						   : 1;
		if (fits < 0)
			return -1;
		if (fits)
			set_reason_once(&update->blocked,
					"its commits were made without the host's latest change to %s",
					candidate->path);
		any |= candidate->found = fits;
	}
	return any;
}

static int find_actual_parent(struct search *self, struct ref_update *update)
{
	const struct git *git = &self->checkout->git;
	AUTO(strv) args = { 0 };
	AUTO(strv) lines = { 0 };
	AUTO(strv) parents = { 0 };
	strv_add_all(&args, ARGV("log", "-20", "--topo-order", "--no-follow", "--format=%P", self->fork, "--"));
	for (size_t i = 0; self->candidates.len <= CANDIDATE_LIMIT && i < self->candidates.len; i++)
		strv_add(&args, self->candidates.items[i].path);
	if (git_list(git, (const char *const *)args.items, NULL, '\n', &lines, self->err) < 0)
		return -1;

	vec_each(line, &lines)
		strv_split(&parents, *line, strlen(*line), ' ');

	vec_each(parent, &parents) {
		int fits = try_parent(self, *parent, update);
		const char *so_far = update->actual_parent ? update->actual_parent : *parent;
		if (fits < 0 || (fits && git_ask(git, ARGV("merge-base", so_far, *parent), &update->actual_parent,
						 self->err) < 0))
			return -1;
	}
	return 0;
}

int stale_commits_check(const struct project *project, const struct checkout *checkout, struct ref_update *update,
			bool host_moved, struct error *err)
{
	AUTO(search) self = { .project = project, .checkout = checkout, .err = err };
	bool is_possible = host_moved;
	vec_each(change, &project->files.changes)
		is_possible |= !change->internal && (change->merged || change->conflict);
	if (!is_possible || !checkout->host.id || !ref_update_has_commits(update))
		return 0;
	const char *hosts = checkout->is_behind ? project->position.left.id : checkout->host.id;
	if (git_ask(&checkout->git, ARGV("merge-base", hosts, update->new), &self.fork, err) <= 0)
		return err->text ? -1 : 0;
	if (index_diff_commits(&checkout->git, self.fork, update->new, &self.committed, err) < 0 ||
	    add_file_candidates(&self) < 0 || (host_moved && add_index_candidates(&self, update->new) < 0) ||
	    (self.candidates.len && find_actual_parent(&self, update) < 0))
		return -1;
	update->recorded_parent = update->actual_parent ? take_ptr(&self.fork) : NULL;
	return 0;
}

/*
 * Each line of HEAD's log begins with where HEAD was and where it went. One that does not begin where the line
 * before it ended shows that the branch was moved from elsewhere. Follows such moves back from *id.
 */
static void trace_back(const struct repository *repository, const struct checkout *checkout, char **id)
{
	AUTO(buf) log = { 0 };
	AUTO(strv) lines = { 0 };
	AUTO_FREE char *path = path_join(checkout->dir, "logs");
	AUTO_FD int logs = dir_walk(repository->layer->workspace.upper, path, false);
	if (logs < 0 || content_load((struct dir_entry){ logs, "HEAD", S_IFREG }, &log) < 0)
		return;
	strv_split(&lines, log.data, log.len, '\n');
	for (size_t i = lines.len; i > 1; i--) {
		AUTO_FREE char *from = refs_name_of(lines.items[i - 1]);
		AUTO_FREE char *reached = refs_name_of(refs_value_of(lines.items[i - 2]));
		if (streq(from, *id) && git_is_id(reached) && reached[strspn(reached, "0")])
			replace_text(id, take_ptr(&reached));
	}
}

int stale_commits_check_log(const struct repository *repository, const struct checkout *checkout, struct error *err)
{
	struct ref_update *update =
		checkout->ours.branch ? repository_head_update(repository, &checkout->ours) : NULL;
	AUTO_FREE char *fork = NULL;
	if (!update || !update->old || update->actual_parent || !ref_update_has_commits(update))
		return 0;
	if (git_ask(&repository->git, ARGV("merge-base", update->old, update->new), &fork, err) <= 0)
		return err->text ? -1 : 0;
	AUTO_FREE char *start = xstrdup(fork);
	trace_back(repository, checkout, &start);
	if (streq(start, fork))
		return 0;
	set_reason_once(&update->blocked, "its commits were made in a work tree that lacked the host's latest");
	AUTO_FREE char *commit = xasprintf("%s^{commit}", start);
	if (git_resolve(&repository->git, commit, &update->actual_parent, err) < 0)
		return -1;
	update->recorded_parent = update->actual_parent ? take_ptr(&fork) : NULL;
	return 0;
}
