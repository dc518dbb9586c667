/* One request, made by wget. It follows no redirect, so it reaches nothing but the URL that it is given. */
#pragma once

#include "docs/worker.h"

struct answer {
	int status;
	char *type;      /* in lower case, and without parameters; or NULL */
	char *location;  /* or NULL */
	struct buf body; /* cut short just past DOCS_FILE_LIMIT */
};

int wget_start(struct worker *worker, const char *program, const char *url, struct error *err);

/* Fails if the server gave no whole answer. Any status is an answer. */
int wget_finish(struct worker *worker, struct answer *answer, struct error *err);
void answer_free(struct answer *answer);
