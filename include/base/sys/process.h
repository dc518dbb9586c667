/* Child processes on the host. Programs start from an argv array, never from a shell line. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "base/strv.h"

/* Starts a program found on PATH. A stream of -1 is inherited; so is the environment if env is NULL. */
pid_t process_start(const char *const *argv, char *const *env, const int streams[3], struct error *err);

/* A wait status as a shell reports it: the exit code, or 128 plus the signal. */
int process_exit_code(int status);

/* Reaps pid and returns its exit code, or -1. */
int process_wait(pid_t pid);

/* Kills and reaps *pid if it is positive, and clears it. */
void process_end(pid_t *pid);

struct capture {
	struct buf out;
	struct buf errors;
};

/* Runs a program to its end with input (a descriptor, or -1 for none). Returns its exit code. */
int process_capture(const char *const *argv, char *const *env, int input, struct capture *capture,
		    struct error *err);

/*
 * The same, but what the program makes belongs to the owner of a file. For root, whose power to override modes it
 * keeps; where root cannot take that identity it keeps its own. argv[0] is a path.
 */
int process_capture_as(const struct stat *owner, const char *const *argv, char *const *env, int input,
		       struct capture *capture, struct error *err);

/* What the program complained of, on one line. */
const char *capture_complaint(struct capture *capture);
void capture_free(struct capture *capture);

/* Where PATH has an executable of this name, for the caller to free; NULL if nowhere. */
char *process_find(const char *name);
char *process_find_in(const char *search, const char *name);
