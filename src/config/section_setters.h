/* What the rows of [agent], [sidecar NAME] and [docs NAME] do. */
#pragma once

#include "config/setters.h"

setter set_text;
setter set_path;
setter set_words;
setter set_variable_name;
setter add_text;
setter add_variable_name;
setter add_pair;
setter add_provider;
setter add_add_on;
setter add_owned_path;
setter add_state;
setter set_state_variable;
setter add_state_entry;
setter set_mcp_place;
setter set_port;
setter set_seconds;
setter set_url_path;
