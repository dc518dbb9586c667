/*
 * Preserves the commits that only the sandbox's reflog of HEAD reaches: those that were amended or reset away, or
 * left behind on a detached HEAD. They stay in the sandbox until a sync, and then in the host's reflog.
 */
#pragma once

#include "sync/git/ref_transaction.h"
#include "sync/project.h"

/* Arguments that make git list a log, the newest first, as reflog_compare() takes it. */
#define REFLOG_LISTING(count) \
	ARGV("log", count, "--ignore-missing", "--walk-reflogs", "--date=unix", "--format=%H %gd %gs", "HEAD", "--")

/* Sets the checkout's last_logged, logged and has_host_log from the sandbox's log. */
int reflog_compare(struct checkout *checkout, struct strv *ours, struct error *err);

/* Adds the tips of the work that the sandbox left behind on a detached HEAD, and has not taken up elsewhere. */
int reflog_find_abandoned(const struct repository *repository, const struct checkout *checkout, struct strv *tips,
			  struct error *err);

/* Adds the entries of logged whose commits nothing else leads to, on either side; the oldest first. */
int reflog_find_unreachable(const struct repository *repository, const struct checkout *checkout,
			    struct strv *unreachable, struct error *err);

/* Appends those to the host's log, and then an entry for its present HEAD. The objects must be installed. */
int reflog_append_to_host(const struct project *project, const struct repository *repository,
			  const struct checkout *checkout, const struct strv *unreachable,
			  struct ref_transaction *transaction, struct error *err);

/* Under the lock: adds the entries that the host has made meanwhile to the sandbox's log, and one for then, if that
 * is not NULL. */
int reflog_append_from_host(const struct repository *repository, const struct checkout *checkout, const char *then,
			    struct error *err);
