/*
 * Brings a layer to rest, under the lock: records the base of each newly touched path, and drops every entry that
 * says nothing new, so that nothing stale shadows the project. What the sandbox wrote reads the same afterwards,
 * wherever this is cut short.
 */
#pragma once

#include "sync/files/pending.h"

int normalize_layer(const struct workspace *workspace, struct error *err);
