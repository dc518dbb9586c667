/* Change sets, written as text. */
#pragma once

#include "sync/files/changes.h"

/* Each word is the host's type, the sandbox's, a space and the path. The types: f, d, and - for nothing. */
#define SAMPLE(...) sample_changes(ARGV(__VA_ARGS__))

struct changes sample_changes(const char *const *words);
