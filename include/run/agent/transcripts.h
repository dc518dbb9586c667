/*
 * Brings an agent's transcripts from their overlay to the host. There they are only ever made and appended to, so a
 * sandbox can neither take anything away nor plant a link.
 */
#pragma once

#include "plan/host/facts.h"

/* Before a run: marks the state as holding transcripts, until they have all been copied out. */
void transcripts_expect(const struct facts *facts, const char *session);
bool transcripts_are_left(const char *session);

/* With nothing mounted. What cannot be copied stays in the layer; a warning names it if it changed after since. */
void transcripts_copy_out(const struct facts *facts, const char *session, time_t since, struct report *report);
