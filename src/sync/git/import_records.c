#include "sync/git/import_records.h"

#include <inttypes.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/files/baseline.h"
#include "sync/git/index.h"
#include "sync/project.h"

#define IMPORTS "imports"

void import_records_load(struct import_records *imports, const struct sandbox *sandbox)
{
	import_records_free(imports);
	file_read_list(sandbox->dir, IMPORTS, &imports->fields);
}

int import_records_save(const struct import_records *imports, const struct sandbox *sandbox, struct error *err)
{
	if ((imports->fields.len ? file_replace_list(sandbox->dir, IMPORTS, &imports->fields, true)
				 : file_remove(sandbox->dir, IMPORTS)) < 0)
		return fail_errno(err, "cannot write %s/" IMPORTS, sandbox->path);
	return 0;
}

void import_records_free(struct import_records *imports)
{
	strv_free(&imports->fields);
}

void import_records_add(struct import_records *imports, const struct git *checkout, const char *from,
			const char *tip, const char *host_tip, const char *branch)
{
	import_records_each(record, imports)
		if (streq(record[IMPORTED_DIR], checkout->dir) && streq(record[IMPORTED_TIP], tip) &&
		    streq(record[IMPORTED_HOST_TIP], host_tip))
			return;
	strv_add_all(&imports->fields,
		     ARGV(checkout->dir, checkout->top, from ? from : "", tip, host_tip, branch, ""));
}

bool import_records_is_merged(const struct import_records *imports, const char *tip)
{
	import_records_each(record, imports)
		if (*record[IMPORTED_MERGED] && same_text(record[IMPORTED_TIP], tip))
			return true;
	return false;
}

const char *import_records_waiting_branch(const struct import_records *imports, const char *tip)
{
	import_records_each(record, imports)
		if (!*record[IMPORTED_MERGED] && same_text(record[IMPORTED_TIP], tip))
			return record[IMPORTED_REF];
	return NULL;
}

bool import_records_was_passed_over(const struct import_records *imports, const char *tip, const char *head)
{
	import_records_each(record, imports)
		if (head && streq(record[IMPORTED_TIP], tip) && !streq(record[IMPORTED_FROM], head))
			return true;
	return false;
}

bool import_records_any_waiting(const struct import_records *imports)
{
	import_records_each(record, imports)
		if (!*record[IMPORTED_MERGED])
			return true;
	return false;
}

/* Whether head has each file that the commits changed just as they left it, as it does after a squash. */
static bool has_same_files(const struct git *git, const char *head, const char *host_tip, struct error *err)
{
	AUTO_FREE char *fork = NULL;
	AUTO(index_diff) imported = { 0 };
	AUTO(index_diff) lacking = { 0 };
	if (git_ask(git, ARGV("merge-base", head, host_tip), &fork, err) < 0 ||
	    index_diff_commits(git, fork, host_tip, &imported, err) < 0 ||
	    index_diff_commits(git, head, host_tip, &lacking, err) < 0)
		return false;
	vec_each(difference, &imported)
		if (index_diff_find(&lacking, difference->path))
			return false;
	return imported.len;
}

/* Whether the host's checkout has by now taken the commits in: by a merge, a reset, a rebase or cherry-picks. */
static bool host_has_merged(char *const *record)
{
	AUTO(git) git = git_at(record[IMPORTED_DIR], record[IMPORTED_TOP]);
	AUTO(error) gone = { 0 };
	AUTO_FREE char *head = NULL;
	if (gitdir_location_operation(git.dir) || git_resolve(&git, "HEAD", &head, &gone) < 0 || !head ||
	    streq(head, record[IMPORTED_FROM]))
		return false;
	int contained = git_contains(&git, head, record[IMPORTED_HOST_TIP], &gone);
	if (contained)
		return contained > 0;

	/* The host's earlier commits are left out, since those that the sandbox rewrote would match its own. */
	AUTO_FREE char *both = xasprintf("%s...%s", head, record[IMPORTED_HOST_TIP]);
	AUTO_FREE char *before = xasprintf("^%s", *record[IMPORTED_FROM] ? record[IMPORTED_FROM] : head);
	AUTO_FREE char *missing = NULL;
	return git_ask(&git, ARGV("rev-list", "-1", "--cherry-pick", "--right-only", both, before), &missing,
		       &gone) > 0 &&
	       (!missing || (git_contains(&git, record[IMPORTED_FROM], head, &gone) == 0 &&
			     has_same_files(&git, head, record[IMPORTED_HOST_TIP], &gone)));
}

/* Git keeps one bit of a file's mode; the rest is taken to be as the host has it. */
static mode_t full_mode(mode_t recorded, const struct workspace *workspace, const char *path)
{
	struct stat host;
	if (S_ISLNK(recorded))
		return S_IFLNK | ACCESSPERMS;
	bool alike = file_status(workspace->project, path, &host) == 0 && S_ISREG(host.st_mode) &&
		     (host.st_mode & S_IXUSR) == (recorded & S_IXUSR);
	return alike ? host.st_mode : recorded;
}

