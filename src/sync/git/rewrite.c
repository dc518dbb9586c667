#include "sync/git/rewrite.h"

#include "base/text.h"

enum { PARENTS, TREE, AUTHOR, EMAIL, AUTHORED, COMMITTER, COMMITTER_EMAIL, COMMITTED, FIELDS };

struct copy {
	const char *original;
	char *id;
};

NAMED_VEC(copies, struct copy);

static void copies_free(struct copies *copies)
{
	vec_each(copy, copies)
		free(copy->id);
	free(copies->items);
}

/* Searches from the end, where a parent nearly always is. */
static const char *copy_of(const struct copies *copies, const char *id)
{
	vec_each_reverse(copy, copies)
		if (streq(copy->original, id))
			return copy->id;
	return id;
}

/* tree and onto replace the commit's tree and its parents, unless they are NULL. */
static int recreate(const struct git *git, const char *id, bool sign, const char *tree, const char *onto,
		    struct copies *copies, struct error *err)
{
	AUTO(strv) fields = { 0 };
	AUTO(buf) message = { 0 };
	if (git_list(git,
		     ARGV("log", "-1", "--no-mailmap", "--date=raw",
			  "--format=%P%n%T%n%an%n%ae%n%ad%n%cn%n%ce%n%cd", id, "--"),
		     NULL, '\n', &fields, err) < 0 ||
	    git_run(git, ARGV("log", "-1", "--format=format:%B", id, "--"), NULL, &message, err) < 0)
		return -1;
	if (fields.len != FIELDS)
		return fail(err, "commit %.7s has garbled headers", id);

	AUTO(git) signer = git_with(git, "GIT_AUTHOR_NAME", fields.items[AUTHOR]);
	AUTO_FREE char *authored = xasprintf("@%s", fields.items[AUTHORED]);
	AUTO_FREE char *committed = xasprintf("@%s", fields.items[COMMITTED]);
	git_set(&signer, "GIT_AUTHOR_EMAIL", fields.items[EMAIL]);
	git_set(&signer, "GIT_AUTHOR_DATE", authored);
	git_set(&signer, "GIT_COMMITTER_DATE", committed);
	if (!sign) {
		git_set(&signer, "GIT_COMMITTER_NAME", fields.items[COMMITTER]);
		git_set(&signer, "GIT_COMMITTER_EMAIL", fields.items[COMMITTER_EMAIL]);
	}

	AUTO(strv) args = { 0 };
	AUTO(strv) parents = { 0 };
	AUTO(strv) made = { 0 };
	strv_add_all(&args,
		     ARGV("commit-tree", sign ? "--gpg-sign" : "--no-gpg-sign", tree ? tree : fields.items[TREE]));
	if (onto)
		replace_text(&fields.items[PARENTS], xstrdup(onto));
	strv_split(&parents, fields.items[PARENTS], strlen(fields.items[PARENTS]), ' ');
	vec_each(parent, &parents)
		strv_add_all(&args, ARGV("-p", copy_of(copies, *parent)));
	if (git_list(&signer, (const char *const *)args.items, &message, '\n', &made, err) < 0)
		return -1;
	if (!made.len)
		return fail(err, "git commit-tree named no commit");
	vec_push(copies, (struct copy){ id, xstrdup(made.items[0]) });
	return 0;
}

int rewrite_onto(const struct git *git, const char *id, const char *tree, char **tip, struct error *err)
{
	AUTO(copies) copies = { 0 };
	if (recreate(git, id, false, tree, *tip, &copies, err) < 0)
		return -1;
	replace_text(tip, take_ptr(&copies.items->id));
	return 0;
}

/* Lists the commits to re-create, parents first. Those that the sandbox fetched are published, and are left out. */
static int list_own(const struct repository *repository, const struct ref_update *update, struct strv *ids,
		    struct error *err)
{
	AUTO(buf) range = { 0 };
	buf_printf(&range, "%s\n", update->new);
	vec_each(other, &repository->updates)
		if (text_after(other->ref, "refs/remotes/") && other->new)
			buf_printf(&range, "^%s\n", other->new);
	if (update->recorded_parent)
		buf_printf(&range, "^%s\n", update->recorded_parent);
	return git_list(&repository->git,
			ARGV("rev-list", "--topo-order", "--reverse", "--stdin", "--not", ACCEPTED_REFS), &range,
			'\n', ids, err);
}

int rewrite_commits(const struct repository *repository, const struct ref_update *update, bool sign, char **tip,
		    struct error *err)
{
	struct report *report = repository->layer->workspace.report;
	AUTO(strv) ids = { 0 };
	AUTO(copies) copies = { 0 };
	if (list_own(repository, update, &ids, err) < 0)
		return -1;
	if (update->actual_parent)
		vec_push(&copies, (struct copy){ update->recorded_parent, xstrdup(update->actual_parent) });

	progress_begin(report, "re-creating commits");
	vec_each(id, &ids) {
		progress_step(report);
		if (recreate(&repository->git, *id, sign, NULL, NULL, &copies, err) == 0)
			continue;
		error_prefix(err, "cannot %s the commits of %s", sign ? "sign" : "re-create",
			     refs_short_name(update->ref));
		return sign ? fail_advice(err, "check that git commit -S works, or add --no-sign-imports") : -1;
	}
	progress_end(report);
	replace_text(tip, xstrdup(copy_of(&copies, update->new)));
	return 0;
}
