/*
 * Tracks the commits on import branches until the user has merged them. The file "imports" has a record for each
 * import, of seven fields that end in NUL:
 *
 *     GIT DIRECTORY  WORK TREE  THE HOST'S HEAD THEN  THE SANDBOX'S TIP  ITS ID ON THE HOST  BRANCH  MERGED
 */
#pragma once

#include "state/sandbox.h"
#include "sync/git/index.h"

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

/* Does nothing if that tip has been imported as that host_tip before. from may be NULL. */
void import_records_add(struct import_records *imports, const struct git *checkout, const char *from,
			const char *tip, const char *host_tip, const char *branch);

/* tip may be NULL. */
bool import_records_is_merged(const struct import_records *imports, const char *tip);
const char *import_records_waiting_branch(const struct import_records *imports, const char *tip);
/* Whether tip was imported when the host's HEAD was another than head. */
bool import_records_was_passed_over(const struct import_records *imports, const char *tip, const char *head);
bool import_records_any_waiting(const struct import_records *imports);
/* Lists the files that the imports change which the checkout has merged. */
int import_records_list_merged(const struct import_records *imports, const struct git *checkout,
			       struct index_diff *out, struct error *err);

struct project;

/*
 * Under the lock: where the host has merged imported commits, makes their versions the bases of their files.
 * Returns 1 if any were merged, and the layer must then be normalized; else 0.
 */
int import_records_update_bases(struct project *project, struct error *err);

struct base;
struct workspace;

/* Returns 1 and the base for a path of the project if the new side is known as a checkout would write it. */
int import_records_base_of(const struct workspace *workspace, const struct git *git, const char *path,
			   const struct index_diff_entry *committed, struct base *base, struct error *err);
