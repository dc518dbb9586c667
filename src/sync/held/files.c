#include "sync/held/files.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/git/gitdir.h"
#include "sync/held/links.h"
#include "sync/held/listed.h"
#include "sync/held/tool_settings.h"

struct marker {
	struct pending *pending;
	bool is_gitdir; /* the layer's top is a git directory */
	struct cursor upper;
	struct cursor host;
};

static void marker_free(struct marker *marker)
{
	cursor_free(&marker->upper);
	cursor_free(&marker->host);
}

static struct marker marker_for(struct pending *pending, bool is_gitdir)
{
	return (struct marker){ pending, is_gitdir, CURSOR(pending->workspace.upper),
				CURSOR(pending->workspace.project) };
}

static int load(struct cursor *cursor, const char *path, mode_t mode, struct buf *out)
{
	return mode ? content_load(content_entry(cursor, path, mode), out) : 0;
}

/* Whether the host has the entry; with afterwards, whether it could have it after any partial sync. */
static bool has(const struct marker *marker, const char *dir, const char *name, bool afterwards)
{
	AUTO_FREE char *path = path_join(dir, name);
	return (afterwards && changes_find(&marker->pending->changes, path)) ||
	       file_exists(marker->pending->workspace.project, path);
}

/* Git takes any directory of this shape for a repository when it is started there, whatever its name. */
static bool is_repository(const struct marker *marker, const char *dir, bool afterwards)
{
	if (strcasecmp(path_name(dir), ".git") == 0 || (!*dir && marker->is_gitdir))
		return true;
	return has(marker, dir, "HEAD", afterwards) &&
	       (has(marker, dir, "commondir", afterwards) ||
		(has(marker, dir, "objects", afterwards) && has(marker, dir, "refs", afterwards)));
}

static const char *config_reason(struct marker *marker, const struct change *change)
{
	AUTO(buf) old_text = { 0 };
	AUTO(buf) new_text = { 0 };
	AUTO(gitconfig) old = { 0 };
	AUTO(gitconfig) new = { 0 };
	if (!S_ISREG(change->ours.mode) || (change->host.mode && !S_ISREG(change->host.mode)))
		return "it replaces git's config";
	if (load(&marker->host, change->path, change->host.mode, &old_text) < 0 ||
	    load(&marker->upper, change->path, change->ours.mode, &new_text) < 0 ||
	    !gitconfig_parse(&old, &old_text) ||
	    !gitconfig_parse(&new, change->content ? change->content : &new_text))
		return "it is a git config that cannot be read";
	const char *key = gitdir_risky_key(&old, &new, !change->host.mode);
	return key ? changes_note(&marker->pending->changes, "git config key %.200s", key) : NULL;
}

/* A merge or rebase that the sandbox ended has to lose its marks, in a linked work tree too. */
static bool ends_operation(const struct change *change, const char *rest)
{
	enum gitdir_role role = change->ours.mode ? ROLE_FILE : gitdir_role(gitdir_own_part(rest));
	return role == ROLE_OPERATION || role == ROLE_OPERATION_DATA;
}

/* What the change means if git takes dir for a repository. */
static const char *reason_below(struct marker *marker, const struct change *change, const char *dir,
				const char *rest)
{
	bool is_dir = S_ISDIR(change_mode(change));
	const char *danger = gitdir_danger(rest, is_dir);
	if (ends_operation(change, rest))
		return NULL;
	if (text_after(rest, "worktrees/"))
		danger = "it makes, alters or removes a linked work tree";
	bool config = !is_dir && gitdir_is_config(rest);
	if ((danger || config) && is_repository(marker, dir, true))
		return danger ? danger : config_reason(marker, change);

	bool completes = !change->host.mode && text_index(ARGV("HEAD", "objects", "refs"), rest) >= 0;
	if (completes && (has(marker, dir, "config", false) || has(marker, dir, "hooks", false)) &&
	    is_repository(marker, dir, true) && !is_repository(marker, dir, false))
		return "it makes git obey the config and hooks beside it";
	return NULL;
}

/* A cheap test of whether the name could matter in a git directory, which spares most paths the full check. */
static bool may_matter(const char *rest)
{
	static const char *const starts[] = { "config",       "hooks",   "info",     "objects", "commondir",
					      "gitdir",       "remotes", "branches", "modules", "worktrees",
					      "rebase-merge", "HEAD",    "refs" };
	for (size_t i = 0; i < ARRAY_LEN(starts); i++)
		if (strncasecmp(rest, starts[i], strlen(starts[i])) == 0)
			return true;
	return false;
}

