/* What the rows of the option table do. Each checks one setting and stores it; none touches the system. */
#pragma once

#include "config/options.h"

typedef int setter(struct policy *policy, const struct setting *setting, struct error *err);

/* The field of the section, or of the policy, whose offset is the row's detail. */
void *setting_field(struct policy *policy, const struct setting *setting);

bool is_profile_name(const char *name);

setter set_action;
setter set_help;
setter set_import;
setter set_list;
setter set_setup;
setter set_replay;
setter set_tool;
setter set_agent;
setter add_profile;
setter add_docs;
setter set_switch;
setter clear_switch;
setter set_choice;
setter set_quiet;
setter set_verbose;
setter add_pattern;
setter add_hidden;
setter set_name;
setter set_label;
setter set_source_label; /* which may be NAME:LABEL */
setter set_against;
setter set_box;
setter set_image;

/* In limits.c. */
setter set_size;
setter set_size_or_none;
setter set_duration;
setter set_memory;
setter set_cpus;
setter set_pids;

/* In mounts.c. */
setter add_mount;
setter add_skipped_mount;

/* In variables.c. */
setter add_variable;
setter add_variable_glob;
setter set_git_name;
setter set_git_email;

/* In grants.c. */
setter set_grant;
setter add_domain;
setter add_ignored_domain;
setter add_caution;
setter add_host_port;
setter add_published_port;
setter add_ssh_host;
setter add_device;
setter add_capability;

/* In sections.c. */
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
setter add_copy_words;
setter add_key_file;
setter add_instructions;
setter add_memory;
setter set_layout_text;
setter set_layout_dir;
setter set_layout_limit;
setter set_mcp_place;
setter set_port;
setter set_seconds;
setter set_url_path;

/* In serving.c. */
setter set_serve;
setter set_most_sandboxes;
setter add_server_name;
