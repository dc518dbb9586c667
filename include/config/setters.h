/* What the rows of the option table do. Each checks one setting and stores it; none touches the system. */
#pragma once

#include "config/options.h"

typedef int setter(struct policy *policy, const struct setting *setting, struct error *err);

/* The field of the section, or of the policy, whose offset is the row's detail. */
void *setting_field(struct policy *policy, const struct setting *setting);

bool is_profile_name(const char *name);
/* The bytes that a text such as 1.5G stands for. */
int64_t size_parse(const char *text, struct error *err);

setter set_action;
setter set_help;
setter set_import;
setter set_list;
setter set_setup;
setter set_agent;
setter add_docs;
setter set_switch;
setter clear_switch;
setter set_size;
setter set_choice;
setter set_quiet;
setter set_verbose;
setter add_pattern;
setter add_profile;
setter add_mount;
setter add_skipped_mount;
setter add_variable;
setter add_variable_glob;
