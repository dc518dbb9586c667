/*
 * The commits that were put on a branch for the user to merge, kept in "imports" as seven fields that end in NUL:
 *
 *     GIT DIRECTORY  WORK TREE  THE HOST'S HEAD THEN  THE SANDBOX'S TIP  THE TIP THAT LANDED  BRANCH  MERGED
 */
#pragma once

#include "state/sandbox.h"
#include "sync/git/command.h"

enum {
	IMPORTED_DIR,
	IMPORTED_TOP,
	IMPORTED_FROM,
	IMPORTED_TIP,
	IMPORTED_LANDED,
	IMPORTED_REF,
	IMPORTED_MERGED,
	IMPORTED_FIELDS
};

struct imports {
	struct strv fields;
};

#define imports_each(record, imports)                                                               \
	for (char **record = (imports)->fields.items;                                               \
	     record && record + IMPORTED_FIELDS <= (imports)->fields.items + (imports)->fields.len; \
	     record += IMPORTED_FIELDS)

void imports_load(struct imports *imports, const struct sandbox *sandbox);
int imports_save(const struct imports *imports, const struct sandbox *sandbox, struct error *err);
void imports_free(struct imports *imports);

/* Does nothing if that tip has landed in that form before. from may be NULL. */
void imports_add(struct imports *imports, const struct git *checkout, const char *from, const char *tip,
		 const char *landed, const char *branch);

/* tip may be NULL. */
bool imports_merged(const struct imports *imports, const char *tip);
const char *imports_waiting_branch(const struct imports *imports, const char *tip);
bool imports_any_waiting(const struct imports *imports);

/* Whether the host's checkout has by now taken the commits in: by a merge, a reset, a rebase or cherry-picks. */
bool import_was_taken(char *const *record);