static const char *git_reason(struct marker *marker, const struct change *change)
{
	mode_t mode = change->ours.mode;
	if (strcasecmp(path_name(change->path), ".git") == 0 && mode && !S_ISDIR(mode))
		return "it points git at another repository";
	bool inside = marker->is_gitdir || strncasecmp(change->path, ".git/", strlen(".git/")) == 0 ||
		      strcasestr(change->path, "/.git/");
	if (inside && mode && !S_ISDIR(mode) && !S_ISREG(mode))
		return "it is a link or special file in a git directory";

	const char *reason = NULL;
	for (const char *rest = change->path; !reason && rest;) {
		if (may_matter(rest)) {
			AUTO_FREE char *dir =
				xstrndup(change->path, (size_t)(rest - change->path) - (rest > change->path));
			reason = reason_below(marker, change, dir, rest);
		}
		rest = strchr(rest, '/');
		rest += rest != NULL;
	}
	return reason;
}

/* Whether a symlink may leave the project. A ".." after a name counts, since that name may be a link too. */
static bool leads_out(const char *top, const char *link, const char *target)
{
	AUTO_FREE char *parent = path_parent(link);
	AUTO_FREE char *end = path_absolute(parent, target);
	const char *names = target + strspn(target, "./");
	return !path_within(end, top) || strstr(names, "/../") || text_ends_with(names, "/..");
}

static void mark_link(struct marker *marker, const struct held_links *links, struct change *change)
{
	AUTO(buf) target = { 0 };
	AUTO_FREE char *link = path_join(marker->pending->sandbox.project, change->path);
	bool is_read = load(&marker->upper, change->path, change->ours.mode, &target) == 0;
	change->leads_out = !is_read || leads_out(links->top, link, buf_text(&target));
	if (!change->held)
		change->held =
			is_read ? held_links_reason(links, link, target.data) : "it is a link that cannot be read";
}

/* Adds to the rules the repository, if any, of each host directory above path that is not above last too. */
static void add_repositories_above(const struct pending *files, struct held_rules *rules, const char *path,
				   const char *last)
{
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		size_t len = (size_t)(slash - path);
		if (strncmp(path, last, len + 1) == 0)
			continue;
		AUTO_FREE char *top = xasprintf("%s/%.*s", files->sandbox.project, (int)len, path);
		if (!file_exists(AT_FDCWD, top))
			return;
		held_rules_add_repository(rules, top);
	}
}

/* A new directory in which all is held quietly is so itself, and takes one line of a review. */
static void mark_quiet_directories(struct changes *changes)
{
	vec_each(change, changes) {
		if (change->host.mode || !S_ISDIR(change->ours.mode) || change->held)
			continue;
		const struct change *end = changes_skip_below(changes, change);
		const struct change *below = change + 1;
		while (below < end && below->held_quietly)
			below++;
		change->held_quietly = below == end && end > change + 1;
		change->held = change->held_quietly ? change[1].held : NULL;
	}
}

void held_files_add_tool_settings(const struct pending *files, struct held_rules *rules)
{
	held_tool_settings_add(rules);
	const char *last = "";
	vec_each(change, &files->changes) {
		size_t len = (size_t)(path_name(change->path) - change->path);
		if (!change_is_shown(change) || S_ISDIR(change_mode(change)) ||
		    strncmp(change->path, last, len) == 0)
			continue;
		held_tool_settings_add_above(rules, change->path);
		last = change->path;
	}
}

void held_files_mark(struct pending *files, struct held_rules *rules, const char *top)
{
	AUTO(marker) marker = marker_for(files, false);
	AUTO(listed) listed = listed_for(rules->list, files);
	AUTO(held_links) links = { rules, files, top };
	const char *last = "";
	vec_each(change, &files->changes) {
		add_repositories_above(files, rules, change->path, last);
		last = change->path;
	}

	vec_each(change, &files->changes) {
		if (change->internal || change->ignored_by || change->held)
			continue;
		bool link = S_ISLNK(change->ours.mode);
		change->held = git_reason(&marker, change);
		if (!change->held && !S_ISDIR(change_mode(change)))
			listed_mark(&listed, change, 0);
		if (!change->held && !S_ISDIR(change_mode(change)))
			change->held = held_rules_reason(rules, change->path, link);
		if (link)
			mark_link(&marker, &links, change);
	}
	mark_quiet_directories(&files->changes);
}

void held_files_mark_gitdir(struct pending *layer)
{
	AUTO(marker) marker = marker_for(layer, true);
	vec_each(change, &layer->changes) {
		if (change->internal || change->held)
			continue;
		change->held = git_reason(&marker, change);
		if (!change->held && !S_ISDIR(change_mode(change)) && !gitdir_is_usual(change->path))
			change->held = "it lies outside the project";
	}
}
