/*
 * The file "running" stands from the start of a run until its changes have a baseline, so that one left behind
 * tells the next action of a crash. Its ctime is the run's start, by the clock that stamps files; it holds the
 * boot's id.
 */
#pragma once

#include <time.h>

#include "state/sandbox.h"

int running_begin(const struct sandbox *sandbox, struct error *err);

/* The latest run's command, for listings alone, so a failure only forgets it. The second returns when it began. */
void running_write_command(const struct sandbox *sandbox, const struct strv *command);
time_t running_read_command(const struct sandbox *sandbox, struct strv *command);

/* The same for the patterns that it hid. */
void running_write_hidden(const struct sandbox *sandbox, const struct strv *patterns);
void running_read_hidden(const struct sandbox *sandbox, struct strv *patterns);
/* Whether a run is going on or was cut short, and if so when it began. */
bool running_since(const struct sandbox *sandbox, struct timespec *start);

/* Puts what the run wrote on disk, and removes the file. */
int running_end(const struct sandbox *sandbox, struct error *err);

/* Whether the machine went down while the kernel engine, which ignores fsync, was writing the layer. */
bool running_lost_power(const struct sandbox *sandbox);

/* Lets that mark follow a layer's entries between the sandbox's directory and another. -1 sets errno. */
int running_share_power_loss(int from, int to);
