#include "store/lodging.h"

#include "base/text.h"
#include "sys/file.h"

#define RECORD "root"

void lodging_recall(const struct sandbox *sandbox, struct strv *fields)
{
	file_read_list(sandbox->dir, RECORD, fields);
	while (fields->len < LODGING_SIDECARS)
		strv_add(fields, "");
}

int lodging_remember(const struct sandbox *sandbox, const struct strv *fields, struct error *err)
{
	AUTO(strv) old = { 0 };
	lodging_recall(sandbox, &old);
	bool same = old.len == fields->len;
	for (size_t i = 0; same && i < old.len; i++)
		same = streq(old.items[i], fields->items[i]);
	if (!same && file_replace_list(sandbox->dir, RECORD, fields, true) < 0)
		return fail_errno(err, "cannot write %s/" RECORD, sandbox->path);
	return 0;
}
