#include "host/secrets.h"

#include "base/path.h"
#include "base/text.h"
#include "host/kernel.h"
#include "sys/file.h"

static bool is_under_readonly_mount(const struct facts *facts, const char *path)
{
	bool found = false;
	vec_each(mount, &facts->mounts) {
		if (mount->kind == MOUNT_RW && path_within(path, mount->source))
			return false;
		found |= mount->kind == MOUNT_RO && path_inside(path, mount->source);
	}
	return found;
}

/* A read-only mount does not stop connect(). Where Landlock cannot either, the sockets bound now are masked. */
static void gather_sockets(struct facts *facts)
{
	enum { TABLE_LIMIT = 64 << 20 };
	AUTO(buf) table = { 0 };
	if (file_read(AT_FDCWD, "/proc/net/unix", TABLE_LIMIT, &table) < 0)
		return;

	AUTO(strv) seen = { 0 };
	char *rest = table.data;
	for (const char *line; (line = strsep(&rest, "\n"));) {
		const char *path = strstr(line, " /");
		if (!path || strv_has(&seen, path))
			continue;
		strv_add(&seen, path);
		AUTO_FREE char *real = realpath(path + 1, NULL);
		if (real && is_under_readonly_mount(facts, real))
			facts_add_secret(facts, real, false, (struct origin){ RANK_BUILT_IN, "a host socket" });
	}
}

/* Skipping a directory must not uncover what is masked inside it, so a mask yields only to its own name. */
static bool is_skipped_mask(struct facts *facts, const char *path)
{
	const struct strv *skipped = &facts->policy->skipped_mounts;
	return (strv_has(skipped, path) || strv_has(skipped, path_name(path))) && facts_skips(facts, path);
}

static bool is_mask(struct facts *facts, const struct mount_rule *rule)
{
	return rule->kind == MOUNT_MASK && *rule->source == '/' && !is_skipped_mask(facts, rule->source);
}

void list_masked_files(struct facts *facts, const char *dir, struct strv *names)
{
	vec_each(rule, &facts->policy->mounts) {
		struct stat status;
		bool is_file = is_mask(facts, rule) && stat(rule->source, &status) == 0 && S_ISREG(status.st_mode);
		AUTO_FREE char *real = is_file ? realpath(rule->source, NULL) : NULL;
		const char *name = real ? path_below(real, dir) : NULL;
		if (name && !strchr(name, '/'))
			strv_add(names, name);
	}
}

void gather_secrets(struct facts *facts)
{
	const struct user *user = facts->user;
	facts_add_secret(facts, user->state, true, (struct origin){ RANK_BUILT_IN, "the state directory" });

	struct origin keyrings = { RANK_BUILT_IN, "keyrings" };
	AUTO_FREE char *usual = path_join(user->home, ".local/share/keyrings");
	facts_add_secret(facts, usual, false, keyrings);
	const char *data_home = getenv("XDG_DATA_HOME");
	AUTO_FREE char *moved = data_home && *data_home == '/' ? path_join(data_home, "keyrings") : NULL;
	if (moved && !streq(moved, usual))
		facts_add_secret(facts, moved, false, keyrings);

	vec_each(rule, &facts->policy->mounts)
		if (is_mask(facts, rule))
			facts_add_secret(facts, rule->source, false, rule->origin);

	if (kernel_landlock_abi() < LANDLOCK_ABI_PATH_SOCKETS)
		gather_sockets(facts);
}
