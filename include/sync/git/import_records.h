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
	IMPORTED_HOST_TIP,
	IMPORTED_REF,
	IMPORTED_MERGED,
	IMPORTED_FIELDS
};

struct import_records {
	struct strv fields;
};

#define import_records_each(record, imports)                                                        \
	for (char **record = (imports)->fields.items;                                               \
	     record && record + IMPORTED_FIELDS <= (imports)->fields.items + (imports)->fields.len; \
	     record += IMPORTED_FIELDS)

void import_records_load(struct import_records *imports, const struct sandbox *sandbox);
int import_records_save(const struct import_records *imports, const struct sandbox *sandbox, struct error *err);
void import_records_free(struct import_records *imports);

/* Does nothing if that tip has landed in that form before. from may be NULL. */
void import_records_add(struct import_records *imports, const struct git *checkout, const char *from,
			const char *tip, const char *landed, const char *branch);

/* tip may be NULL. */
bool import_records_is_merged(const struct import_records *imports, const char *tip);
const char *import_records_waiting_branch(const struct import_records *imports, const char *tip);
bool import_records_any_waiting(const struct import_records *imports);

/* Whether the host's checkout has by now taken the commits in: by a merge, a reset, a rebase or cherry-picks. */
bool host_has_merged(char *const *record);
