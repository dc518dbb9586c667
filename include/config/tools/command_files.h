/* Finds the files that a command line may run, without running it or expanding anything. */
#pragma once

#include "base/strv.h"

struct command_reading {
	const char *home;
	struct strv dirs;  /* where a relative path may start. A "cd" in the command adds one */
	struct strv paths; /* the result: absolute, existing or not */

	/*
	 * Any word may be the script. With this, a word must look like a program, for commands that are apt to name
	 * data as well, as "echo $1 >>.gitignore" does.
	 */
	bool programs_only;

	/* Each word after a runner, as in "npm run check", may be the name of a script. NULL for no runners. */
	const char *const *runners;
	struct strv names; /* the result */

	bool after_runner;
	char *previous; /* the last word that was read; NULL at the start of a command */
	bool after_interpreter;
};

/* Reads a line of the shell's. */
void command_files_read(struct command_reading *reading, const char *command);

/* Reads one more argument of that command, which no shell will split. */
void command_files_read_argument(struct command_reading *reading, const char *argument);
void command_reading_free(struct command_reading *reading);
