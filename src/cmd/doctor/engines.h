/* Tries the state directory and the engines for real, in a throwaway home. For --doctor and --list=backends. */
#pragma once

#include "cmd/actions.h"
#include "cmd/doctor/temp_home.h"

/* Makes that home, in the state directory or where a first run would make that. */
int trial_open(struct context *context, struct scratch *scratch, struct error *err);

/*
 * An edit, a deletion and a directory made anew: all that a layer has to be able to store. account is optional, and
 * gets what the adapter has hooked if fuse-overlayfs started with it; the caller frees that.
 */
int trial_of_engine(struct context *context, enum engine engine, char **account, struct error *err);