/* For a file that is too large to merge: returns 1 and the base if the host's is still the committed one. */
static int base_from_host(const struct workspace *workspace, const struct git *git, const char *path,
			  const struct index_diff_entry *committed, struct base *base, struct error *err)
{
	struct stat status;
	struct stat after;
	AUTO(cursor) host = CURSOR(workspace->project);
	AUTO_FREE char *id = NULL;
	int dir = cursor_parent(&host, path, false);
	if (dir < 0 || file_status(dir, path_name(path), &status) < 0 || !S_ISREG(status.st_mode))
		return 0;
	if (git_ask(git, ARGV("hash-object", "--", committed->path), &id, err) < 0)
		return -1;
	base->stat = stat_data_of(&status);
	return same_text(id, refs_value_of(committed->new)) && file_status(dir, path_name(path), &after) == 0 &&
	       nanoseconds(after.st_ctim) == base->stat.ctime;
}

int import_records_base_of(const struct workspace *workspace, const struct git *git, const char *path,
			   const struct index_diff_entry *committed, struct base *base, struct error *err)
{
	const char *entry = committed->new;
	mode_t mode = (mode_t)strtoul(entry, NULL, 8);
	*base = (struct base){ .known = true };
	AUTO(buf) content = { 0 };
	int loaded = index_load_file(git, entry, committed->path, TEXT_SIZE_LIMIT, &content, err);
	if (!loaded && S_ISREG(mode))
		return base_from_host(workspace, git, path, committed, base, err);
	if (loaded <= 0)
		return loaded < 0 ? -1 : !mode;
	base->stat = (struct stat_data){ .mode = full_mode(mode, workspace, path), .size = (int64_t)content.len };
	base->digest = content_digest(&content);
	if (content_is_text(&content) &&
	    baseline_keep_content(workspace->sandbox->dir, &content, &base->digest) < 0)
		return fail_errno(err, "cannot write the baseline in %s", workspace->sandbox->path);
	return 1;
}

static bool layer_has_file(const struct workspace *workspace, struct cursor *upper, const char *path)
{
	struct stat status;
	int entry =
		layer_stat(workspace->sandbox->engine, cursor_parent(upper, path, false), path_name(path), &status);
	return entry > LAYER_ABSENT && !S_ISDIR(status.st_mode);
}

static int list_committed(char *const *record, struct index_diff *out, struct error *err)
{
	AUTO(git) git = git_at(record[IMPORTED_DIR], record[IMPORTED_TOP]);
	AUTO_FREE char *fork = NULL;
	if (*record[IMPORTED_FROM] &&
	    git_ask(&git, ARGV("merge-base", record[IMPORTED_FROM], record[IMPORTED_HOST_TIP]), &fork, err) < 0)
		return -1;
	return index_diff_commits(&git, fork, record[IMPORTED_HOST_TIP], out, err);
}

int import_records_list_merged(const struct import_records *imports, const struct git *checkout,
			       struct index_diff *out, struct error *err)
{
	import_records_each(record, imports)
		if (*record[IMPORTED_MERGED] && streq(record[IMPORTED_DIR], checkout->dir) &&
		    list_committed(record, out, err) < 0)
			return -1;
	return 0;
}

static int update_bases(const struct workspace *workspace, char *const *record, struct error *err)
{
	struct checkout checkout = { .git = { .dir = record[IMPORTED_DIR], .top = record[IMPORTED_TOP] } };
	AUTO(index_diff) committed = { 0 };
	if (list_committed(record, &committed, err) < 0)
		return -1;

	AUTO(baseline_records) records = { 0 };
	AUTO(cursor) upper = CURSOR(workspace->upper);
	vec_each(difference, &committed) {
		struct base base;
		AUTO_FREE char *path =
			checkout_project_path(&checkout, workspace->sandbox->project, difference->path);
		int found = path && layer_has_file(workspace, &upper, path)
				    ? import_records_base_of(workspace, &checkout.git, path, difference, &base, err)
				    : 0;
		if (found < 0)
			return -1;
		if (found)
			vec_push(&records, (struct baseline_record){ take_ptr(&path), base });
	}
	if (baseline_records_write(&records, workspace->sandbox->dir) < 0)
		return fail_errno(err, "cannot write the baseline in %s", workspace->sandbox->path);
	return 0;
}

int import_records_update_bases(struct project *project, struct error *err)
{
	bool any = false;
	import_records_each(record, &project->imports) {
		if (*record[IMPORTED_MERGED] || !host_has_merged(record))
			continue;
		if (update_bases(&project->files.workspace, record, err) < 0)
			return -1;
		replace_text(&record[IMPORTED_MERGED], xstrdup("merged"));
		any = true;
	}
	return any && import_records_save(&project->imports, &project->files.sandbox, err) < 0 ? -1 : any;
}
