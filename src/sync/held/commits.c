#include "sync/held/commits.h"

#include "base/text.h"
#include "sync/held/links.h"
#include "sync/held/listed.h"
#include "sync/held/stored_versions.h"
#include "sync/held/tool_settings.h"
#include "sync/secrets/compare.h"

struct judge {
	struct project *project;
	const struct repository *repository;
	struct stored_versions versions;
	struct held_links links;
};

static void judge_free(struct judge *self)
{
	stored_versions_free(&self->versions);
	held_links_free(&self->links);
}

static bool is_hidden(const struct judge *self, const char *path)
{
	vec_each(checkout, &self->repository->checkouts)
		if (!checkout->sandbox_only && project_hides(self->project, &checkout->git, path))
			return true;
	return false;
}

bool held_commits_replace_secrets(const struct project *project, const struct repository *repository,
				  const struct index_diff_entry *entry)
{
	if (blob_mode(entry->old) || !blob_mode(entry->new))
		return false;
	vec_each(checkout, &repository->checkouts) {
		AUTO_FREE char *path =
			checkout->git.top && !checkout->sandbox_only
				? checkout_project_path(checkout, project->files.sandbox.project, entry->path)
				: NULL;
		if (path && secrets_would_be_replaced(&project->files.workspace, &project->ignoring, path,
						      blob_mode(entry->new)))
			return true;
	}
	return false;
}

/* A link or a submodule stands for all below it. */
static bool may_hold_more(const struct index_diff_entry *entry)
{
	return blob_mode(entry->new) && !S_ISREG(blob_mode(entry->new));
}

static void want(struct strv *ids, const char *side)
{
	AUTO(strv) words = { 0 };
	strv_split_words(&words, side, " ");
	if (words.len == 2 && git_is_id(words.items[1]))
		strv_add(ids, words.items[1]);
}

static void add_link(struct judge *self, const struct index_diff_entry *entry)
{
	AUTO(held_version) link = stored_versions_find(&self->versions, entry->new);
	vec_each(checkout, &self->repository->checkouts)
		if (checkout->git.top)
			vec_push(&self->links.committed,
				 (struct held_link){ path_join(checkout->git.top, entry->path),
						     xstrdup(buf_text(&link.text)) });
}

/* Loads the contents that the verdicts depend on. */
static void prepare(struct judge *self, const struct index_diff *differences)
{
	AUTO(strv) ids = { 0 };
	vec_each(entry, differences) {
		const struct held_row *row = held_list_match(self->project->rules.list, entry->path, false).row;
		if (row && row->harmless.len)
			want(&ids, entry->old);
		if (S_ISLNK(blob_mode(entry->new)) || (row && held_versions_matter(row)))
			want(&ids, entry->new);
	}
	stored_versions_load(&self->versions, &self->repository->git, &ids);
	vec_each(entry, differences)
		if (S_ISLNK(blob_mode(entry->new)))
			add_link(self, entry);
	vec_sort(&self->links.committed, compare_strings);
}

static const char *link_reason(const struct judge *self, const struct checkout *checkout,
			       const struct index_diff_entry *entry)
{
	if (!S_ISLNK(blob_mode(entry->new)) || !checkout->git.top)
		return NULL;
	AUTO(held_version) link = stored_versions_find(&self->versions, entry->new);
	AUTO_FREE char *path = path_join(checkout->git.top, entry->path);
	return link.unreadable ? "it is a link that cannot be read"
			       : held_links_reason(&self->links, path, buf_text(&link.text));
}

static char *reason_in(struct judge *self, const struct checkout *checkout, const struct index_diff_entry *entry)
{
	struct held_rules *rules = &self->project->rules;
	AUTO_FREE char *own = checkout_project_path(checkout, rules->project, entry->path);
	const char *path = own ? own : entry->path;
	const struct change *change = own ? changes_find(&self->project->files.changes, own) : NULL;
	if (change && change->held)
		return xstrdup(change->held);

	const struct held_row *row = held_list_match(rules->list, path, may_hold_more(entry)).row;
	AUTO(held_version) old = stored_versions_find(&self->versions, entry->old);
	AUTO(held_version) new = stored_versions_find(&self->versions, entry->new);
	char *listed =
		listed_row_applies(&self->project->files, row, path) ? held_versions_reason(row, &old, &new) : NULL;
	if (listed)
		return listed;
	if (own && !change)
		held_tool_settings_add_above(rules, own);
	const char *reason = held_rules_reason(rules, path, may_hold_more(entry));
	reason = reason ? reason : link_reason(self, checkout, entry);
	return reason ? xstrdup(reason) : NULL;
}

