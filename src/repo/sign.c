#include "repo/sign.h"

#include "base/text.h"

enum { PARENTS, TREE, AUTHOR, EMAIL, AUTHORED, COMMITTED, FIELDS };

struct copy {
	const char *original;
	char *id;
};

struct copies {
	struct copy *items;
	size_t len;
	size_t capacity;
};

static void copies_free(struct copies *copies)
{
	vec_each(copy, copies)
		free(copy->id);
	free(copies->items);
}

/* From the end, where a parent nearly always is. */
static const char *copy_of(const struct copies *copies, const char *id)
{
	vec_each_reverse(copy, copies)
		if (streq(copy->original, id))
			return copy->id;
	return id;
}

static int sign_commit(const struct git *git, const char *id, struct copies *copies, struct error *err)
{
	AUTO(strv) fields = { 0 };
	AUTO(buf) message = { 0 };
	if (git_list(git,
		     ARGV("log", "-1", "--no-mailmap", "--date=raw", "--format=%P%n%T%n%an%n%ae%n%ad%n%cd", id,
			  "--"),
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

	AUTO(strv) args = { 0 };
	AUTO(strv) parents = { 0 };
	AUTO(strv) made = { 0 };
	strv_add_all(&args, ARGV("commit-tree", "--gpg-sign", fields.items[TREE]));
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

int sign_commits(const struct git *git, const struct update *update, struct report *report, char **tip,
		 struct error *err)
{
	AUTO(copies) copies = { 0 };
	progress_begin(report, "signing commits");
	vec_each_reverse(commit, &update->commits) {
		progress_step(report);
		if (sign_commit(git, commit->id, &copies, err) < 0) {
			error_prefix(err, "cannot sign the commits of %s", ref_short_name(update->ref));
			return fail_advice(err, "check that git commit -S works, or add --no-sign-imports");
		}
	}
	progress_end(report);
	replace_text(tip, xstrdup(copy_of(&copies, update->new)));
	return 0;
}
