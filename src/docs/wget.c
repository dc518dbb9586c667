#include "docs/wget.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "docs/limits.h"

int wget_start(struct worker *worker, const char *program, const char *url, struct error *err)
{
	enum { REQUEST_SECONDS = 300 };
	struct job job = { .argv = ARGV(program, "--no-recursive", "--no-page-requisites", "--max-redirect=0",
					"--no-hsts", "--tries=2", "--timeout=30", "--no-quiet", "--verbose",
					"--progress=dot:giga", "--server-response", "--output-document=-", "--",
					url),
			   .size_limit = DOCS_FILE_LIMIT + 1,
			   .seconds = REQUEST_SECONDS };
	return worker_start(worker, &job, err);
}

static const char *header_value(const char *line, const char *name)
{
	return strncasecmp(line, name, strlen(name)) == 0 ? line + strlen(name) + strspn(line + strlen(name), " \t")
							  : NULL;
}

static void read_header(struct answer *answer, const char *line)
{
	const char *type = header_value(line, "content-type:");
	const char *location = header_value(line, "location:");
	if (text_after(line, "HTTP/")) {
		answer->status = (int)strtol(strchrnul(line, ' '), NULL, 10);
		replace_text(&answer->type, NULL);
		replace_text(&answer->location, NULL);
	} else if (location) {
		replace_text(&answer->location, xstrdup(location));
	} else if (type) {
		replace_text(&answer->type, xstrndup(type, strcspn(type, "; \t")));
		for (char *at = answer->type; *at; at++)
			*at = (char)tolower((unsigned char)*at);
	}
}

/* wget indents what the server said, in any language. Returns its own last line that gives a reason. */
static const char *read_log(struct answer *answer, char *log)
{
	const char *reason = "wget gave no reason";
	for (char *line; (line = strsep(&log, "\n"));)
		if (text_after(line, "  "))
			read_header(answer, line + strlen("  "));
		else if (strchr(line, ':') || strstr(line, "..."))
			reason = line;
	return reason;
}

int wget_finish(struct worker *worker, struct answer *answer, struct error *err)
{
	enum { REASON_LIMIT = 300 };
	AUTO(capture) capture = { 0 };
	int code = worker_finish(worker, &capture, err);
	if (code < 0)
		return -1;
	const char *reason = read_log(answer, capture.errors.data);
	bool too_large = capture.out.len > DOCS_FILE_LIMIT;
	answer->body = capture.out;
	capture.out = (struct buf){ 0 };
	if (!answer->status || (code != 0 && answer->status < 300 && !too_large))
		return fail(err, "%.*s; check the URL and the network",
			    (int)strnlen(reason, REASON_LIMIT) - text_ends_with(reason, "."), reason);
	return 0;
}

void answer_free(struct answer *answer)
{
	free(answer->type);
	free(answer->location);
	buf_free(&answer->body);
}
