#include "sync/reviewed/items.h"

#include "base/escape.h"
#include "base/path.h"
#include "base/text.h"
#include "sync/git/blobs.h"
#include "sync/git/index_merge.h"
#include "sync/git/refs.h"

struct review_item review_item_of_change(const struct project *project, const struct pending *layer,
					 struct change *change)
{
	const char *prefix = project_layer_prefix(project, layer);
	return (struct review_item){ .key = xasprintf("/%s%s%s", prefix, *prefix ? "//" : "", change->path),
				     .value = xasprintf("%o %o %d", synced_mode(change->host.mode),
							change->ours.mode, change->conflict),
				     .excluded = change->excluded,
				     .layer = layer,
				     .change = change };
}

/* dir is a git directory as a path in the layer. The project's own goes without saying. */
static char *key_in(const char *dir, const char *kind, const char *name)
{
	AUTO_FREE char *safe = escape_path(name);
	if (!*dir || streq(dir, ".git"))
		return xasprintf("%s%s", kind, safe);
	AUTO_FREE char *place = escape_path(dir);
	return xasprintf("in %s, %s%s", place, kind, safe);
}

char *review_key_of_commit(const struct repository *repository, const struct commit *commit)
{
	return key_in(repository->dir, "commit ", commit->id);
}

/* There can be several stashes, and several detached HEADs. */
char *review_key_of_update(const struct repository *repository, const struct ref_update *update)
{
	if (streq(update->ref, STASH_REF) || streq(update->ref, "HEAD"))
		return key_in(repository->dir, streq(update->ref, "HEAD") ? "detached HEAD " : "stash ",
			      update->new ? update->new : "");
	return key_in(repository->dir, "ref ", update->ref);
}

char *review_key_of_head(const struct checkout *checkout)
{
	return key_in(checkout->dir, "HEAD", "");
}

char *review_key_of_entry(const struct checkout *checkout, const char *path)
{
	return key_in(checkout->dir, "index: ", path);
}

void review_item_free(struct review_item *item)
{
	free(item->key);
	free(item->value);
}

/* A review lists no staged entries for a checkout that is blocked, but an option of the sync may unblock it. */
void review_list_staged(const struct project *project, const struct repository *repository,
			const struct checkout *checkout, struct index_diff *out)
{
	AUTO(error) unreadable = { 0 };
	struct checkout unblocked = *checkout;
	unblocked.blocked = NULL;
	unblocked.staged = (struct index_diff){ 0 };
	unblocked.staged_only = (struct strv){ 0 };
	if (checkout->blocked)
		index_merge_find_staged(project, repository, &unblocked, &unreadable);
	vec_each(entry, checkout->blocked ? &unblocked.staged : &checkout->staged) {
		const struct index_diff_entry *committed = index_diff_find(&checkout->committed, entry->path);
		if (!committed || !streq(committed->new, entry->new))
			index_diff_add(out, entry->path, entry->old, entry->new);
	}
	free(unblocked.blocked);
	index_diff_free(&unblocked.staged);
	strv_free(&unblocked.staged_only);
}

/* Takes key and value. */
static void add(struct review_items *items, const struct repository *repository, char *key, char *value)
{
	vec_push(items, (struct review_item){ key, value, repository->excluded, .repository = repository });
}

static const char *or_none(const char *text)
{
	return text ? text : "-";
}

static void add_checkout(struct review_items *items, const struct project *project,
			 const struct repository *repository, const struct checkout *checkout)
{
	AUTO(index_diff) staged = { 0 };
	if (checkout_switches(checkout) || checkout->unfinished)
		add(items, repository, review_key_of_head(checkout),
		    xasprintf("%s %s %s", or_none(checkout->ours.branch), or_none(checkout->ours.id),
			      or_none(checkout->unfinished)));
	review_list_staged(project, repository, checkout, &staged);
	vec_each(entry, &staged)
		add(items, repository, review_key_of_entry(checkout, entry->path), xstrdup(entry->new));
}

/* A sync also brings the commits that only the reflog reaches, if it brings anything. */
static void add_dropped_commits(struct review_items *items, const struct repository *repository)
{
	AUTO(strv) on_branches = { 0 };
	vec_each(update, &repository->updates)
		ref_update_list_commits(update, &on_branches);
	strv_sort(&on_branches);
	vec_each(checkout, &repository->checkouts)
		vec_each(entry, &checkout->logged) {
			struct object_id id = object_id_at(*entry);
			if (!strv_has_sorted(&on_branches, id.hex))
				add(items, repository, key_in(repository->dir, "dropped commit ", id.hex),
				    xstrdup(""));
		}
}

static void add_repository(struct review_items *items, const struct project *project,
			   const struct repository *repository)
{
	if (repository->problem)
		add(items, repository, key_in(repository->dir, "git's state, which cannot be read", ""),
		    xstrdup(""));
	vec_each(update, &repository->updates) {
		/* A stash's message is in the log alone. */
		bool has_message = streq(update->ref, STASH_REF) && update->commits.len;
		add(items, repository, review_key_of_update(repository, update),
		    xasprintf("%s %s %s", or_none(update->old), or_none(update->new),
			      has_message ? update->commits.items->subject : ""));
		for (size_t i = 0; ref_update_is_branch(update) && i < update->commits.len; i++)
			add(items, repository, review_key_of_commit(repository, &update->commits.items[i]),
			    xstrdup(update->commits.items[i].subject));
	}
	vec_each(checkout, &repository->checkouts)
		add_checkout(items, project, repository, checkout);
	add_dropped_commits(items, repository);
}

static int compare_items(const void *a, const void *b)
{
	int order = compare_strings(a, b);
	return order ? order
		     : strcmp(((const struct review_item *)a)->value, ((const struct review_item *)b)->value);
}

/* Two branches can share a commit. Two items that share only a key become one, with both values. */
static void join_repeats(struct review_items *items)
{
	size_t len = 0;
	vec_each(item, items) {
		struct review_item *last = len ? &items->items[len - 1] : NULL;
		if (!last || !streq(last->key, item->key)) {
			items->items[len++] = *item;
			continue;
		}
		if (!streq(last->value, item->value))
			replace_text(&last->value, xasprintf("%s\n%s", last->value, item->value));
		last->excluded &= item->excluded;
		review_item_free(item);
	}
	items->len = len;
}

void review_items_list(struct review_items *items, const struct project *project, enum item_choice choice)
{
	project_each_layer(layer, project)
		vec_each(change, &layer->changes)
			if (change_is_pending(change) &&
			    (choice == ITEMS_ALL || (choice == ITEMS_HELD_OR_OF_GIT && change->held)))
				vec_push(items, review_item_of_change(project, layer, change));
	vec_each(repository, &project->repositories)
		add_repository(items, project, repository);
	vec_sort(items, compare_items);
	join_repeats(items);
}

const struct review_item *review_items_find(const struct review_items *items, const char *key)
{
	return items->len ? bsearch(&key, items->items, items->len, sizeof(*items->items), compare_strings) : NULL;
}

void review_items_free(struct review_items *items)
{
	vec_free(items, review_item_free);
}
