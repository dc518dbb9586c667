#include "sync/dirty_ignore.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/vec.h"
#include "sync/files/layer_fill.h"
#include "sync/git/index_merge.h"

int dirty_ignore_check(const struct project *project, struct error *err)
{
	const char *label = project->files.sandbox.label;
	const char *origin = project->policy->dirty.origin.label;
	if (!project->location.own)
		return fail(err,
			    "%s: %s is in no git work tree, so it has no HEAD to start from; use --dirty=include",
			    origin, label);
	for (const char *const *mark = gitdir_operation_marks; *mark; mark++) {
		AUTO_FREE char *path = path_join(project->location.own, *mark);
		if (file_exists(AT_FDCWD, path))
			return fail(
				err,
				"%s: git is in the middle of an operation in %s (%s); finish it, or use --dirty=include",
				origin, label, *mark);
	}
	AUTO(git) git = git_at(project->location.own, project->location.top);
	AUTO_FREE char *head = NULL;
	if (git_resolve(&git, "HEAD", &head, err) < 0)
		return -1;
	return head ? 0
		    : fail(err, "%s: %s has no commit to start from; make one, or use --dirty=include", origin,
			   label);
}

/* Git lists paths from the top of the work tree, and ends a directory's with a slash. */
static void add_paths(struct strv *paths, const struct buf *listing, const char *prefix)
{
	AUTO(strv) names = { 0 };
	strv_split(&names, listing->data, listing->len, '\0');
	vec_each(name, &names) {
		if (text_ends_with(*name, "/"))
			(*name)[strlen(*name) - 1] = '\0';
		if (path_inside(*name, prefix))
			strv_add(paths, path_below(*name, prefix));
	}
}

static bool names_ignore_file(const struct buf *listing)
{
	return listing->len && memmem(listing->data, listing->len, ".gitignore", sizeof(".gitignore"));
}

/* Files that only an uncommitted .gitignore ignores would be untracked inside, and go into the next commit. */
static int add_newly_ignored(const struct git *head, const char *scratch, struct buf *untracked, struct error *err)
{
	AUTO_FREE char *rules = xasprintf("%s/.git", scratch); /* no tracked file can have this name */
	AUTO_FREE char *destination = xasprintf("--prefix=%s/", rules);
	AUTO(git) by_glob = git_with(head, "GIT_GLOB_PATHSPECS", "1");
	git_set(&by_glob, "GIT_LITERAL_PATHSPECS", "0");
	AUTO(git) by_rules = git_at(head->dir, rules);
	git_set(&by_rules, "GIT_LITERAL_PATHSPECS", "0");
	AUTO(buf) files = { 0 };
	AUTO(buf) ignored = { 0 };
	AUTO(buf) still = { 0 };
	if (dir_make_path(rules) < 0)
		return fail_errno(err, "cannot create %s", rules);
	if (git_run(&by_glob, ARGV("ls-files", "-z", "--", "**/.gitignore"), NULL, &files, err) < 0 ||
	    git_run(head, ARGV("checkout-index", destination, "-z", "--stdin"), &files, NULL, err) < 0 ||
	    git_run(head, ARGV("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"),
		    NULL, &ignored, err) < 0 ||
	    git_filter(&by_rules, ARGV("check-ignore", "--no-index", "-z", "--stdin"), &ignored, &still, err) < 0)
		return -1;

	/* check-ignore prints the paths in the order in which it was given them. */
	size_t next = 0;
	for (size_t at = 0; at < ignored.len; at += strlen(ignored.data + at) + 1) {
		if (next < still.len && streq(ignored.data + at, still.data + next))
			next += strlen(still.data + next) + 1;
		else
			buf_add(untracked, ignored.data + at, strlen(ignored.data + at) + 1);
	}
	return 0;
}

static int start_from_head(const struct project *project, const char *scratch, struct error *err)
{
	AUTO(git) host = git_at(project->location.own, project->location.top);
	AUTO(git) head = { 0 };
	AUTO(buf) edited = { 0 };
	AUTO(buf) untracked = { 0 };
	const char *prefix = path_below(project->files.sandbox.project, host.top);
	const char *part = *prefix ? prefix : ".";
	AUTO_FREE char *destination = xasprintf("--prefix=%s/", scratch);
	if (index_merge_draft(project, &host, &head, err) < 0 ||
	    git_run(&head, ARGV("ls-files", "-z", "--modified", "--", part), NULL, &edited, err) < 0 ||
	    git_run(&head,
		    ARGV("ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory",
			 "--", part),
		    NULL, &untracked, err) < 0 ||
	    (edited.len &&
	     git_run(&head, ARGV("checkout-index", destination, "-z", "--stdin"), &edited, NULL, err) < 0))
		return -1;

	if ((names_ignore_file(&edited) || names_ignore_file(&untracked)) &&
	    add_newly_ignored(&head, scratch, &untracked, err) < 0)
		return -1;

	AUTO(strv) files = { 0 };
	AUTO(strv) absent = { 0 };
	add_paths(&files, &edited, prefix);
	add_paths(&absent, &untracked, prefix);
	AUTO_FREE char *top = path_join(scratch, prefix);
	AUTO_FD int source = dir_make_path(top) < 0 ? -1 : dir_open(AT_FDCWD, top);
	if (source < 0)
		return fail_errno(err, "cannot create %s", top);
	return layer_fill(&project->files.workspace, (struct base){ .from_head = true }, source, &files, &absent,
			  err);
}

int dirty_ignore_apply(const struct project *project, struct error *err)
{
	AUTO_FREE char *scratch = path_join(project->files.sandbox.path, THROWAWAY);
	int result = start_from_head(project, scratch, err);
	tree_remove(AT_FDCWD, scratch);
	return result < 0 ? fail_context(err, "cannot start %s from HEAD", project->files.sandbox.label) : 0;
}
