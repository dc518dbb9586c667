#include "plan/host/secrets.h"

#include <errno.h>
#include <glob.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/landlock.h"
#include "base/sys/tree.h"
#include "base/text.h"

/* Each takes a mount, and a descriptor while the sandbox is built. */
enum { NEIGHBOUR_LIMIT = 200 };

static bool is_inside_mount(const struct facts *facts, enum mount_kind kind, const char *path)
{
	vec_each(mount, &facts->mounts)
		if (mount->kind == kind && path_inside(path, mount->source))
			return true;
	return false;
}

static int list_neighbours(struct host_secret *secret)
{
	AUTO_FREE char *parent = path_parent(secret->path);
	AUTO_FD int dir = dir_open(AT_FDCWD, parent);
	AUTO(strv) names = { 0 };
	if (dir < 0 || dir_list(dir, &names) < 0)
		return means_nothing_there(errno) ? 0 : -1;
	if (names.len > NEIGHBOUR_LIMIT)
		return 0;
	vec_each(name, &names) {
		struct stat status;
		/* A mount whose server is gone is of no use inside either. */
		if (file_status(dir, *name, &status) < 0 && !means_nothing_there(errno) && errno != ENOTCONN &&
		    errno != ESTALE)
			return -1;
		char *target = S_ISLNK(status.st_mode) ? link_read(dir, *name) : NULL;
		if (target || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
			vec_push(&secret->neighbours,
				 (struct host_entry){ path_join(parent, *name), target, status.st_mode & S_IFMT });
	}
	return 0;
}

static int fail_to_look(const char *path, struct error *err)
{
	return fail_errno(err, "cannot look for %s, which has to be masked", path);
}

/* A command can open a directory of the user's that is closed now, and may have closed it to lose the mask. */
static int check_closed(const struct facts *facts, const char *dir, const char *path, struct error *err)
{
	struct stat status;
	if (stat(dir, &status) < 0 || status.st_uid != facts->user->uid)
		return 0;
	return fail(err, "cannot look for %s, which has to be masked; open the way with chmod u+x %s", path, dir);
}

static int look_beside(const struct facts *facts, struct host_secret *secret, struct error *err)
{
	if (secret->type != S_IFREG || secret->neighbours.len || !is_inside_mount(facts, MOUNT_RO, secret->path))
		return 0;
	return list_neighbours(secret) < 0 ? fail_to_look(secret->path, err) : 0;
}

int secrets_add(struct facts *facts, const char *path, struct origin origin, struct error *err)
{
	if (access(path, F_OK) < 0 && errno == ENOENT) /* Most are missing, and this tells it soonest. */
		return 0;
	AUTO(resolved) found = { 0 };
	if (resolve(path, &found) < 0) {
		if (!means_nothing_there(errno))
			return fail_to_look(path, err);
		return errno == EACCES ? check_closed(facts, found.real, path, err) : 0;
	}
	vec_push(&facts->secrets, (struct host_secret){ take_ptr(&found.real), origin, found.type });
	return look_beside(facts, vec_last(&facts->secrets), err) < 0 ? -1 : 1;
}

/* A read-only mount does not stop connect(). Where Landlock cannot either, the sockets bound now are masked. */
static int gather_sockets(struct facts *facts, struct error *err)
{
	enum { TABLE_LIMIT = 64 << 20 };
	AUTO(buf) table = { 0 };
	if (file_read(AT_FDCWD, "/proc/net/unix", TABLE_LIMIT, &table) < 0) {
		error_set_errno(err, "cannot list the host's sockets in /proc/net/unix");
		return fail_advice(err, "mount /proc in full");
	}

	AUTO(strv) seen = { 0 };
	char *rest = table.data;
	for (const char *line; (line = strsep(&rest, "\n"));) {
		const char *path = strstr(line, " /");
		if (!path || strv_has(&seen, path))
			continue;
		strv_add(&seen, path);
		AUTO_FREE char *real = realpath(path + 1, NULL);
		if (real && !facts_mount_over(facts, real, MOUNT_RW) && is_inside_mount(facts, MOUNT_RO, real))
			vec_push(&facts->secrets,
				 (struct host_secret){ .path = take_ptr(&real),
						       .origin = { RANK_BUILT_IN, "a host socket" } });
	}
	return 0;
}

/* Whatever characters the home's name has, it is no pattern. */
static char *as_pattern(const char *path, const char *home)
{
	struct buf pattern = { 0 };
	size_t literal = path_within(path, home) ? strlen(home) : 0;
	for (size_t i = 0; path[i]; i++)
		buf_printf(&pattern, "%s%c", i < literal && strchr("*?[\\", path[i]) ? "\\" : "", path[i]);
	return buf_take(&pattern);
}

static int stops_glob(const char *path, int code)
{
	return !means_nothing_there(code);
}

int secrets_expand(const struct facts *facts, const char *path, struct strv *paths)
{
	strv_add(paths, path);
	if (*path != '/' || !strpbrk(path, "*?["))
		return 0;
	glob_t found;
	AUTO_FREE char *pattern = as_pattern(path, facts->user->home);
	int failure = glob(pattern, GLOB_PERIOD, stops_glob, &found);
	if (failure)
		return failure == GLOB_NOMATCH ? 0 : -1;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_FREE char *plain = path_absolute("/", found.gl_pathv[i]);
		if (streq(plain, found.gl_pathv[i])) /* A wildcard matches "." and ".." too. */
			strv_add(paths, plain);
	}
	globfree(&found);
	return 0;
}

