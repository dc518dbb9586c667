/* Index entries from git add -N. As the side of a difference, one is "MODE ID" and then the mark. */
#pragma once

#include "base/text.h"
#include "sync/git/index.h"

#define INTENT_MARK " intended"

/* Arguments that list them, given the tree that the index was written to. */
#define INTENT_LISTING(tree) \
	ARGV("diff-index", "--cached", "--raw", "-z", "--no-renames", "--ita-visible-in-index", tree, "--")

static inline bool side_is_intent(const char *side)
{
	return text_ends_with(side, INTENT_MARK);
}

/* Adds the entries of that listing, which may be hostile. */
void intents_parse(const struct strv *fields, struct differences *intended);

/* Gives the index those among the new sides. Their files need not exist yet. */
int intents_add(const struct git *git, const struct differences *differences, struct error *err);
