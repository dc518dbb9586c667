#include "sync/git/refname.h"

#include "base/path.h"
#include "base/text.h"
#include "sync/git/ref_updates.h"

bool repository_host_has_ref(const struct repository *repository, const char *ref)
{
	const char *found = strv_ceiling(&repository->host_refs, ref);
	return found && streq(found, ref);
}

/* Refs are files, so a and a/b cannot both exist. */
static void check_nesting(const struct repository *repository, const char *ref, char **verdict)
{
	AUTO_FREE char *below = xasprintf("%s/", ref);
	const char *inner = strv_ceiling(&repository->host_refs, below);
	if (inner && text_after(inner, below))
		set_reason_once(verdict, "its name clashes with the host's %s", refs_short_name(inner));
	AUTO_FREE char *outer = path_parent(ref);
	for (; *outer; replace_text(&outer, path_parent(outer)))
		if (repository_host_has_ref(repository, outer))
			set_reason_once(verdict, "its name clashes with the host's %s", refs_short_name(outer));
}

/* The last place that git looks in. Such a ref is symbolic, and so not among the host's that are listed. */
static void check_remote_head(const struct repository *repository, const char *name, char **verdict)
{
	AUTO_FREE char *remote = xasprintf("refs/remotes/%s/", name);
	AUTO_FREE char *head = xasprintf("%sHEAD", remote);
	AUTO_FREE char *id = NULL;
	AUTO(error) unreadable = { 0 };
	const char *first = strv_ceiling(&repository->host_refs, remote);
	if (first && text_after(first, remote) && (git_resolve(&repository->git, head, &id, &unreadable) < 0 || id))
		set_reason_once(verdict, "git would take it for %s", head);
}

/* Git looks a short name up in this order, so a new ref must not come before one that the user means by it. */
static void check_shadowing(const struct repository *repository, const char *ref, char **verdict)
{
	static const char *const places[] = { "refs/", "refs/tags/", "refs/heads/", "refs/remotes/" };
	for (size_t i = 0; i < ARRAY_LEN(places) - 1; i++) {
		const char *name = text_after(ref, places[i]);
		for (size_t later = i + 1; name && later < ARRAY_LEN(places); later++) {
			AUTO_FREE char *other = xasprintf("%s%s", places[later], name);
			const struct ref_update *sibling = repository_find_update(repository, other);
			if (repository_host_has_ref(repository, other) || (sibling && sibling->new) ||
			    text_after(other, "refs/heads/" IMPORT_BRANCH_PREFIX))
				set_reason_once(verdict, "git would take it for %s", other);
		}
		if (name)
			check_remote_head(repository, name, verdict);
	}
}

void refname_check(const struct repository *repository, const char *ref, char **verdict)
{
	const char *name = refs_short_name(ref);
	if (*name == '-' || streq(name, "HEAD") || text_after(name, "refs/"))
		set_reason_once(verdict, "git would not read its name as one");
	check_nesting(repository, ref, verdict);
	check_shadowing(repository, ref, verdict);
}
