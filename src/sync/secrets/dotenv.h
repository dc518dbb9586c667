/* redact.h for .env files, in the dialects of the shell and of the dotenv libraries. Pure. */
#pragma once

#include "sync/secrets/redact.h"

/* A file that is not text, such as an editor's swap file, is withheld whole. */
bool dotenv_redact(const struct buf *text, const struct redact_keep *keep, struct buf *out);

/* False if text is to stay as it is. */
bool dotenv_redact_like(const struct buf *real, const struct buf *text, const struct redact_keep *keep,
			struct buf *out);

void dotenv_list_passed(const struct buf *text, const struct redact_keep *keep, struct strv *secrets);

/* False if the texts cannot be merged without risk to a secret. */
bool dotenv_merge(const struct buf *base, const struct buf *host, const struct buf *ours,
		  struct redacted_merge *merge);