const struct index_diff_entry *held_commits_find(struct project *project, const struct repository *repository,
						 const struct index_diff *differences, char **reason)
{
	const struct held_rules *rules = &project->rules;
	AUTO(judge)
	self = { project, repository, .links = { rules, &project->files, rules->project } };
	if (!project->policy->sync_risky)
		prepare(&self, differences);
	vec_each(entry, differences) {
		*reason = is_hidden(&self, entry->path) ? xstrdup("it is hidden") : NULL;
		if (!*reason && held_commits_replace_secrets(project, repository, entry))
			*reason = xstrdup("git would replace a file whose secrets are withheld");
		vec_each(checkout, &repository->checkouts)
			if (!*reason && !checkout->sandbox_only && !project->policy->sync_risky)
				*reason = reason_in(&self, checkout, entry);
		if (*reason)
			return entry;
	}
	return NULL;
}

/* A line has a colon for each parent, then the modes of the parents and of the result, and then their ids. */
static bool add_difference(struct index_diff *differences, const char *line, const char *path)
{
	size_t parents = strspn(line, ":");
	AUTO(strv) words = { 0 };
	strv_split_words(&words, line + parents, " ");
	if (!parents || words.len != 2 * parents + 3)
		return false;
	AUTO_FREE char *old = xasprintf("%s %s", words.items[0], words.items[parents + 1]);
	AUTO_FREE char *new = xasprintf("%s %s", words.items[parents], words.items[2 * parents + 1]);
	index_diff_add(differences, path, blob_mode(old) ? old : "", blob_mode(new) ? new : "");
	return true;
}

static int list_differences(const struct repository *repository, const struct buf *commits,
			    struct index_diff *differences, struct error *err)
{
	AUTO(strv) fields = { 0 };
	if (!commits->len)
		return 0;
	if (git_list(&repository->git,
		     ARGV("diff-tree", "--stdin", "-r", "-z", "-c", "--root", "--no-renames", "--raw",
			  "--no-abbrev", "--no-commit-id"),
		     commits, '\0', &fields, err) < 0)
		return -1;
	for (size_t i = 0; i < fields.len; i += *fields.items[i] ? 2 : 1)
		if (*fields.items[i] &&
		    (i + 1 == fields.len || !add_difference(differences, fields.items[i], fields.items[i + 1])))
			return fail(err,
				    "git diff-tree gave output of an unknown form; try another version of git");
	return 0;
}

int held_commits_check_secrets(const struct project *project, const struct repository *repository,
			       const struct buf *commits, char **reason, struct error *err)
{
	AUTO(index_diff) differences = { 0 };
	if (list_differences(repository, commits, &differences, err) < 0)
		return -1;
	vec_each(entry, &differences)
		if (held_commits_replace_secrets(project, repository, entry))
			set_reason_once(
				reason,
				"a commit adds %s, with which git would replace a file whose secrets are withheld; "
				"take it out of the commit in a run",
				entry->path);
	return 0;
}

int held_commits_check(struct project *project, const struct repository *repository, const struct buf *commits,
		       char **reason, struct error *err)
{
	AUTO(index_diff) differences = { 0 };
	if (list_differences(repository, commits, &differences, err) < 0)
		return -1;
	AUTO_FREE char *why = NULL;
	const struct index_diff_entry *held =
		*reason ? NULL : held_commits_find(project, repository, &differences, &why);
	if (held)
		set_reason_once(reason, "a commit touches %s, which is held: %s", held->path, why);
	return 0;
}

int held_commits_check_new(struct project *project, const struct repository *repository, const struct buf *tips,
			   char **reason, struct error *err)
{
	AUTO(buf) commits = { 0 };
	if (project->policy->sync_risky || !tips->len)
		return 0;
	if (git_run(&repository->git, ARGV("rev-list", "--stdin", "--not", ACCEPTED_REFS), tips, &commits, err) < 0)
		return -1;
	return held_commits_check(project, repository, &commits, reason, err);
}
