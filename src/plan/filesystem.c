#include "plan/filesystem.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "plan/environment.h"
#include "plan/masks.h"

static const struct origin built_in = { RANK_BUILT_IN, "built-in" };

static int refuse_device_at(const struct plan *plan, const char *dest, const char *source, struct error *err)
{
	vec_each(step, &plan->steps)
		if (step->kind == STEP_DEVICE && streq(step->dest, dest) &&
		    !(source && streq(step->source, source)))
			return fail(err, "%s: %s belongs to the sandbox; give another DEST", step->origin.label,
				    dest);
	return 0;
}

static int add_skeleton(struct plan *plan, const struct user *user, struct error *err)
{
	static const struct {
		enum step_kind kind;
		mode_t mode;
		const char *dest;
		const char *source;
	} skeleton[] = {
		{ STEP_PROC, 0, "/proc", NULL },
		{ STEP_RO_TMPFS, 0755, "/dev", NULL },
		{ STEP_DEVICE, S_IFCHR, "/dev/null", "/dev/null" },
		{ STEP_DEVICE, S_IFCHR, "/dev/zero", "/dev/zero" },
		{ STEP_DEVICE, S_IFCHR, "/dev/full", "/dev/full" },
		{ STEP_DEVICE, S_IFCHR, "/dev/random", "/dev/random" },
		{ STEP_DEVICE, S_IFCHR, "/dev/urandom", "/dev/urandom" },
		{ STEP_DEVICE, S_IFCHR, "/dev/tty", "/dev/tty" },
		{ STEP_DEVPTS, 0, "/dev/pts", NULL },
		{ STEP_SYMLINK, 0, "/dev/ptmx", "pts/ptmx" },
		{ STEP_SYMLINK, 0, "/dev/fd", "/proc/self/fd" },
		{ STEP_SYMLINK, 0, "/dev/stdin", "/proc/self/fd/0" },
		{ STEP_SYMLINK, 0, "/dev/stdout", "/proc/self/fd/1" },
		{ STEP_SYMLINK, 0, "/dev/stderr", "/proc/self/fd/2" },
		{ STEP_TMPFS, 01777, "/dev/shm", NULL },
		{ STEP_TMPFS, 01777, "/tmp", NULL },
		{ STEP_TMPFS, 01777, "/var/tmp", NULL },
		{ STEP_TMPFS, 0755, "/run", NULL },
		{ STEP_SYMLINK, 0, "/var/run", "../run" },
	};
	for (size_t i = 0; i < ARRAY_LEN(skeleton); i++) {
		if (refuse_device_at(plan, skeleton[i].dest, skeleton[i].source, err) < 0)
			return -1;
		plan_add(plan, skeleton[i].kind, skeleton[i].dest, skeleton[i].source, built_in)->mode =
			skeleton[i].mode;
	}
	if (streq(user->real_home, "/"))
		return 0;
	struct step *home =
		plan_add(plan, STEP_TMPFS, user->real_home, NULL, (struct origin){ RANK_BUILT_IN, "home" });
	home->mode = 0700;
	home->is_home = true;
	return 0;
}

static void add_root(struct plan *plan, const struct image_root *root, const struct user *user)
{
	struct origin origin = { RANK_BUILT_IN, root->origin.label };
	struct step *top = plan_add(plan, root->home ? STEP_RW : STEP_OVERLAY, "/", root->dir, origin);
	top->mode = S_IFDIR;
	top->layer = root->layer;
	top->is_image = true;
	top->needs_stubs = root->is_foreign;
	top->tries_kernel = !root->is_foreign;
	if (!root->home || streq(user->real_home, "/"))
		return;
	struct step *home = plan_add(plan, STEP_RW, user->real_home, root->home, origin);
	home->mode = S_IFDIR;
	home->is_image = true;
}

char *plan_place_of(const struct facts *facts, const char *dest)
{
	char *place = xstrdup(dest);
	for (size_t round = 0; round < facts->links.len; round++) {
		const struct host_link *through = NULL;
		vec_each(link, &facts->links)
			if (path_within(place, link->path))
				through = link;
		if (!through)
			break;
		AUTO_FREE char *parent = path_parent(through->path);
		AUTO_FREE char *target = path_absolute(parent, through->target);
		replace_text(&place, path_join(target, path_below(place, through->path)));
	}
	return place;
}

static int check_place(const struct facts *facts, const struct host_mount *mount, const char *place,
		       struct error *err)
{
	if (path_within(place, "/proc") || streq(place, "/dev") || streq(place, "/dev/pts") || streq(place, "/"))
		return fail(err, "%s: %s belongs to the sandbox; give another DEST", mount->origin.label, place);
	if (mount->origin.rank == RANK_COMMAND_LINE && strv_has(facts->projects, place))
		return fail(
			err,
			"%s: %s is a project, which only --mode can show otherwise; use that, or give another DEST",
			mount->origin.label, place);
	return 0;
}

