/* What --sync-in without a pattern takes from a sandbox besides its pending changes. */
#pragma once

#include "cmd/actions.h"

struct reset {
	struct strv paths; /* as sync/files/reset_entries.h has them */
	bool is_forced;
	bool has_overlays;
	bool has_settings;
	size_t kept;     /* entries beside the project */
	bool takes_kept; /* they are among the paths */
};

/* Includes what the sandbox shares with others in runs on several projects. */
void reset_scan(struct reset *reset, struct context *context, const struct sandbox *sandbox, bool is_forced);
/* Moves the work that stays to where no program takes it for its settings, and says so. */
int reset_move_settings(const struct reset *reset, const struct context *context, const struct sandbox *sandbox,
			struct error *err);
/* Says what it took, or would. Returns whether that is anything. */
bool reset_report(const struct reset *reset, const struct context *context, const struct sandbox *sandbox);
void reset_free(struct reset *reset);

/* Before an undo: removes the settings that later runs have copied in and left alone, which are in its way. */
void reset_drop_copies(const struct context *context, const struct sandbox *sandbox);

/* A running sandbox has its settings and overlay mounts in use. The first has them reset once the run has ended. */
int reset_put_off(const struct context *context, const struct sandbox *sandbox, struct error *err);
void reset_call_off(const struct sandbox *sandbox);
/* The project is locked and normalized. */
int reset_if_due(struct context *context, const struct project *project, struct error *err);
