/*
 * The directory "redacted" that lies beside a project's upper layer during a run. sync/secrets/redacted_layer.h
 * writes it, and the overlay shows its files in the place of the project's.
 */
#pragma once

#include <stdbool.h>

#define REDACTED "redacted"
/* The copies. A whiteout here hides a file that has yet to be copied. */
#define REDACTED_LAYER REDACTED "/layer"
/* A list of the paths that have had a copy. */
#define REDACTED_PATHS REDACTED "/paths"
/* A list of the .env files that show as they are, and of the directories in which all do. */
#define REDACTED_EXEMPT REDACTED "/exempt"

/* How many directories below the top of a project or of a work tree a .env file is looked for. */
enum { DOTENV_DEPTH = 2 };

/* Whether the name is .env, .env.* or an editor's .env~. */
bool redacted_is_dotenv_name(const char *name);

/*
 * How many directories lie between a path in the project and the top of the project, or of a linked work tree in
 * it. It is exact up to DOTENV_DEPTH.
 */
int redacted_depth(int project, const char *path);

/* Whether a path in the project has such a name, and lies high enough. */
bool redacted_is_dotenv(int project, const char *path);

/* Starts the names under which a sync makes its entries on the host. */
#define SYNC_TEMPORARY ".agentwrap-"

/* Whether a path in a project lies in a .git directory. */
bool redacted_is_in_git_directory(const char *path);