/* A mount replaces what a lesser source asked for at or below its place. What is built in stays. */
static void drop_overridden(struct plan *plan, const char *place, enum rank rank)
{
	for (size_t i = plan->steps.len; i > 0; i--) {
		const struct step *step = &plan->steps.items[i - 1];
		if (step->origin.rank > RANK_BUILT_IN && step->origin.rank < rank && path_within(step->dest, place))
			plan_remove(plan, i - 1);
	}
}

/* Such a link works as it is, and a mount at it would land on the project's own file. */
static bool is_shown_link_into_project(const struct plan *plan, const struct facts *facts,
				       const struct host_mount *mount, const char *place)
{
	const struct step *parent = mount->linked && mount->kind == MOUNT_RO ? plan_parent(plan, place) : NULL;
	return parent && parent->kind == STEP_RO && path_within_any(mount->source, facts->projects);
}

static int add_mounts(struct plan *plan, const struct facts *facts, struct error *err)
{
	static const enum step_kind kinds[] = {
		[MOUNT_RO] = STEP_RO, [MOUNT_RW] = STEP_RW, [MOUNT_OVERLAY] = STEP_OVERLAY
	};
	vec_each(mount, &facts->mounts) {
		AUTO_FREE char *place = plan_place_of(facts, mount->dest);
		if (check_place(facts, mount, place, err) < 0)
			return -1;
		if (is_shown_link_into_project(plan, facts, mount, place))
			continue;
		drop_overridden(plan, place, mount->origin.rank);
		struct step *step = plan_add(plan, kinds[mount->kind], place, mount->source, mount->origin);
		step->mode = mount->type ? mount->type : S_IFDIR;
		step->create = !mount->type;
		step->system = mount->system;
		step->tries_kernel = step->is_store = mount->is_store;
	}
	return 0;
}

/* Whether the mount above the step shows the very same thing in the same way already. */
static bool is_redundant(const struct plan *plan, const struct facts *facts, const struct step *step)
{
	const struct step *parent = plan_parent(plan, step->dest);
	/* What comes from the state directory is the sandbox's own, and shows nothing of the host's. */
	if (!parent || !step_shows_host(parent) || parent->is_image ||
	    path_within(parent->source, facts->user->real_state))
		return false;
	if (step->kind != STEP_RO)
		return step->kind == STEP_SYMLINK;
	AUTO_FREE char *shown = path_join(parent->source, path_below(step->dest, parent->dest));
	bool found_for_command = step->origin.rank == RANK_BUILT_IN;
	/* A mask, or the mapping of root's files to nobody, hides some of what the parent would show. */
	bool shown_alike = parent->kind == STEP_RO && !parent->system && !facts_hides(facts, step->source, "/");
	return (shown_alike || found_for_command) && streq(shown, step->source);
}

static void add_project(struct plan *plan, const struct facts *facts, const char *path, struct origin origin)
{
	enum step_kind kind = policy_overlays(facts->policy) ? STEP_PROJECT : STEP_RW;
	struct step *step = plan_add(plan, kind, path, facts->stand_in ? facts->stand_in : path, origin);
	step->mode = S_IFDIR;
	step->is_project = true;
	step->create = facts->stand_in;
	const struct policy *policy = facts->policy;
	step->wants_prefetch =
		(policy->runs || !policy->command.len) && !policy->serving.on && strv_has(facts->projects, path);
	step->read_only = facts->policy->mode.value == MODE_READ;
}

int plan_filesystem(struct plan *plan, const struct facts *facts, struct error *err)
{
	vec_each(link, &facts->links)
		plan_add(plan, STEP_SYMLINK, link->path, link->target,
			 (struct origin){ RANK_BUILT_IN, link->reason });
	if (add_skeleton(plan, facts->user, err) < 0)
		return -1;
	if (facts->root)
		add_root(plan, facts->root, facts->user);
	if (facts->passwd)
		plan_add(plan, STEP_FILE, "/etc/passwd", facts->passwd,
			 (struct origin){ RANK_BUILT_IN, "user name" });
	if (facts->group)
		plan_add(plan, STEP_FILE, "/etc/group", facts->group,
			 (struct origin){ RANK_BUILT_IN, "group name" });
	if (add_mounts(plan, facts, err) < 0)
		return -1;
	vec_each(variable, &facts->store_variables)
		plan_set_variable(plan, variable->first, variable->second, variable->origin.label);
	vec_each(dir, &facts->git_dirs)
		add_project(plan, facts, *dir, (struct origin){ RANK_BUILT_IN, "git" });
	vec_each(project, facts->projects)
		add_project(plan, facts, *project,
			    (struct origin){ RANK_COMMAND_LINE, facts->policy->chat ? "--chat" : "project" });

	plan_order(plan);
	for (size_t i = plan->steps.len; i > 0; i--)
		if (is_redundant(plan, facts, &plan->steps.items[i - 1]))
			plan_remove(plan, i - 1);
	plan_masks(plan, facts);
	plan_order(plan);
	return 0;
}
