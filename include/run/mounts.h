/* REQUEST_MOUNTS, by which an action on a running sandbox gets the mounts of the projects' overlays. */
#pragma once

#include "sandbox/instance.h"
#include "sync/project.h"

/* In the supervisor: whether the run writes to the projects' own layers. */
bool mounts_are_live(const struct projects *projects);
/* Gives each layer of a project a descriptor of its mount. */
void mounts_assign(const struct instance *instance, struct project *project);
/* Fails unless it does, and writes down what only the supervisor knows of the layers. */
int mounts_prepare(const struct projects *projects, struct error *err);
int mounts_send(int client, const struct instance *instance, const struct projects *projects, struct error *err);

/* In a client: fills in each layer's mount, and what project->live has of the run. */
int mounts_request(int connection, struct project *project, struct error *err);
