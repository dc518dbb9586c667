/* Turns a layer into a change set. It changes nothing and needs no lock. */
#pragma once

#include "change/changes.h"
#include "change/workspace.h"

int scan(const struct workspace *workspace, struct changes *changes, struct error *err);
