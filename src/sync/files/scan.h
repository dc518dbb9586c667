/* Turns a layer into a change set. It changes nothing and needs no lock. */
#pragma once

#include "sync/files/changes.h"
#include "sync/files/pending.h"

int scan_layer(const struct workspace *workspace, struct changes *changes, struct error *err);
