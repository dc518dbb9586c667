/* Which agents there are, and which of them a run is for. */
#pragma once

#include "config/policy.h"

/*
 * Fills policy->known with the agent of every profile: the user's own first, and then the shipped ones, shadowed or
 * not. Of a file with a mistake, the places that it names still count, and broken gets its name. Unless whole is
 * set, a shipped one is read only as far as masking needs, since every run pays for that.
 */
void agents_load(struct policy *policy, const char *dir, bool whole, struct strv *broken);

/* After the config: learns the agents, and adds the profile that --agent or the command stands for. */
int agents_choose(struct policy *policy, const struct policy *typed, const char *dir, struct name_rules *profiles,
		  struct error *err);

/* Once all sources are read: completes the command for --agent, and lets an agent's own sandbox nest. */
int agents_resolve(struct policy *policy, struct error *err);
