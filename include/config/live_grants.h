/*
 * The grants that can change during a run, each spelled as one word, such as "--allow-domain=example.org:8443". A
 * grant has a single spelling, so two words are the same grant exactly if they are equal.
 */
#pragma once

#include "config/policy.h"

#define WORD_DOMAIN "--allow-domain="
#define WORD_HOST_PORT "--allow-host-port="
#define WORD_PUBLISH "--publish="
#define WORD_MOUNT "--mount-ro="

/* In the line that refuses a host, this precedes the options that would allow it. */
#define GRANT_ADVICE "; allow it with: agentwrap --grant "

/* The caller frees them. */
char *domain_word(const struct domain_rule *rule);
char *host_port_word(const struct port_rule *rule);
char *publish_word(const struct port_rule *rule);

/* Adds the words for the policy's domains, ports and read-only mounts of this rank or a higher one. */
void grant_words_list(const struct policy *policy, enum rank least, struct strv *words);

/* Gives the policy these grants. Fails on any other word. */
int grant_words_apply(struct policy *policy, const struct strv *words, struct error *err);

/* The words as a person would type them, for the caller to free. */
char *grant_words_show(const struct strv *words);

/* A list of later grants has each word once, after a '+' if it was granted last and a '-' if it was revoked. */
void later_grants_note(struct strv *later, const char *word, bool is_granted);

/* Changes a policy that is otherwise complete by its own such list. */
int later_grants_apply(struct policy *policy, struct error *err);

/* For grants that are only found later on. */
void later_grants_drop_revoked(const struct strv *later, struct grants *grants);
