/* What the rows for a sandbox's name, limits and git identity do. */
#pragma once

#include "config/setters.h"

setter set_name;
setter set_duration;
setter set_git_name;
setter set_git_email;
setter set_replay;
setter set_memory;
setter set_cpus;
setter set_pids;
setter add_hidden;
setter set_label;
setter set_source_label; /* which may be NAME:LABEL */
setter set_box;
setter set_image;
