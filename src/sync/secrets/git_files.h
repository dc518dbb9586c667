/* redact.h for a repository's configs, and for the logs in which git repeats a URL. Pure. */
#pragma once

#include "sync/secrets/redact.h"

/* A URL loses its login, and any other secret setting is left out, as are the comments then. */
bool git_config_redact(const struct buf *text, struct buf *out);

/* False if text is to stay as it is. */
bool git_config_redact_like(const struct buf *real, const struct buf *text, const struct redact_keep *keep,
			    struct buf *out);

void git_config_list_secrets(const struct buf *text, struct strv *secrets);

/* False if a text cannot be parsed. */
bool git_config_merge(const struct buf *base, const struct buf *host, const struct buf *ours,
		      struct redacted_merge *merge);

/* For a reflog or FETCH_HEAD. */
bool git_log_redact(const struct buf *text, struct buf *out);
