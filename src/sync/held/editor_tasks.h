/* Tells the tasks that an editor starts by itself from those that the user has to ask for. Pure. */
#pragma once

#include "sync/held/list.h"

/* Adds the places of the tasks that the row's "starts" marks, and of all that those depend on. */
void editor_tasks_list_unasked(const struct held_row *row, const struct settings *settings, struct strv *unasked);

/* Whether the setting belongs to a task, and to none of those. */
bool editor_tasks_is_manual(const struct strv *unasked, const struct key_value *setting);
