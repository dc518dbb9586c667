#include "sync/held/links.h"

#include <unistd.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "sync/held/listed.h"
#include "sync/ignored/host_path.h"

/* The kernel gives up after 40 links in a row. The other limit is on all the ways that are tried. */
enum { DEPTH_LIMIT = 40, STEP_LIMIT = 1000 };

struct search {
	const struct held_links *links;
	const char *dir; /* holds the link */
	bool is_interpreter;
	bool in_package;
	size_t steps;
};

static const struct change *pending_at(const struct held_links *links, const char *path)
{
	const char *rest = path_below(path, links->files->sandbox.project);
	return rest ? changes_find(&links->files->changes, rest) : NULL;
}

static bool is_interpreter(const struct held_links *links, const char *path)
{
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FREE char *name = path_join(path_name(parent), path_name(path));
	const struct held_row *row = held_list_match(links->rules->list, name, false).row;
	return row && row->kind == HELD_INTERPRETER;
}

static bool is_in_virtualenv(const struct held_links *links, const char *path)
{
	AUTO_FREE char *mark = path_absolute(path, "../../" VIRTUALENV_MARK);
	return pending_at(links, mark) || file_exists(AT_FDCWD, mark);
}

/* Whether the user can write the file, or make it. What is the user's own takes only a chmod. */
static bool is_writable(const char *path)
{
	struct stat status;
	if (stat(path, &status) == 0)
		return status.st_uid == geteuid() || access(path, W_OK) == 0;
	AUTO_FREE char *parent = path_parent(path);
	return streq(parent, path) || is_writable(parent);
}

/* Whether the link and its end lie in one repository that the host lacks, such as a new clone. */
static bool stays_in_new_repository(const struct search *search, const char *end)
{
	for (AUTO_FREE char *dir = xstrdup(search->dir); !file_exists(AT_FDCWD, dir);
	     replace_text(&dir, path_parent(dir))) {
		AUTO_FREE char *git = path_join(dir, ".git");
		if (pending_at(search->links, git))
			return path_within(end, dir);
	}
	return false;
}

/* Packages and virtualenvs link to their own programs, and model weights share a name with Python's .pth files. */
static bool ends_at_held(const struct search *search, const char *end, const char *rest)
{
	const struct held_links *links = search->links;
	const struct held_row *row = held_list_match(links->rules->list, rest, true).row;
	if (row && row->kind < HELD_PATHS && !(search->is_interpreter && row->kind == HELD_INTERPRETER) &&
	    listed_row_applies(links->files, row, rest))
		return true;
	const char *in_project = path_below(end, links->rules->project);
	return in_project && !search->in_package && held_rules_reason(links->rules, in_project, false);
}

/* Git could not bring such a file back. A workspace's package links to what its build has made. */
static bool ends_at_ignored(const struct search *search, const char *end, const char *rest)
{
	struct host_rules *ignored = search->links->rules->ignored;
	struct stat status;
	if (!ignored || stat(end, &status) < 0 || S_ISDIR(status.st_mode))
		return false;
	struct ignore_match match = host_rules_find(ignored, rest);
	return match.pattern && !(search->in_package ? match.is_built : match.rebuildable) &&
	       !host_rules_track(ignored, rest);
}

/* What the host next writes to the link's name lands at its end. */
static const char *judge_inside(const struct search *search, const char *end, const char *rest)
{
	AUTO_FREE char *names = xasprintf("/%s/", rest);
	if (strcasestr(names, "/.git/"))
		return "it leads into a git directory";
	if (!*rest || stays_in_new_repository(search, end))
		return NULL;
	if (ends_at_held(search, end, rest))
		return "it leads to a path that is held";
	return ends_at_ignored(search, end, rest) ? "it leads to a file of yours that git ignores" : NULL;
}

