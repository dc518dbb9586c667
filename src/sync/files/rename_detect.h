/* Recognises renames: a deleted file and an added one with the same contents, and whole directories of them. */
#pragma once

#include "sync/files/changes.h"
#include "sync/files/pending.h"

/* Sets moved_from and moved_away, which affect only the display. An unreadable file is not taken for a rename. */
void rename_detect(const struct workspace *workspace, struct changes *changes);
