/* A throwaway home with one project in it, where --demo and --doctor run this very program. */
#pragma once

#include "base/sys/process.h"

struct scratch {
	char *home;
	char *project;
	struct strv environment;
	pid_t sweeper;
	int lifeline; /* valid while there is a sweeper */
};

/* A file to make, by its path in the home. The project is "app". */
struct scratch_file {
	const char *path;
	const char *text;
};

/* Makes the home in parent. It goes away however this process ends, even by SIGKILL. files ends in a NULL path. */
int scratch_create(struct scratch *scratch, const char *parent, const struct scratch_file *files,
		   struct error *err);
/* Runs argv to its end with that home, and returns its exit code. The program "agentwrap" is this one. */
int scratch_run(const struct scratch *scratch, const char *const *argv, struct capture *capture, struct error *err);
/* Returns once the home is gone. */
void scratch_free(struct scratch *scratch);
