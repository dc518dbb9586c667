/*
 * Brings an agent's transcripts from their overlay to the host. There they are only ever made and appended to, so a
 * sandbox can neither take anything away nor plant a link.
 */
#pragma once

#include "plan/host/facts.h"
#include "state/whiteout.h"

/* How the name of a link in the store ends. It starts as its layers' do, and the link holds the directory's name.
 */
#define TRANSCRIPTS_RECORD ".transcripts"

/* The upper directory, for the caller to free. */
char *transcripts_layer(const char *session, const struct host_state *state, const struct transcript_dir *dir,
			enum engine engine);

/* Once the store exists: makes the project's directories on the host, and the records of their layers. */
int transcripts_prepare(const struct host_state *state, const char *session, struct error *err);

/* Before a run: marks the state as holding transcripts, until they have all been copied out. */
void transcripts_expect(const struct facts *facts, const char *session);
bool transcripts_are_left(const char *session);

/* With nothing mounted. What cannot be copied stays in the layer; a warning names it if it changed after since. */
void transcripts_copy_out(const struct facts *facts, const char *session, time_t since, struct report *report);