static const char *judge_end(const struct search *search, const char *end)
{
	const struct held_links *links = search->links;
	const char *rest = path_below(end, links->top);
	AUTO_FREE char *parent = rest ? path_parent(rest) : NULL;
	if (rest && (search->in_package || !held_list_is_in_package(links->rules->list, parent)))
		return judge_inside(search, end, rest);
	struct stat status;
	const struct change *change = pending_at(links, end);
	bool is_dir =
		(stat(end, &status) == 0 && S_ISDIR(status.st_mode)) || (change && S_ISDIR(change->ours.mode));
	if (rest)
		return is_dir ? "it puts an installed package, whose settings are not held, in the project"
			      : judge_inside(search, end, rest);
	if (search->is_interpreter && !is_dir && is_interpreter(links, end))
		return NULL;
	return is_writable(end) || path_within(links->top, end) || path_within(links->rules->home, end)
		       ? "it leads out of the project, to a place that you can write"
		       : NULL;
}

/* Adds each target that a link at path may have. True if something other than a link may be there, or nothing. */
static bool list_targets(const struct held_links *links, const char *path, struct strv *targets)
{
	char *on_host = link_read(AT_FDCWD, path);
	if (on_host)
		strv_take(targets, on_host);
	const struct change *change = pending_at(links, path);
	if (change && S_ISLNK(change->ours.mode)) {
		AUTO(cursor) upper = CURSOR(links->files->workspace.upper);
		char *pending = link_read(cursor_parent(&upper, change->path, false), path_name(path));
		strv_take(targets, pending ? pending : xstrdup("/"));
	}
	const struct held_link *all = links->committed.items;
	const struct held_link *link =
		all ? bsearch(&path, all, links->committed.len, sizeof(*all), compare_strings) : NULL;
	while (link && link > all && streq(link[-1].path, path))
		link--;
	for (; link && link < all + links->committed.len && streq(link->path, path); link++)
		strv_add(targets, link->target);
	return !on_host || (change && !S_ISLNK(change->ours.mode));
}

/* A later sync could put a link where nothing is, and so move what a ".." after it means. */
static bool may_become_link(const struct search *search, const char *dir)
{
	return !path_within(search->dir, dir) && !pending_at(search->links, dir) && !file_exists(AT_FDCWD, dir);
}

/* Follows path from dir. Where the host, the sandbox and the commits differ on a name, it tries each. */
static const char *follow(struct search *search, const char *dir, const char *path, int depth)
{
	if (depth > DEPTH_LIMIT || text_matches_any(path, ARGV("/dev/null", "/dev/stdout", "/dev/stderr"), 0))
		return NULL;
	AUTO_FREE char *at = xstrdup(*path == '/' ? "/" : dir);
	while (*(path += strspn(path, "/"))) {
		AUTO_FREE char *name = xstrndup(path, strcspn(path, "/"));
		AUTO_FREE char *next = path_absolute(at, name);
		AUTO(strv) targets = { 0 };
		path += strlen(name);
		/* What a link in /proc means depends on who follows it. */
		if (++search->steps > STEP_LIMIT || streq(next, "/proc") ||
		    (streq(name, "..") && may_become_link(search, at)))
			return "where it leads cannot be told";
		bool goes_on = streq(name, "..") || streq(name, ".") || list_targets(search->links, next, &targets);
		vec_each(target, &targets) {
			AUTO_FREE char *longer = xasprintf("%s%s", *target, path);
			const char *reason = follow(search, at, longer, depth + 1);
			if (reason)
				return reason;
		}
		if (!goes_on)
			return NULL;
		replace_text(&at, take_ptr(&next));
	}
	return judge_end(search, at);
}

const char *held_links_reason(const struct held_links *links, const char *path, const char *target)
{
	AUTO_FREE char *dir = path_parent(path);
	const char *rest = path_below(dir, links->top);
	struct search search = { links, dir, is_interpreter(links, path) && is_in_virtualenv(links, path),
				 rest && held_list_is_in_package(links->rules->list, rest) };
	return follow(&search, dir, target, 0);
}

static void link_free(struct held_link *link)
{
	free(link->path);
	free(link->target);
}

void held_links_free(struct held_links *links)
{
	vec_free(&links->committed, link_free);
}
