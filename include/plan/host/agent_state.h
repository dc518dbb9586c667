/* A directory of an agent's that a run is given, and what in it is this project's. */
#pragma once

#include <time.h>

#include "config/sections.h"

struct transcript_dir {
	const struct state_entry *entry;
	char *name;    /* in the state's directory */
	char *source;  /* on the host, without links; it may not exist yet */
	char *owner;   /* the directory whose sessions it holds; NULL if it is the entry as a whole */
	bool is_mixed; /* other projects have transcripts in it too */
};

struct memory_dir {
	char *name;   /* in the state's directory */
	char *source; /* the host's memory of the same project; NULL if the host's is about all projects */
	char *owner;  /* the paths of what it is about */
};

#define STATE_STORES "agents"

/* After the name of a file that is cut down, in a store: the text that the sandbox was given, and its stamp. */
#define STATE_GIVEN ".given"
#define STATE_STAMP ".stamp"

struct settings_copy {
	const struct state_entry *entry;
	char *name;
	char *source;
	struct buf text;
	struct timespec changed;
	char *stamp; /* if it is cut down to the projects: their paths, and which version of the file it is */
	struct strv withheld; /* the variables that were taken out */
};

struct host_state {
	const struct agent *agent;
	const struct state_rule *rule;
	char *real; /* which may not exist yet */
	VEC(struct transcript_dir) transcripts;
	VEC(struct memory_dir) memory;
	VEC(struct settings_copy) copies;
};

void host_state_free(struct host_state *state);
