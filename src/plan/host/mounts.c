#include "plan/host/mounts.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"

static const struct origin built_in = { RANK_BUILT_IN, "built-in" };

/* One that is merely missing is not reported. */
static void note_skip(struct report *report, const char *path, struct origin origin)
{
	(means_nothing_there(errno) ? report_detail : report_warning)(report, "%s: skipping %s: %s", origin.label,
								      path, strerror(errno));
}

static void add_system_path(struct facts *facts, const char *path, struct origin origin, struct report *report)
{
	AUTO(resolved) found = { 0 };
	if (facts_try_skip(facts, path))
		return;
	if (resolve(path, &found) < 0) {
		if (!means_nothing_there(errno))
			note_skip(report, path, origin);
		return;
	}
	facts_add_links(facts, &found, origin.label);
	vec_each(mount, &facts->mounts)
		if (mount->system && path_within(found.real, mount->source))
			return;

	/* What links into the home is the user's own; but a home of / holds nothing of theirs. */
	const char *home = facts->user->real_home;
	bool system = !path_inside(found.real, home) || streq(home, "/");
	facts_add_mount(facts,
			(struct host_mount){ MOUNT_RO, found.real, found.real, found.type, system, origin, false });
}

/* An image has these empty or not at all, and leaves them to whatever runs it. */
static void add_network_file(struct facts *facts, const char *path)
{
	AUTO(resolved) found = { 0 };
	if (!facts_try_skip(facts, path) && resolve(path, &found) == 0 && found.type == S_IFREG)
		facts_add_mount(facts, (struct host_mount){ MOUNT_RO, found.real, (char *)path, S_IFREG, false,
							    built_in, false });
}

static void gather_system(struct facts *facts, struct report *report)
{
	const struct policy *policy = facts->policy;
	for (const char *const *path = system_directories; *path; path++)
		add_system_path(facts, *path, built_in, report);

	/* Often a link into /run, which is private. */
	if (policy->network.value == NETWORK_HOST)
		add_system_path(facts, "/etc/resolv.conf",
				(struct origin){ RANK_BUILT_IN, policy->network.origin.label }, report);
	AUTO(resolved) resolver = { 0 };
	if (policy->network.value == NETWORK_ISOLATED) {
		/* The NAT brings a file of its own, so the link may dangle. */
		resolve("/etc/resolv.conf", &resolver);
		facts_add_links(facts, &resolver, policy->network.origin.label);
	}
}

static void gather_built_in(struct facts *facts, struct report *report)
{
	const struct policy *policy = facts->policy;
	if (facts->root)
		add_network_file(facts, "/etc/hosts");
	else
		gather_system(facts, report);
	if (facts->root && policy->network.value == NETWORK_HOST)
		add_network_file(facts, "/etc/resolv.conf");

	char *home = facts->user->real_home;
	struct origin whole_home = { RANK_BUILT_IN, "--mount-home" };
	if (policy->mount_home)
		facts_add_mount(facts,
				(struct host_mount){ MOUNT_RO, home, home, S_IFDIR, false, whole_home, false });
}

static int check_source(const struct facts *facts, const struct mount_rule *rule, const struct resolved *found,
			struct error *err)
{
	const char *link = facts_planted_link(facts, found);
	if (link)
		return fail(err, "%s is a link that a sandbox could have planted; if you trust it, mount %s itself",
			    link, found->real);
	if (!rule->internal && path_within(found->real, facts->user->real_state))
		return fail(err, "%s is in the state directory, which no sandbox may see; copy it elsewhere",
			    rule->source);
	if (rule->kind == MOUNT_OVERLAY && found->type != S_IFDIR)
		return fail(err, "%s is not a directory; mount it read-only, or overlay its parent", rule->source);
	return 0;
}

static int add_rule(struct facts *facts, const struct mount_rule *rule, struct report *report, struct error *err)
{
	AUTO(resolved) found = { 0 };
	if (resolve(rule->source, &found) < 0) {
		if (rule->if_missing == MISSING_SKIP && strpbrk(rule->source, "*\\")) {
			report_warning(report,
				       "%s: skipping %s, since a mount takes no glob or escape; write the path out",
				       rule->origin.label, rule->source);
			return 0;
		}
		if (rule->if_missing == MISSING_SKIP) {
			note_skip(report, rule->source, rule->origin);
			return 0;
		}
		if (rule->if_missing == MISSING_FAIL || errno != ENOENT || *rule->source != '/') {
			error_set_errno(err, "cannot mount %s", rule->source);
			return fail_advice(err, "correct the path, or create it");
		}
		replace_text(&found.real, resolve_loosely(rule->source));
		found.type = 0;
	}
	if (check_source(facts, rule, &found, err) < 0)
		return -1;
	struct host_mount mount = { .kind = rule->kind,
				    .source = found.real,
				    .dest = rule->dest,
				    .type = found.type,
				    .origin = rule->origin,
				    .linked = found.links.len && streq(rule->source, rule->dest) };
	facts_add_mount(facts, mount);
	return 0;
}

static bool is_wanted(struct facts *facts, const struct mount_rule *rule)
{
	if (rule->kind == MOUNT_MASK)
		return false;
	return rule->origin.rank == RANK_COMMAND_LINE ||
	       (!facts_try_skip(facts, rule->source) && !facts_try_skip(facts, rule->dest));
}

/* Checks the links of each source again, now that the read-write mounts that follow it are known too. */
static int recheck_links(struct facts *facts, struct error *err)
{
	bool any_writable = false;
	vec_each(mount, &facts->mounts)
		any_writable |= mount->kind == MOUNT_RW;

	vec_each(rule, &facts->policy->mounts) {
		AUTO(resolved) found = { 0 };
		if (any_writable && is_wanted(facts, rule) && resolve(rule->source, &found) == 0 &&
		    check_source(facts, rule, &found, err) < 0)
			return fail_context(err, "%s", rule->origin.label);
	}
	return 0;
}

int gather_mounts(struct facts *facts, struct report *report, struct error *err)
{
	gather_built_in(facts, report);
	vec_each(rule, &facts->policy->mounts)
		if (is_wanted(facts, rule) && add_rule(facts, rule, report, err) < 0)
			return fail_context(err, "%s", rule->origin.label);
	return recheck_links(facts, err);
}