/* Skipping a directory must not uncover what is masked inside it, so a mask yields only to its own name. */
static bool try_drop_mask(struct facts *facts, const char *path)
{
	const struct strv *skipped = &facts->policy->skipped_mounts;
	size_t first = facts->skips.len;
	bool lifted =
		(strv_has(skipped, path) || strv_has(skipped, path_name(path))) && facts_try_skip(facts, path);
	for (size_t i = first; i < facts->skips.len; i++)
		facts->skips.items[i].drops_mask = true;
	return lifted;
}

/* Returns whether path names anything. */
static int add_mask(struct facts *facts, const char *path, struct origin origin, struct error *err)
{
	if (try_drop_mask(facts, path))
		return 1;
	int found = secrets_add(facts, path, origin, err);
	if (found > 0)
		vec_last(&facts->secrets)->asked_for = true;
	return found < 0 ? fail_context(err, "%s", origin.label) : found;
}

static int gather_mask(struct facts *facts, const struct mount_rule *rule, struct report *report, struct error *err)
{
	AUTO(strv) paths = { 0 };
	if (secrets_expand(facts, rule->source, &paths) < 0)
		return fail_to_look(rule->source, err);
	bool matched = false;
	vec_each(path, &paths) {
		int found = add_mask(facts, *path, rule->origin, err);
		if (found < 0)
			return -1;
		matched |= found;
	}
	if (!matched)
		report_detail(report, "%s: nothing to mask at %s", rule->origin.label, rule->source);
	return 0;
}

/* Landlock's permission to use the sockets of a read-write mount holds for all that is mounted below it. */
static bool has_read_only_in_writable(const struct facts *facts)
{
	vec_each(outer, &facts->mounts)
		vec_each(inner, &facts->mounts)
			if (outer->kind == MOUNT_RW && inner->kind == MOUNT_RO &&
			    path_inside(inner->dest, outer->dest))
				return true;
	return false;
}

int gather_masks(struct facts *facts, struct report *report, struct error *err)
{
	/* The state directory is planned for even in a dry run that comes before it exists. */
	const struct user *user = facts->user;
	vec_push(&facts->secrets, (struct host_secret){ .path = resolve_loosely(user->state),
							.origin = { RANK_BUILT_IN, "the state directory" } });

	struct origin keyrings = { RANK_BUILT_IN, "keyrings" };
	AUTO_FREE char *usual = path_join(user->home, ".local/share/keyrings");
	const char *data_home = getenv("XDG_DATA_HOME");
	AUTO_FREE char *moved = data_home && *data_home == '/' ? path_join(data_home, "keyrings") : NULL;
	if (secrets_add(facts, usual, keyrings, err) < 0 ||
	    (moved && !streq(moved, usual) && secrets_add(facts, moved, keyrings, err) < 0))
		return -1;

	AUTO(strv) shipped = { 0 };
	home_list_places("mask", user, &shipped);
	vec_each(path, &shipped)
		if (add_mask(facts, *path, (struct origin){ RANK_BUILT_IN, "credentials" }, err) < 0)
			return -1;
	vec_each(rule, &facts->policy->mounts)
		if (rule->kind == MOUNT_MASK && gather_mask(facts, rule, report, err) < 0)
			return -1;
	return 0;
}

int gather_secrets(struct facts *facts, struct error *err)
{
	/* A mount that was found after a secret may hold it too. */
	vec_each(secret, &facts->secrets)
		if (look_beside(facts, secret, err) < 0)
			return -1;

	bool guarded = landlock_abi() >= LANDLOCK_ABI_PATH_SOCKETS && !facts->policy->grants.nested.value &&
		       !has_read_only_in_writable(facts);
	return guarded ? 0 : gather_sockets(facts, err);
}
