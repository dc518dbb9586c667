#include "plan/configs.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"

#define COPIES "/run/agentwrap/settings"

enum { LINK_LIMIT = 40 };

static const struct step *step_at(const struct plan *plan, const char *place)
{
	vec_each_reverse(step, &plan->steps)
		if (streq(step->dest, place))
			return step;
	return NULL;
}

/* The host's path that the mount above place shows there; or NULL. */
static char *shown_at(const struct step *parent, const char *place)
{
	if (!parent || !step_shows_host(parent) || parent->is_image)
		return NULL;
	return path_join(parent->source, path_below(place, parent->dest));
}

/* The target of the link that the sandbox has at place: a planned one, or the host's within a mount; or NULL. */
static const char *link_at(const struct plan *plan, const struct host_config *config, const char *place)
{
	const struct step *step = step_at(plan, place);
	if (step)
		return step->kind == STEP_SYMLINK ? step->source : NULL;
	AUTO_FREE char *on_host = config->found.links.len ? shown_at(plan_parent(plan, place), place) : NULL;
	vec_each(link, &config->found.links)
		if (same_text(link->path, on_host))
			return link->target;
	return NULL;
}

/* Moves place along path, as a lookup inside would. */
static void walk(const struct plan *plan, const struct host_config *config, const char *path, char **place,
		 int *links)
{
	AUTO(strv) names = { 0 };
	strv_split_words(&names, path, "/");
	if (*path == '/')
		replace_text(place, xstrdup("/"));
	vec_each(name, &names) {
		AUTO_FREE char *next = path_absolute(*place, *name);
		const char *target = link_at(plan, config, next);
		if (target && ++*links < LINK_LIMIT)
			walk(plan, config, target, place, links);
		else
			replace_text(place, take_ptr(&next));
	}
}

static bool is_wanted_at(const struct plan *plan, const struct host_config *config, const char *place)
{
	const struct step *parent = plan_parent(plan, place);
	const struct step *there = step_at(plan, place);
	if (there && (there->kind == STEP_FILE || there->origin.rank > RANK_BUILT_IN) &&
	    !(there->kind == STEP_RO && parent && parent->kind == STEP_RO_TMPFS))
		return false;
	if (parent && parent->kind == STEP_MASK)
		return false;
	/* What the user has made writable, or has put something else in, stays as it is. */
	AUTO_FREE char *on_host = shown_at(parent, place);
	if (parent && on_host)
		return parent->kind != STEP_RW && parent->kind != STEP_PROJECT &&
		       streq(on_host, config->found.real) && (config->hides_original || !parent->system);
	return !config->is_only_cover || (parent && parent->kind == STEP_RO_TMPFS);
}

/* Whether a file at place can be replaced by a rename, and ends with the run. */
static bool is_scratch(const struct plan *plan, const char *place)
{
	const struct step *parent = plan_parent(plan, place);
	return parent &&
	       (parent->kind == STEP_TMPFS || (parent->is_home && *path_below(place, parent->dest) == '.'));
}

/* Elsewhere the place gets a link to such a file. git resolves that before it renames, and others write in place.
 */
static void add_copy(struct plan *plan, const struct host_config *config, const char *place)
{
	if (is_scratch(plan, place)) {
		plan_add_file(plan, place, &config->copy, config->origin);
		return;
	}
	AUTO_FREE char *file = xasprintf(COPIES "%s", place);
	plan_add_file(plan, file, &config->copy, config->origin);
	plan_add(plan, STEP_FILE, place, file, config->origin)->mode = S_IFLNK;
}

void plan_configs(struct plan *plan, const struct facts *facts)
{
	vec_each(config, &facts->configs.files) {
		AUTO_FREE char *place = xstrdup("/");
		walk(plan, config, config->path, &place, &(int){ 0 });
		if (is_wanted_at(plan, config, place))
			add_copy(plan, config, place);
	}
}
