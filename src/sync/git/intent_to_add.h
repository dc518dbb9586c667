/* Transfers the index entries that git add -N makes. In an index_diff, one is "MODE ID" and then INTENT_MARK. */
#pragma once

#include "base/text.h"
#include "sync/git/index.h"

#define INTENT_MARK " intended"

/* Arguments that list them, given the tree that the index was written to. */
#define INTENT_LISTING(tree) \
	ARGV("diff-index", "--cached", "--raw", "-z", "--no-renames", "--ita-visible-in-index", tree, "--")

static inline bool intent_to_add_is_marked(const char *side)
{
	return text_ends_with(side, INTENT_MARK);
}

/* Adds the entries of that listing, which may be hostile. */
void intent_to_add_parse(const struct strv *fields, struct index_diff *intended);

/* Adds to the index each new side that has the mark. The files need not exist yet. */
int intent_to_add_apply(const struct git *git, const struct index_diff *differences, struct error *err);
