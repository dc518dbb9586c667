#include "sync/git/index.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "sync/git/intent_to_add.h"

void index_diff_add(struct index_diff *differences, const char *path, const char *old, const char *new)
{
	vec_push(differences, (struct index_diff_entry){ xstrdup(path), xstrdup(old), xstrdup(new) });
}

void index_diff_sort(struct index_diff *differences)
{
	vec_sort(differences, compare_strings);
}

const struct index_diff_entry *index_diff_find(const struct index_diff *differences, const char *path)
{
	return differences->len ? bsearch(&path, differences->items, differences->len, sizeof(*differences->items),
					  compare_strings)
				: NULL;
}

void index_diff_free(struct index_diff *differences)
{
	vec_each(difference, differences) {
		free(difference->path);
		free(difference->old);
		free(difference->new);
	}
	free(differences->items);
	*differences = (struct index_diff){ 0 };
}

static char *side(const char *mode, const char *id)
{
	return strtol(mode, NULL, 8) ? xasprintf("%s %s", mode, id) : xstrdup("");
}

static bool is_number(const char *word, const char *digits)
{
	return *word && !word[strspn(word, digits)];
}

/* The words are checked strictly, since they go back to git as arguments and as lines of input. */
bool index_diff_split_line(const char *line, struct strv *words)
{
	if (*line == ':')
		strv_split(words, line + 1, strlen(line + 1), ' ');
	for (size_t i = 0; i < 4; i++)
		if (words->len != 5 || !is_number(words->items[i], i < 2 ? "01234567" : "0123456789abcdef"))
			return false;
	return true;
}

/* Reads pairs of ":MODE MODE ID ID STATUS" and a path. Returns 1 if a path is unmerged. */
static int read_raw(const struct git *git, const char *const *args, bool swapped, struct index_diff *out,
		    struct error *err)
{
	AUTO(strv) fields = { 0 };
	if (git_list(git, args, NULL, '\0', &fields, err) < 0)
		return -1;
	bool unmerged = false;
	for (size_t i = 0; i + 1 < fields.len; i += 2) {
		AUTO(strv) words = { 0 };
		if (!index_diff_split_line(fields.items[i], &words))
			return fail(err, "git %s gave output of an unknown form; try another version of git",
				    args[0]);
		char *sides[] = { side(words.items[0], words.items[2]), side(words.items[1], words.items[3]) };
		vec_push(out, (struct index_diff_entry){ take_ptr(&fields.items[i + 1]), sides[swapped],
							 sides[!swapped] });
		unmerged |= *words.items[4] == 'U';
	}
	index_diff_sort(out);
	return unmerged;
}

/* Lists entries as differences that have only an old side. */
static int read_entries(const struct git *git, const char *which, struct index_diff *out, struct error *err)
{
	AUTO(strv) lines = { 0 };
	if (git_list(git, ARGV("ls-files", which, "-z"), NULL, '\0', &lines, err) < 0)
		return -1;
	vec_each(line, &lines) {
		char *path = *line;
		const char *entry = strsep(&path, "\t");
		if (path && out->len && streq(vec_last(out)->path, path))
			replace_text(&vec_last(out)->old, xasprintf("%s\n%s", vec_last(out)->old, entry));
		else if (path)
			index_diff_add(out, path, entry, "");
	}
	return 0;
}

int index_diff_to_tree(const struct git *git, const char *tree, struct index_diff *out, struct error *err)
{
	AUTO(index_diff) stages = { 0 };
	int unmerged = read_raw(git,
				ARGV("diff-index", "--cached", "--raw", "-z", "--no-renames",
				     "--ignore-submodules=none", "--ita-invisible-in-index", tree, "--"),
				true, out, err);
	if (unmerged < 0 || (unmerged && read_entries(git, "--unmerged", &stages, err) < 0))
		return -1;
	vec_each(difference, out) {
		const struct index_diff_entry *staged = index_diff_find(&stages, difference->path);
		if (staged)
			replace_text(&difference->old, xstrdup(staged->old));
	}
	return 0;
}

int index_diff_commits(const struct git *git, const char *old, const char *new, struct index_diff *out,
		       struct error *err)
{
	AUTO_FREE char *empty = NULL;
	if (same_text(old, new))
		return 0;
	if ((!old || !new) && git_ask(git, ARGV("hash-object", "-t", "tree", "--stdin"), &empty, err) < 0)
		return -1;
	return read_raw(git,
			ARGV("diff-tree", "-r", "--raw", "-z", "--no-renames", "--ignore-submodules=none",
			     old ? old : empty, new ? new : empty, "--"),
			false, out, err) < 0
		       ? -1
		       : 0;
}

/* Whether it is the pointer of a Git LFS file that is larger than limit. */
static bool points_to_more(const struct buf *blob, size_t limit)
{
	const char *size =
		text_after(buf_text(blob), "version https://git-lfs.") ? strstr(blob->data, "\nsize ") : NULL;
	return size && strtoull(size + strlen("\nsize "), NULL, 10) > limit;
}

