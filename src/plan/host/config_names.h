/* Brings in what the settings of the user's tools name: files, certificates, stores and registries. */
#pragma once

#include "config/formats/filter.h"
#include "plan/host/facts.h"

/* file is the one that has the setting. */
void config_names_follow(struct facts *facts, const struct tool_rules *tool, const struct named_value *named,
			 const char *file, struct report *report);

/* For a file that a sandbox can change, and that therefore opens nothing: says so if what it names is missing. */
void config_names_refuse(struct facts *facts, const struct tool_rules *tool, const struct named_value *named,
			 const char *file, struct report *report);

/* The same for the links in a repository's own directory of hooks. Git passes over one that dangles. */
void config_names_refuse_hooks(struct facts *facts, const char *path, struct report *report);

/* Whether it names something in root, which a sandbox of another project could write. That opens nothing new. */
bool config_names_stay_in(const struct facts *facts, const struct tool_rules *tool, const struct named_value *named,
			  const char *file, const char *root);
