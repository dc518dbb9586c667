#include "sync/dirty_ignore.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/vec.h"
#include "state/hide_patterns.h"
#include "sync/files/baseline.h"
#include "sync/files/layer_write.h"
#include "sync/files/pending.h"
#include "sync/git/index_merge.h"

struct writer {
	const struct workspace *workspace;
	struct cursor source;
	struct baseline_records records;
	struct strv opaque; /* the directories for which the host has an entry of another type */
};

static void writer_free(struct writer *writer)
{
	baseline_records_free(&writer->records);
	strv_free(&writer->opaque);
	cursor_free(&writer->source);
}

static bool is_hidden_or_changed(const struct workspace *workspace, const char *path, bool is_dir)
{
	return hidden_covers(&workspace->sandbox->hidden, path, is_dir) ||
	       layer_covers(workspace->sandbox->engine, workspace->upper, path);
}

static void add_record(struct writer *writer, const char *path, struct stat_data data)
{
	vec_push(&writer->records,
		 (struct baseline_record){ xstrdup(path), { .known = true, .from_head = true, .stat = data } });
}

/* Adds the directories above path that neither the host nor the layer has. */
static void add_directories(struct writer *writer, const char *path)
{
	const struct workspace *workspace = writer->workspace;
	AUTO_FREE char *above = path_parent(path);
	AUTO_FD int host = dir_walk(workspace->project, above, false);
	bool opaque = errno != ENOENT;
	struct stat status;
	if (host >= 0 || is_hidden_or_changed(workspace, above, true) ||
	    file_status(writer->source.root, above, &status) < 0)
		return;
	add_record(writer, above, (struct stat_data){ .mode = status.st_mode });
	if (opaque)
		strv_add(&writer->opaque, above);
	add_directories(writer, above);
}

static int add_file(struct writer *writer, const char *path)
{
	struct stat status;
	struct dir_entry entry = { cursor_parent(&writer->source, path, false), path_name(path) };
	if (file_status(entry.dir, entry.name, &status) < 0)
		return -1;
	entry.mode = status.st_mode;
	if ((!S_ISREG(entry.mode) && !S_ISLNK(entry.mode)) || is_hidden_or_changed(writer->workspace, path, false))
		return 0;
	/* After a power loss, a truncated file would be taken for the sandbox's edit. */
	if (S_ISREG(entry.mode) && file_flush(entry.dir, entry.name) < 0)
		return -1;
	add_directories(writer, path);
	add_record(writer, path, stat_data_of(&status));

	AUTO(buf) content = { 0 };
	struct digest *digest = &vec_last(&writer->records)->base.digest;
	if (content_load(entry, &content) < 0)
		return errno == EFBIG ? 0 : -1;
	*digest = content_digest(&content);
	return content_is_text(&content) ? baseline_keep_content(writer->workspace->sandbox->dir, &content, digest)
					 : 0;
}

/* If the sandbox has a directory of the same name, each of the host's entries in it gets a whiteout. */
static void add_absent(struct writer *writer, const char *path)
{
	const struct workspace *workspace = writer->workspace;
	AUTO_FD int host = dir_walk(workspace->project, path, false);
	if (!is_hidden_or_changed(workspace, path, host >= 0)) {
		add_record(writer, path, (struct stat_data){ 0 });
		return;
	}
	AUTO(strv) names = { 0 };
	AUTO_FD int own = host < 0 ? -1 : dir_walk(workspace->upper, path, false);
	if (own >= 0)
		dir_list(host, &names);
	vec_each(name, &names) {
		AUTO_FREE char *below = path_join(path, *name);
		add_absent(writer, below);
	}
}

/* Leaves one record for each path, and none below a path that is not a directory. */
static void sort_and_prune(struct writer *writer)
{
	size_t kept = 0;
	baseline_records_sort(&writer->records);
	vec_each(record, &writer->records) {
		const struct baseline_record *last = kept ? &writer->records.items[kept - 1] : NULL;
		if (last && (S_ISDIR(last->base.stat.mode) ? streq(record->path, last->path)
							   : path_within(record->path, last->path)))
			replace_text(&record->path, NULL);
		else
			writer->records.items[kept++] = *record;
	}
	writer->records.len = kept;
}

static int write_entry(struct writer *writer, const struct baseline_record *record)
{
	const struct workspace *workspace = writer->workspace;
	mode_t mode = record->base.stat.mode;
	if (!mode)
		return layer_write_whiteout(workspace, record->path);
	const char *name = path_name(record->path);
	AUTO_FREE char *above = path_parent(record->path);
	AUTO_FD int parent = layer_write_directory(workspace, above);
	if (parent < 0 || !S_ISDIR(mode))
		return parent < 0
			       ? -1
			       : renameat(cursor_parent(&writer->source, record->path, false), name, parent, name);
	bool opaque = strv_has(&writer->opaque, record->path);
	AUTO_FD int dir = mkdirat(parent, name, mode & ALLPERMS) < 0 ? -1 : dir_open(parent, name);
	return dir < 0 || (opaque && layer_set_opaque(workspace->sandbox->engine, dir) < 0) ? -1 : 0;
}

/*
 * Moves files in from the same paths below the directory source, and gives the absent paths whiteouts. Paths that
 * are hidden, or that the sandbox has changed, are skipped. The bases are written first, since an entry without one
 * would be taken for the sandbox's change.
 */
static int fill_layer(const struct workspace *workspace, int source, const struct strv *files,
		      const struct strv *absent, struct error *err)
{
	AUTO(writer) writer = { workspace, CURSOR(source) };
	vec_each(path, files)
		if (add_file(&writer, *path) < 0)
			return fail_errno(err, "cannot prepare %s in %s", *path, workspace->sandbox->path);
	vec_each(path, absent)
		add_absent(&writer, *path);
	sort_and_prune(&writer);
	if (writer.records.len && baseline_records_write(&writer.records, workspace->sandbox->dir) < 0)
		return fail_errno(err, "cannot write the baseline in %s", workspace->sandbox->path);
	vec_each(record, &writer.records)
		if (write_entry(&writer, record) < 0)
			return fail_errno(err, "cannot put %s into %s", record->path, workspace->sandbox->path);
	return 0;
}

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
	return fill_layer(&project->files.workspace, source, &files, &absent, err);
}

int dirty_ignore_apply(const struct project *project, struct error *err)
{
	AUTO_FREE char *scratch = path_join(project->files.sandbox.path, THROWAWAY);
	int result = start_from_head(project, scratch, err);
	tree_remove(AT_FDCWD, scratch);
	return result < 0 ? fail_context(err, "cannot start %s from HEAD", project->files.sandbox.label) : 0;
}
