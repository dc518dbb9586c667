#include "plan/host/unasked.h"

#include <errno.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "config/secret_rule.h"
#include "plan/host/secrets.h"

/* Each mount takes a descriptor while the sandbox is built. */
enum { MOUNT_LIMIT = 400, TEXT_LIMIT = 16 << 20 };

bool unasked_is_shown(const struct facts *facts, const char *path)
{
	if (path_within_any(path, facts->projects))
		return true;
	vec_each(state, &facts->states)
		if (path_within(path, state->real))
			return false;
	vec_each(mount, &facts->mounts)
		if (path_within(path, mount->source) && streq(mount->source, mount->dest) &&
		    !facts_hides(facts, path, mount->source))
			return true;
	return false;
}

bool unasked_is_planted(const struct facts *facts, const struct resolved *found)
{
	return facts_planted_link(facts, found) || facts_writable_root(facts, found->real);
}

static bool holds_any(const char *dir, const struct strv *paths)
{
	vec_each(path, paths)
		if (path_within(*path, dir))
			return true;
	return false;
}

/* An agent's directory may hold scripts and programs, which are no secret. */
static bool is_agents_own(const struct facts *facts, const char *path)
{
	vec_each(secret, &facts->secrets)
		if (streq(secret->path, path))
			return true;
	vec_each(agent, &facts->policy->known)
		vec_each(state, &agent->states)
			vec_each(entry, &state->entries) {
				bool is_private = entry->kind == ENTRY_LOGIN || entry->kind == ENTRY_TRANSCRIPTS;
				AUTO_FREE char *real = is_private && strstr(path, path_name(entry->source)) &&
								       access(entry->source, F_OK) == 0
							       ? realpath(entry->source, NULL)
							       : NULL;
				if (real && path_within(path, real))
					return true;
			}
	return false;
}

const char *unasked_objection(struct facts *facts, const char *path, mode_t type)
{
	const struct home_rules *rules = home_rules_read(&facts->home_rules, facts->user);
	if (type != S_IFDIR && type != S_IFREG)
		return "is neither a file nor a directory";
	if (holds_any(path, &rules->shared))
		return "holds more than one tool's files";
	if (path_within(path, facts->user->real_state))
		return "is in the state directory";
	if (holds_any(path, &rules->private) || path_within_any(path, &rules->private) ||
	    is_agents_own(facts, path) ||
	    (type == S_IFREG && text_matches_any(path_name(path), (const char **)rules->private_names.items, 0)))
		return "is a place for secrets";
	return facts->mounts.len < MOUNT_LIMIT ? NULL : "would be one mount too many";
}

bool unasked_is_declined(struct facts *facts, const char *path, const char *real)
{
	if (facts_try_skip(facts, path) || facts_try_skip(facts, real))
		return true;
	vec_each(secret, &facts->secrets)
		if (secret->asked_for && path_within(real, secret->path))
			return true;
	return false;
}

void unasked_mount(struct facts *facts, const char *path, mode_t type, const char *reason)
{
	if (unasked_is_shown(facts, path))
		return;
	vec_each(mount, &facts->mounts)
		if (path_within(path, mount->dest) && mount->origin.rank > RANK_BUILT_IN && !mount->linked &&
		    !streq(mount->source, mount->dest))
			return; /* The user has put something else there. */
	struct origin origin = { RANK_BUILT_IN, reason };
	facts_add_mount(facts, (struct host_mount){ MOUNT_RO, (char *)path, (char *)path, type, false, origin });
}

void unasked_warn(const struct facts *facts, const char *path, const char *reason, const char *objection,
		  struct report *report)
{
	AUTO_FREE char *label = path_abbreviate(path, facts->user->home);
	report_warning(report, "%s: %s %s, so the sandbox does not get it; --mount-ro would show it", reason, label,
		       objection);
}

/* A script that searches for keys has the words too, but not as a line of their own. */
static bool starts_key(const char *line)
{
	return text_after(line, "-----BEGIN ") && strstr(line, "PRIVATE KEY");
}

static bool sets_secret(const char *line)
{
	size_t len = strcspn(line, "=");
	len = line[len] ? len : strcspn(line, ":");
	AUTO_FREE char *name = xstrndup(line, len);
	const char *value = line + len + strspn(line + len, "=: \t\"'");
	return starts_key(line) || secret_rule_matches_value(line) || secret_rule_matches(name, value);
}

/* One that fails to be read may have such a line. One that is too large is a program, and no settings. */
static bool has_line(const char *path, bool (*test)(const char *line))
{
	AUTO(buf) text = { 0 };
	if (file_read(AT_FDCWD, path, TEXT_LIMIT, &text) < 0)
		return !means_nothing_there(errno) && errno != EFBIG && errno != EISDIR;
	char *rest = text.data;
	for (char *line; (line = strsep(&rest, "\r\n"));)
		if (*line && test(text_trim(line)))
			return true;
	return false;
}

bool file_holds_key(const char *path)
{
	return has_line(path, starts_key);
}

bool file_holds_secret(const char *path)
{
	return has_line(path, sets_secret);
}

void unasked_mask(struct facts *facts, const char *path)
{
	AUTO(error) unreadable = { 0 }; /* and so it is inside too */
	AUTO_FREE char *real = realpath(path, NULL);
	if (real && !facts_hides(facts, real, "/") && !facts_writable_root(facts, real))
		secrets_add(facts, real, (struct origin){ RANK_BUILT_IN, "it holds a secret" }, &unreadable);
}

static void mask_configs(struct facts *facts, const char *prefix)
{
	vec_each(name, &facts->home_rules.configs) {
		AUTO_FREE char *path = path_join(prefix, *name);
		if (file_holds_secret(path))
			unasked_mask(facts, path);
	}
	AUTO(strv) scripts = { 0 };
	vec_each(entry, &facts->home_rules.scripts)
		home_list_paths_in(prefix, *entry, &scripts);
	vec_each(path, &scripts)
		if (checked_files_holds_secret(&facts->checked_files, facts->user, *path))
			unasked_mask(facts, *path);
}

void unasked_mask_installation(struct facts *facts, const char *prefix)
{
	AUTO(strv) inner = { 0 };
	vec_each(entry, &home_rules_read(&facts->home_rules, facts->user)->prefixes)
		home_list_paths_in(prefix, *entry, &inner);
	mask_configs(facts, prefix);
	vec_each(path, &inner)
		mask_configs(facts, *path);
}
