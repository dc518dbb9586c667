#include "sync/ignored/work_tree.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "config/expand.h"
#include "state/worktree_detect.h"
#include "sync/git/command.h"

enum { SHA1_SIZE = 20, SHA256_SIZE = 32 };

/* For a repository that the sandbox has made, of which there can be any number: some 500,000 files. */
enum { NEW_INDEX_SIZE_LIMIT = 64 << 20 };

/* Opens the sandbox's own version of dir/name, from whichever layer lies over that. */
static int open_ours(const struct workspace *workspace, const char *dir, const char *name)
{
	const struct workspace *git = workspace->ignoring->git;
	const struct workspace *layer = git && path_within(dir, git->sandbox->project) ? git : workspace;
	const char *rest = path_below(dir, layer->sandbox->project);
	AUTO_FD int parent = rest && layer->upper >= 0 ? dir_walk(layer->upper, rest, false) : -1;
	return parent < 0 ? -1 : file_open_regular(parent, name);
}

static bool read_ours(const struct workspace *workspace, const char *dir, const char *name, struct buf *out)
{
	AUTO_FD int file = open_ours(workspace, dir, name);
	if (file >= 0 && read_all(file, SMALL_FILE_LIMIT, out) == 0)
		return true;
	buf_free(out);
	return false;
}

static bool read_hosts(const char *dir, const char *name, struct buf *out)
{
	AUTO_FREE char *path = path_absolute(dir, name);
	return file_read(AT_FDCWD, path, SMALL_FILE_LIMIT, out) == 0;
}

/* For the caller to free. gitconfig_load() takes every conditional include, so git says which of those apply. */
static char *excludes_file(const struct work_tree_rules *rules, const struct gitconfig *config, const char *home)
{
	const char *named = gitconfig_value(config, "core.excludesfile");
	bool is_conditional = false;
	vec_each(entry, config)
		is_conditional |= text_after(entry->key, "includeif.") != NULL;
	AUTO(git) git = git_at(rules->own, rules->top);
	AUTO(error) unreadable = { 0 };
	AUTO_FREE char *answer = NULL;
	if (named && is_conditional && rules->is_the_hosts &&
	    git_ask(&git, ARGV("config", "core.excludesFile"), &answer, &unreadable) >= 0)
		named = answer;
	if (named)
		return expand_home(named, home);
	const char *xdg = getenv("XDG_CONFIG_HOME");
	return xdg && *xdg ? path_join(xdg, "git/ignore") : path_join(home, ".config/git/ignore");
}

/* The later of two patterns wins, and info/exclude ranks above the global file. */
static void read_excludes(struct work_tree_rules *rules, const struct gitconfig *config, const char *common,
			  bool common_is_the_hosts)
{
	AUTO(buf) global = { 0 };
	AUTO(buf) local = { 0 };
	AUTO_FREE char *named = excludes_file(rules, config, rules->workspace->ignoring->home);
	AUTO_FREE char *info = path_join(common, "info");
	if (read_hosts(rules->top, named, &global))
		gitignore_parse(&rules->excludes, &global);
	if (read_ours(rules->workspace, info, "exclude", &local) ||
	    (common_is_the_hosts && read_hosts(info, "exclude", &local)))
		gitignore_parse(&rules->excludes, &local);
}

static struct work_tree_rules *rules_for(const struct workspace *workspace, const char *top, const char *own,
					 const struct gitconfig *config)
{
	struct work_tree_rules *rules = xcalloc(1, sizeof(*rules));
	rules->workspace = workspace;
	rules->top = xstrdup(top);
	rules->own = xstrdup(own);
	rules->flags = gitconfig_is_on(config, "core.ignorecase") ? FNM_CASEFOLD : 0;
	bool is_sha256 = same_text(gitconfig_value(config, "extensions.objectformat"), "sha256");
	rules->hash_size = is_sha256 ? SHA256_SIZE : SHA1_SIZE;
	return rules;
}

struct work_tree_rules *work_tree_rules_of_host(const struct workspace *workspace,
						const struct gitdir_location *location)
{
	AUTO(gitconfig) config = { 0 };
	gitdir_location_load_config(location, workspace->ignoring->home, &config);
	struct work_tree_rules *rules = rules_for(workspace, location->top, location->own, &config);
	rules->is_the_hosts = true;
	read_excludes(rules, &config, location->common, true);
	return rules;
}

