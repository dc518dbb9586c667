/*
 * Takes a review apart into items that two reviews can be compared by: one for each change, ref, commit, HEAD and
 * index entry. No item depends on the options of a sync.
 */
#pragma once

#include "sync/project.h"

struct review_item {
	char *key;   /* first, for compare_strings(). "/" and a change's path, or else as a person would name it */
	char *value; /* all that a sync would bring, but for a file's contents */
	bool excluded;

	/* Borrowed. Either a change in a layer, or a repository. */
	const struct pending *layer;
	struct change *change;
	const struct repository *repository;
};

NAMED_VEC(review_items, struct review_item);

/* Whether a sync would bring it, if no pattern left it out. */
static inline bool change_is_pending(const struct change *change)
{
	return !change->internal && !change->ignored;
}

struct review_item review_item_of_change(const struct project *project, const struct pending *layer,
					 struct change *change);
/* The caller frees these. */
char *review_key_of_commit(const struct repository *repository, const struct commit *commit);
char *review_key_of_update(const struct repository *repository, const struct ref_update *update);
char *review_key_of_head(const struct checkout *checkout);
char *review_key_of_entry(const struct checkout *checkout, const char *path);
void review_item_free(struct review_item *item);

/* Lists what a sync with --sync-risky would stage, other than what the checkout's commits have. */
void review_list_staged(const struct project *project, const struct repository *repository,
			const struct checkout *checkout, struct index_diff *out);

enum item_choice { ITEMS_OF_GIT, ITEMS_HELD_OR_OF_GIT, ITEMS_ALL };

/* Sorted by key. No key comes twice. */
void review_items_list(struct review_items *items, const struct project *project, enum item_choice choice);
const struct review_item *review_items_find(const struct review_items *items, const char *key);
void review_items_free(struct review_items *items);
