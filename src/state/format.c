#include "state/format.h"

#include <errno.h>
#include <stdlib.h>

#include "base/sys/file.h"
#include "base/text.h"

int format_read(int dir, const char *path, int newest, struct error *err)
{
	AUTO_FREE char *text = file_read_text(dir, "format");
	if (!text)
		return errno == ENOENT ? 0 : fail_errno(err, "cannot read %s/format", path);
	char *end;
	long version = strtol(text, &end, 10);
	if (version < 1 || *text_trim(end)) {
		(void)fail_as(err, EBADMSG, "%s/format is damaged", path);
		return fail_advice(err, "it should hold the number %d", newest);
	}
	if (version > newest)
		return fail(err, "%s has format %ld, and this agentwrap reads up to %d; use a newer agentwrap",
			    path, version, newest);
	return (int)version;
}

int format_write(int dir, int version)
{
	AUTO_FREE char *line = xasprintf("%d\n", version);
	/* In place where it exists, so that a sandbox on a full disk can still be discarded. */
	if (file_poke(dir, "format", line) == 0)
		return file_flush(dir, "format");
	return file_replace(dir, "format", line, strlen(line), true);
}