struct work_tree_rules *work_tree_rules_of_sandbox(const struct workspace *workspace, int dir, const char *top)
{
	const struct ignoring *ignoring = workspace->ignoring;
	AUTO_FREE char *own = NULL;
	if (!work_tree_at(dir, top, &own))
		return NULL;
	if (!own)
		own = path_join(top, ".git");
	AUTO_FREE char *linked_to = work_tree_common(own);
	const char *common = linked_to ? linked_to : own;
	bool common_is_the_hosts = same_text(common, ignoring->location->common);

	/* A config that the sandbox wrote says how its index is to be read, and names no file. */
	AUTO(gitconfig) hosts = { 0 };
	AUTO(gitconfig) ours = { 0 };
	AUTO(buf) text = { 0 };
	if (common_is_the_hosts)
		gitdir_location_load_config(ignoring->location, ignoring->home, &hosts);
	else
		gitconfig_load_global(&hosts, ignoring->home);
	if (read_ours(workspace, common, "config", &text))
		gitconfig_parse(&ours, &text);
	struct work_tree_rules *rules = rules_for(workspace, top, own, common_is_the_hosts ? &hosts : &ours);
	read_excludes(rules, &hosts, common, common_is_the_hosts);
	return rules;
}

/* Git's index has no holes, and a file with them could cost any time to read while it takes no space. */
static int open_our_index(const struct work_tree_rules *rules, const char *name)
{
	AUTO_FD int file = open_ours(rules->workspace, rules->own, name);
	off_t hole = file < 0 ? -1 : lseek(file, 0, SEEK_HOLE);
	return hole >= 0 && hole < lseek(file, 0, SEEK_END) ? -1 : take_fd(&file);
}

static int open_hosts_index(const struct work_tree_rules *rules, const char *name)
{
	AUTO_FREE char *path = path_join(rules->own, name);
	return rules->is_the_hosts ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
}

/* An action walks a layer several times, and the index of a large project takes longer to read than all the rest.
 */
static struct indexes *cache_of(const struct work_tree_rules *rules)
{
	const struct ignoring *ignoring = rules->workspace->ignoring;
	bool is_kept = ignoring->cache && rules->is_the_hosts && same_text(rules->top, ignoring->location->top);
	return is_kept ? ignoring->cache : NULL;
}

static bool take_cached(struct indexes *cache, struct index *index)
{
	vec_each(cached, cache)
		if (stat_data_is_unchanged(&cached->stat, &index->stat)) {
			*index = *cached;
			*cached = (struct index){ 0 };
			return true;
		}
	return false;
}

static bool add_index(struct work_tree_rules *rules, const char *name, bool is_ours)
{
	size_t limit = rules->is_the_hosts ? INDEX_SIZE_LIMIT : NEW_INDEX_SIZE_LIMIT;
	AUTO_FD int file = is_ours ? open_our_index(rules, name) : open_hosts_index(rules, name);
	struct timespec now;
	struct stat status;
	if (file < 0 || clock_gettime(CLOCK_REALTIME_COARSE, &now) < 0 || fstat(file, &status) < 0)
		return false;
	struct index index = { .stat = stat_data_of(&status) };
	struct indexes *cache = cache_of(rules);
	if (!(cache && take_cached(cache, &index)) &&
	    !index_paths_read(&index.paths, file, limit, rules->hash_size))
		return false;
	if (changed_since(index.stat.ctime, nanoseconds(now) - 1))
		index.stat = (struct stat_data){ 0 };
	vec_push(&rules->indexes, index);
	return true;
}

/* An entry that a split index has dropped from its shared part still counts, which only shows more. */
static void add_whole_index(struct work_tree_rules *rules, bool is_ours)
{
	const char *shared = add_index(rules, "index", is_ours) ? vec_last(&rules->indexes)->paths.shared : NULL;
	if (shared && !(is_ours && add_index(rules, shared, true)))
		add_index(rules, shared, false);
}

bool work_tree_rules_track(struct work_tree_rules *rules, const char *path)
{
	if (!rules->has_read_indexes) {
		add_whole_index(rules, false);
		add_whole_index(rules, true);
		rules->has_read_indexes = true;
	}
	vec_each(index, &rules->indexes)
		if (index_paths_cover(&index->paths, path_below(path, rules->top)))
			return true;
	return false;
}

void indexes_free(struct indexes *indexes)
{
	vec_each(index, indexes)
		index_paths_free(&index->paths);
	free(indexes->items);
}

void work_tree_rules_destroy(struct work_tree_rules *rules)
{
	struct indexes *cache = rules->has_read_indexes ? cache_of(rules) : NULL;
	indexes_free(cache ? cache : &rules->indexes);
	if (cache)
		*cache = rules->indexes;
	gitignore_free(&rules->excludes);
	free(rules->own);
	free(rules->top);
	free(rules);
}
