/* A throwaway home with one project in it, where --demo and --doctor run this very program. */
#pragma once

#include "base/sys/process.h"

struct temp_home {
	char *home;
	char *project;
	struct strv environment;
	pid_t cleaner;    /* removes the home once the pipe is closed */
	int cleaner_pipe; /* valid while there is a cleaner */
};

/* A file to make, by its path in the home. The project is "app". */
struct temp_home_file {
	const char *path;
	const char *text;
};

/* Makes the home in parent. It goes away however this process ends, even by SIGKILL. files ends in a NULL path. */
int temp_home_create(struct temp_home *temp, const char *parent, const struct temp_home_file *files,
		     struct error *err);
/* Runs argv to its end with that home, and returns its exit code. The program "agentwrap" is this one. */
int temp_home_run(const struct temp_home *temp, const char *const *argv, struct capture *capture,
		  struct error *err);
/* Returns once the home is gone. */
void temp_home_free(struct temp_home *temp);
