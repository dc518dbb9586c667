#include "sync/git/rebase.h"

#include "base/path.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/git/objects.h"
#include "sync/git/rewrite.h"

#define REBASED "rebased"

/* Without a work tree, no attribute names a merge driver. */
static int open_objects(struct rebase *rebase, const struct repository *repository, const struct checkout *checkout,
			struct error *err)
{
	AUTO_FREE char *made = path_join(repository->scratch, REBASED);
	AUTO_FREE char *checked = path_join(repository->scratch, NEW_OBJECTS);
	AUTO_FREE char *hosts = path_join(repository->git.dir, "objects");
	AUTO_FREE char *first = git_quote(checked);
	AUTO_FREE char *second = git_quote(hosts);
	AUTO_FREE char *both = xasprintf("%s:%s", first, second);
	rebase->git = git_at(checkout->git.dir, NULL);
	git_set(&rebase->git, "GIT_OBJECT_DIRECTORY", made);
	git_set(&rebase->git, "GIT_ALTERNATE_OBJECT_DIRECTORIES", both);
	return dir_make_path(made) < 0 ? fail_errno(err, "cannot create %s", made) : 0;
}

static int resolve(const struct rebase *rebase, const char *id, const char *suffix, char **result,
		   struct error *err)
{
	AUTO_FREE char *name = xasprintf("%s%s", id, suffix);
	return git_resolve(&rebase->git, name, result, err);
}

/* parent may be NULL. */
static int make_commit(const struct rebase *rebase, const char *tree, const char *parent, char **id,
		       struct error *err)
{
	AUTO(git) git = git_with(&rebase->git, "GIT_AUTHOR_NAME", "agentwrap");
	git_set(&git, "GIT_COMMITTER_NAME", "agentwrap");
	git_set(&git, "GIT_AUTHOR_EMAIL", "agentwrap@localhost");
	git_set(&git, "GIT_COMMITTER_EMAIL", "agentwrap@localhost");
	if (git_ask(&git, ARGV("commit-tree", "--no-gpg-sign", "-m", "-", tree, parent ? "-p" : NULL, parent), id,
		    err) < 0)
		return -1;
	return *id ? 0 : fail(err, "git commit-tree named no commit");
}

/*
 * Applies the changes of a commit to rebase->tree. Before 2.40 merge-tree cannot be told the base, so it gets a
 * commit that has that tree and the same parent.
 */
static int pick(struct rebase *rebase, const char *id, const char *what, struct error *err)
{
	const struct ref_update *work = rebase->work;
	AUTO_FREE char *tree = NULL;
	AUTO_FREE char *as_made = NULL;
	AUTO_FREE char *parent = NULL;
	AUTO_FREE char *sibling = NULL;
	AUTO(buf) output = { 0 };
	AUTO(strv) fields = { 0 };
	if (resolve(rebase, id, "^", &parent, err) < 0)
		return -1;
	/* Compared with a parent whose changes it never had, a commit would seem to revert those. */
	if (work && work->actual_parent && same_text(parent, work->recorded_parent)) {
		replace_text(&parent, xstrdup(work->actual_parent));
		if (resolve(rebase, id, "^{tree}", &tree, err) < 0 ||
		    make_commit(rebase, tree, parent, &as_made, err) < 0)
			return -1;
		id = as_made;
	}
	if (make_commit(rebase, rebase->tree, parent, &sibling, err) < 0)
		return -1;
	if (git_filter(&rebase->git,
		       ARGV("merge-tree", "--write-tree", "--name-only", "-z", "--allow-unrelated-histories",
			    sibling, id),
		       NULL, &output, err) < 0)
		return fail_advice(err, "this needs git 2.38 or later");
	strv_split(&fields, output.data, output.len, '\0');
	if (!fields.len || !git_is_id(fields.items[0]))
		return fail(err, "git merge-tree named no tree");
	if (fields.len > 1)
		rebase->conflict = xasprintf("%s conflicts with the host's%s%s", what,
					     *fields.items[1] ? " " : " commit", fields.items[1]);
	replace_text(&rebase->tree, xstrdup(fields.items[0]));
	return 0;
}

/* As in git, a commit that has become empty is dropped, and one that always was is kept. */
static int replay(struct rebase *rebase, const char *id, struct error *err)
{
	AUTO_FREE char *before = xstrdup(rebase->tree);
	AUTO_FREE char *what = xasprintf("the commit %.7s", id);
	AUTO_FREE char *own = NULL;
	AUTO_FREE char *parents = NULL;
	if (pick(rebase, id, what, err) < 0 || resolve(rebase, id, "^{tree}", &own, err) < 0 ||
	    resolve(rebase, id, "^^{tree}", &parents, err) < 0)
		return -1;
	if (rebase->conflict || (streq(before, rebase->tree) && !same_text(own, parents)))
		return 0;
	rebase->commits++;
	return rewrite_onto(&rebase->git, id, rebase->tree, &rebase->tip, err);
}

int rebase_run(struct rebase *rebase, const struct repository *repository, const struct checkout *checkout,
	       const char *upstream, const char *onto, struct error *err)
{
	AUTO(strv) ids = { 0 };
	AUTO_FREE char *both = xasprintf("%s...%s", onto, checkout->ours.id);
	AUTO_FREE char *committed = NULL;
	AUTO_FREE char *staged = NULL;
	rebase->tip = xstrdup(onto);
	rebase->work = repository_head_update(repository, &checkout->ours);
	if (open_objects(rebase, repository, checkout, err) < 0 ||
	    resolve(rebase, onto, "^{tree}", &rebase->tree, err) < 0 ||
	    resolve(rebase, checkout->ours.id, "^{tree}", &committed, err) < 0 ||
	    git_list(&rebase->git,
		     ARGV("rev-list", "--reverse", "--topo-order", "--no-merges", "--cherry-pick", "--right-only",
			  both, "--not", upstream, "--"),
		     NULL, '\n', &ids, err) < 0)
		return -1;
	if (!rebase->tree)
		return fail(err, "the host's HEAD is no commit");
	vec_each(id, &ids)
		if (!rebase->conflict && replay(rebase, *id, err) < 0)
			return -1;
	if (rebase->conflict || !checkout->tree || same_text(checkout->tree, committed))
		return 0;
	return make_commit(rebase, checkout->tree, checkout->ours.id, &staged, err) < 0
		       ? -1
		       : pick(rebase, staged, "a staged change", err);
}

int rebase_keep_objects(const struct rebase *rebase, const struct repository *repository, const char *onto,
			struct error *err)
{
	AUTO(buf) wanted = { 0 };
	AUTO(strv) names = { 0 };
	AUTO_FREE char *prefix = path_join(repository->scratch, REBASED);
	buf_printf(&wanted, "%s\n%s\n^%s\n^%s^{tree}\n", rebase->tip, rebase->tree, onto, onto);
	if (git_list(&rebase->git, ARGV("pack-objects", "--quiet", "--revs", "--non-empty", prefix), &wanted, '\n',
		     &names, err) < 0)
		return -1;
	vec_each(name, &names) {
		AUTO_FREE char *from = xasprintf(REBASED "-%s", *name);
		AUTO_FREE char *stem = xasprintf("pack-%s", *name);
		if (objects_put_in_layer(repository, from, stem) < 0)
			return fail_errno(err, "cannot store the commits in %s", repository->layer->sandbox.path);
	}
	return 0;
}

void rebase_free(struct rebase *rebase)
{
	git_free(&rebase->git);
	free(rebase->tip);
	free(rebase->tree);
	free(rebase->conflict);
}
