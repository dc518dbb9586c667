/*
 * Turns the shipped add-ons into the files that an agent's profile asks for. Each is written once, in
 * profiles/add-ons/, as Markdown below a YAML header whose description is one unquoted line.
 */
#pragma once

#include "config/embedded.h"
#include "config/sections.h"

struct add_on {
	char *path;
	char *text;
	const struct pair *line; /* the profile's */
};

NAMED_VEC(add_ons, struct add_on);

/* rules.mk writes these tables, each ended by a NULL name. */
extern const struct shipped_file shipped_add_ons[]; /* each file below profiles/add-ons/, by its path from there */
extern const struct shipped_file shipped_pages[];   /* each file of man/, by its name */

/* Fails on an unknown kind. Of two lines that give one path, the later counts. */
int add_ons_make(const struct agent *agent, struct add_ons *add_ons, struct error *err);
void add_ons_free(struct add_ons *add_ons);
