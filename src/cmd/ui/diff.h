/*
 * Pending changes line by line: from the host's present files to what a sync would write. Only shown changes count,
 * and each path is given below prefix, which may be "". Printing stops early once nobody reads the output.
 */
#pragma once

#include "cmd/ui/stat.h"
#include "sync/files/pending.h"

/* In comments: what git apply cannot take, with its contents, and what a sync would refuse, with the reason. */
int diff_print_notes(const struct view *view, const struct pending *pending, const char *prefix, struct error *err);
/* The rest. */
int diff_print(const struct patch_out *out, const struct pending *pending, const char *prefix, struct error *err);
/* One change for a person, with all that lies below it. */
int diff_print_change(const struct view *view, const struct pending *pending, const struct change *change,
		      struct error *err);
int diff_count(struct stat_rows *rows, const struct pending *pending, const char *prefix, struct error *err);
