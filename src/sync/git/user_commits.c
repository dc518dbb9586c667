#include "sync/git/user_commits.h"

#include "base/text.h"

static bool was_ever(const struct git *git, const char *path, const char *mode, const char *id, struct error *err)
{
	AUTO(strv) lines = { 0 };
	if (git_list(git,
		     ARGV("log", "--no-show-signature", "--format=", "--raw", "--no-abbrev", "--no-renames", "-m",
			  "--root", "HEAD", ACCEPTED_REFS, "--", path),
		     NULL, '\n', &lines, err) < 0)
		return false;
	vec_each(line, &lines) {
		enum { OLD_MODE, NEW_MODE, OLD_ID, NEW_ID };
		AUTO(strv) words = { 0 };
		strv_split_words(&words, *line, " ");
		if (words.len > NEW_ID && streq(words.items[NEW_MODE], mode) && streq(words.items[NEW_ID], id))
			return true;
	}
	return false;
}

bool user_commits_include(const struct project *project, const char *common, const char *path,
			  struct dir_entry entry)
{
	AUTO(git) git = git_at(same_text(common, project->location.common) ? project->location.own : common, NULL);
	AUTO(error) unknown = { 0 };
	AUTO(buf) content = { 0 };
	AUTO(buf) id = { 0 };
	AUTO_FREE char *present = NULL;
	if (!(S_ISREG(entry.mode) || S_ISLNK(entry.mode)) || content_load(entry, &content) < 0 ||
	    git_run(&git, ARGV("hash-object", "--stdin"), &content, &id, &unknown) < 0 || !id.len)
		return false;
	const char *mode = S_ISLNK(entry.mode) ? "120000" : entry.mode & S_IXUSR ? "100755" : "100644";
	AUTO_FREE char *wanted = xasprintf("%s blob %s\t", mode, text_trim(id.data));
	/* Most are as HEAD has them, which takes no walk of the history. */
	if (git_ask(&git, ARGV("ls-tree", "--full-tree", "HEAD", "--", path), &present, &unknown) < 0)
		return false;
	return (present && text_after(present, wanted)) || was_ever(&git, path, mode, id.data, &unknown);
}
