#include "sync/git/import_records.h"

#include "base/sys/file.h"
#include "base/text.h"
#include "sync/git/index.h"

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
			const char *tip, const char *landed, const char *branch)
{
	import_records_each(record, imports)
		if (streq(record[IMPORTED_DIR], checkout->dir) && streq(record[IMPORTED_TIP], tip) &&
		    streq(record[IMPORTED_HOST_TIP], landed))
			return;
	strv_add_all(&imports->fields,
		     ARGV(checkout->dir, checkout->top, from ? from : "", tip, landed, branch, ""));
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

bool import_records_any_waiting(const struct import_records *imports)
{
	import_records_each(record, imports)
		if (!*record[IMPORTED_MERGED])
			return true;
	return false;
}

/* As after a squash: head has each file that the commits changed just as they left it. */
static bool has_same_files(const struct git *git, const char *head, const char *landed, struct error *err)
{
	AUTO_FREE char *fork = NULL;
	AUTO(index_diff) brought = { 0 };
	AUTO(index_diff) lacking = { 0 };
	if (git_ask(git, ARGV("merge-base", head, landed), &fork, err) < 0 ||
	    index_diff_commits(git, fork, landed, &brought, err) < 0 ||
	    index_diff_commits(git, head, landed, &lacking, err) < 0)
		return false;
	vec_each(difference, &brought)
		if (index_diff_find(&lacking, difference->path))
			return false;
	return brought.len;
}

bool host_has_merged(char *const *record)
{
	AUTO(git) git = git_at(record[IMPORTED_DIR], record[IMPORTED_TOP]);
	AUTO(error) gone = { 0 };
	AUTO_FREE char *head = NULL;
	if (git_resolve(&git, "HEAD", &head, &gone) < 0 || !head || streq(head, record[IMPORTED_FROM]))
		return false;
	int contained = git_contains(&git, head, record[IMPORTED_HOST_TIP], &gone);
	if (contained)
		return contained > 0;

	/* The commits that the sandbox rewrote are equivalent to its own too, and were there all along. */
	AUTO_FREE char *both = xasprintf("%s...%s", head, record[IMPORTED_HOST_TIP]);
	AUTO_FREE char *before = xasprintf("^%s", *record[IMPORTED_FROM] ? record[IMPORTED_FROM] : head);
	AUTO_FREE char *missing = NULL;
	return git_ask(&git, ARGV("rev-list", "-1", "--cherry-pick", "--right-only", both, before), &missing,
		       &gone) > 0 &&
	       (!missing || (git_contains(&git, record[IMPORTED_FROM], head, &gone) == 0 &&
			     has_same_files(&git, head, record[IMPORTED_HOST_TIP], &gone)));
}
