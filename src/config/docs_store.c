#include "config/docs_store.h"

#include <errno.h>
#include <sys/file.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "config/sections.h"

char *docs_path(const char *state, const char *name)
{
	return xasprintf("%s/docs/%s", state, name);
}

bool docs_are_fetched(const char *docs)
{
	AUTO_FREE char *link = path_join(docs, DOCS_CURRENT);
	return file_exists(AT_FDCWD, link);
}

void docs_list_fetched(const char *state, struct strv *names)
{
	AUTO_FREE char *path = path_join(state, "docs");
	AUTO_FD int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO(strv) entries = { 0 };
	if (dir < 0 || dir_list(dir, &entries) < 0)
		return;
	vec_each(name, &entries) {
		AUTO_FREE char *docs = docs_path(state, *name);
		if (is_section_name(*name) && docs_are_fetched(docs))
			strv_add(names, *name);
	}
}

int docs_check_format(const char *docs, struct error *err)
{
	AUTO_FREE char *path = path_join(docs, "format");
	AUTO_FREE char *text = file_read_text(AT_FDCWD, path);
	if (!text)
		return errno == ENOENT ? 0 : fail_errno(err, "cannot read %s", path);
	long format = strtol(text, NULL, 10);
	if (format > DOCS_FORMAT)
		return fail(err, "%s has format %ld, from a later agentwrap; upgrade, or remove that directory",
			    docs, format);
	return 0;
}

/* An update takes the lock and unlinks the record before it removes anything else. */
static int hold_record(const char *version)
{
	AUTO_FREE char *path = path_join(version, DOCS_RECORD);
	AUTO_FD int record = file_open_regular(AT_FDCWD, path);
	if (record < 0 || flock(record, LOCK_SH | LOCK_NB) < 0)
		return -1;
	return access(path, F_OK) < 0 ? -1 : take_fd(&record);
}

char *docs_hold_current(const char *docs, struct error *err)
{
	enum { ATTEMPTS = 3 };
	AUTO_FREE char *link = path_join(docs, DOCS_CURRENT);
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		AUTO_FREE char *target = link_read(AT_FDCWD, link);
		AUTO_FREE char *version = target ? path_join(docs, target) : NULL;
		/* The descriptor is the hold, and so is never closed. */
		if (version && hold_record(version) >= 0)
			return take_ptr(&version);
	}
	error_set_errno(err, "cannot open %s", link);
	error_advise(err, "fetch them again with: agentwrap --update-docs %s", path_name(docs));
	return NULL;
}
