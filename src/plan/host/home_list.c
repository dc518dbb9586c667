#include "plan/host/home_list.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "base/path.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "config/embedded.h"
#include "config/expand.h"
#include "plan/host/resolve.h"

static void add_path(const char *start, const char *rest, struct strv *paths)
{
	AUTO_FREE char *joined = xasprintf("%s%s", start, rest);
	AUTO_FREE char *path = *start == '/' ? path_absolute("/", joined) : NULL;
	if (path && !strv_has(paths, path))
		strv_take(paths, take_ptr(&path));
}

/* Only rest, which comes from the list, is a glob, and only in one component. */
static void add_matches(const char *start, const char *rest, struct strv *paths)
{
	const char *star = strchr(rest, '*');
	if (!star) {
		add_path(start, rest, paths);
		return;
	}
	const char *slash = memrchr(rest, '/', (size_t)(star - rest));
	const char *end = strchrnul(star, '/');
	AUTO_FREE char *parent = xasprintf("%s%.*s", start, (int)(slash - rest), rest);
	AUTO_FREE char *glob = xstrndup(slash + 1, (size_t)(end - slash - 1));
	AUTO_FD int dir = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO(strv) names = { 0 };
	if (dir >= 0)
		dir_list(dir, &names);
	vec_each(name, &names) {
		AUTO_FREE char *match = path_join(parent, *name);
		if (fnmatch(glob, *name, 0) == 0)
			add_matches(match, end, paths);
	}
}

/* A colon may separate paths, as in GOPATH, or be part of a name. */
static bool is_one_path(const char *value)
{
	return access(value, F_OK) == 0 || (!strstr(value, ":/") && !text_ends_with(value, ":"));
}

static void add_expanded(const char *start, const char *rest, struct strv *paths)
{
	if (!start)
		return;
	AUTO(strv) parts = { 0 };
	strv_split(&parts, start, strlen(start), strchr(start, ':') && !is_one_path(start) ? ':' : '\0');
	vec_each(part, &parts)
		add_matches(*part, rest, paths);
}

static void add_kind(const char *kind, const struct user *user, bool with_defaults, struct strv *paths)
{
	AUTO(strv) entries = { 0 };
	shipped_entries(shipped_home, kind, &entries);
	vec_each(entry, &entries) {
		const char *brace = strchr(*entry, '}');
		const char *rest = brace            ? brace + 1
				   : **entry == '/' ? strchr(*entry, '\0')
						    : strchrnul(*entry, '/');
		AUTO_FREE char *start = xstrndup(*entry, (size_t)(rest - *entry));
		AUTO_FREE char *moved = expand_path(start, user->home);
		AUTO_FREE char *usual = with_defaults && brace ? expand_defaults(start, user->home) : NULL;
		add_expanded(moved, rest, paths);
		add_expanded(usual, rest, paths);
	}
}

void home_list_places(const char *kind, const struct user *user, struct strv *paths)
{
	add_kind(kind, user, true, paths);
}

void home_list_paths(const char *kind, const struct user *user, struct strv *paths)
{
	add_kind(kind, user, false, paths);
}

void home_list_paths_in(const char *dir, const char *entry, struct strv *paths)
{
	AUTO_FREE char *rest = xasprintf("/%s", entry);
	add_matches(dir, rest, paths);
}

static void add_real_places(const char *kind, const struct user *user, struct strv *real)
{
	AUTO(strv) places = { 0 };
	home_list_places(kind, user, &places);
	vec_each(place, &places) {
		/* Most are missing, and this tells it soonest. */
		char *found = access(*place, F_OK) == 0 ? realpath(*place, NULL) : NULL;
		if (found || !means_nothing_there(errno))
			strv_take(real, found ? found : xstrdup(*place));
	}
}

static void add_relative(const char *kind, struct strv *names)
{
	AUTO(strv) entries = { 0 };
	shipped_entries(shipped_home, kind, &entries);
	vec_each(entry, &entries)
		if (!strchr("/~$", **entry))
			strv_add(names, *entry);
}

const struct home_rules *home_rules_read(struct home_rules *rules, const struct user *user)
{
	if (rules->markers.len)
		return rules;
	add_real_places("shared", user, &rules->shared);
	add_real_places("private", user, &rules->private);
	add_relative("private", &rules->private_names);
	add_relative("marker", &rules->markers);
	add_relative("config", &rules->configs);
	add_relative("script", &rules->scripts);
	add_relative("prefix", &rules->prefixes);
	return rules;
}

void home_rules_free(struct home_rules *rules)
{
	strv_free(&rules->shared);
	strv_free(&rules->private);
	strv_free(&rules->private_names);
	strv_free(&rules->markers);
	strv_free(&rules->configs);
	strv_free(&rules->scripts);
	strv_free(&rules->prefixes);
}
