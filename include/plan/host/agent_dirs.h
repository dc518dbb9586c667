/* Finds which of an agent's directories of transcripts and memory are this project's. It reads no transcript. */
#pragma once

#include "plan/host/facts.h"

/* Needs the masks to be known. */
void agent_dirs_gather(const struct facts *facts, struct host_state *state);

/* Adds those of the entry's directories, of a sorted list of names, that stand for a directory in a project. */
void agent_dirs_add_named(const struct facts *facts, struct host_state *state, const struct state_entry *entry,
			  const struct strv *names);

/* Adds the main work tree of each project that is a linked one. Agents file some things under that. */
void agent_dirs_list_main_trees(const struct facts *facts, struct strv *trees);