int index_load_file(const struct git *git, const char *side, const char *path, size_t limit, struct buf *out,
		    struct error *err)
{
	char *id;
	mode_t mode = (mode_t)strtoul(side, &id, 8);
	AUTO_FREE char *size = NULL;
	if (!S_ISREG(mode) && !S_ISLNK(mode))
		return 0;
	if (git_ask(git, ARGV("cat-file", "-s", id + 1), &size, err) < 0)
		return -1;
	if (!size || strtoull(size, NULL, 10) > limit)
		return 0;
	if (git_run(git, ARGV("cat-file", "blob", id + 1), NULL, out, err) < 0)
		return -1;
	if (S_ISLNK(mode) || points_to_more(out, limit))
		return S_ISLNK(mode);

	/* With that address, Git LFS fails instead of fetching what the host lacks. */
	AUTO(error) unfiltered = { 0 };
	AUTO_FREE char *option = xasprintf("--path=%s", path);
	return git_run(git, ARGV("-c", "lfs.url=file:///dev/null", "cat-file", "--filters", option, id + 1), NULL,
		       out, &unfiltered) == 0 &&
	       out->len <= limit;
}

/* The removal comes first, since it takes every stage with it. It needs an id, of which only the length counts. */
static void add_instructions(struct buf *input, const char *path, const char *from, const char *to)
{
	const char *id = strchr(*from ? from : to, ' ');
	buf_printf(input, "0 %.*s\t%s", id ? (int)strcspn(id + 1, " ") : 0, id ? id + 1 : "", path);
	buf_add(input, "", 1);

	AUTO(strv) entries = { 0 };
	strv_split(&entries, to, intent_to_add_is_marked(to) ? 0 : strlen(to), '\n');
	vec_each(entry, &entries) {
		buf_printf(input, "%s\t%s", *entry, path);
		buf_add(input, "", 1);
	}
}

static int update(const struct git *git, const struct buf *input, struct error *err)
{
	return input->len ? git_run(git, ARGV("update-index", "-z", "--index-info"), input, NULL, err) : 0;
}

int index_await_lock(const struct git *git, const struct index_diff *differences, struct error *err)
{
	enum { TRIES = 200, PAUSE_MICROSECONDS = 10000 };
	AUTO_FREE char *lock = path_join(git->dir, "index.lock");
	for (int tries = 1; differences->len && access(lock, F_OK) == 0; tries++)
		if (tries == TRIES || usleep(PAUSE_MICROSECONDS) < 0)
			return fail(err, "git is at work in the project; if it is not, remove %s", lock);
	return 0;
}

int index_apply(const struct git *git, const struct index_diff *differences, struct error *err)
{
	AUTO(buf) input = { 0 };
	vec_each(difference, differences)
		add_instructions(&input, difference->path, difference->old, difference->new);
	return update(git, &input, err) < 0 ? -1 : intent_to_add_apply(git, differences, err);
}

int index_revert(const struct git *git, const struct index_diff *differences, struct error *err)
{
	AUTO(index_diff) present = { 0 };
	AUTO(buf) input = { 0 };
	if (read_entries(git, "--stage", &present, err) < 0)
		return -1;
	vec_each(difference, differences) {
		const struct index_diff_entry *entry = index_diff_find(&present, difference->path);
		size_t marked = intent_to_add_is_marked(difference->new) ? strlen(INTENT_MARK) : 0;
		AUTO_FREE char *new = xstrndup(difference->new, strlen(difference->new) - marked);
		const char *stage = entry && *new ? text_after(entry->old, new) : NULL;
		if (entry ? stage && streq(stage, " 0") : !*difference->new)
			add_instructions(&input, difference->path, difference->new, difference->old);
	}
	return update(git, &input, err);
}

int index_refresh(const struct git *git, const struct index_diff *differences, struct error *err)
{
	AUTO_FREE char *sparse = NULL;
	AUTO(strv) missing = { 0 };
	AUTO(buf) unseen = { 0 };
	if (git_ask(git, ARGV("config", "--bool", "core.sparseCheckout"), &sparse, err) < 0 ||
	    (same_text(sparse, "true") &&
	     git_list(git, ARGV("ls-files", "-z", "--deleted"), NULL, '\0', &missing, err) < 0))
		return -1;
	vec_each(path, &missing)
		if (index_diff_find(differences, *path))
			buf_add(&unseen, *path, strlen(*path) + 1);
	if (unseen.len &&
	    git_run(git, ARGV("update-index", "-z", "--skip-worktree", "--stdin"), &unseen, NULL, err) < 0)
		return -1;
	return git_ask(git, ARGV("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"), NULL,
		       err) < 0
		       ? -1
		       : 0;
}
