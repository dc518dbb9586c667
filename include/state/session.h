/*
 * What belongs to a combination of projects: logs, shell history and the layers of --mount-overlay. For one project
 * that is its sandbox's directory. The projects' locks cover it. The caller frees every path returned.
 */
#pragma once

#include "state/sandbox.h"

char *session_path(const struct state *state, const struct strv *projects, const struct sandbox *first);
char *session_history_path(const char *session);
char *session_overlay_path(const char *session, const char *source, const char *dest, enum engine engine);

/* Makes the directory and the history file. */
int session_prepare(const char *session, struct error *err);

/* For several projects: notes the directories of their sandboxes. The second is true once all of those are gone. */
void session_write_members(const char *session, const struct strv *sandboxes);
bool session_is_abandoned(const char *session);
/* Adds the names of the directories that the sandbox in this one shares with others. */
void sessions_with_member(const struct state *state, const char *member, struct strv *names);
/* For a sandbox that records its project's new path, and is about to get a new name. -1 sets errno. */
int sessions_rename_member(const struct state *state, const char *from, const char *to);

/* Creates one of this run's logs and returns its descriptor. Its path goes to name, unless that is NULL. */
int session_open_log(const char *session, const char *kind, char **name, struct error *err);
