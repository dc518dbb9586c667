/* What every helper program shares: main(), and the settings that the supervisor sends. */
#pragma once

#include "base/strv.h"
#include "sandbox/helper_ipc.h"

/* Each program defines it. It returns only on failure, and the process then exits at once. */
void helper_run(struct error *err);

/* A list of strings, read in order. It is never freed, so what is taken from it lasts as long as the process. */
struct helper_settings {
	struct strv strings;
	size_t next;
	int fd; /* the one that came with them, or -1 */
};

int helper_settings_receive(struct helper_settings *settings, struct error *err);
bool helper_settings_left(const struct helper_settings *settings);
char *helper_settings_text(struct helper_settings *settings);
size_t helper_settings_number(struct helper_settings *settings);

/* Adds the NUL-terminated strings in a memfd, whose offset other processes may share. Returns -1 with errno set. */
int helper_read_strings(int fd, struct strv *strings);
