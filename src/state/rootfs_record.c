#include "state/rootfs_record.h"

#include <errno.h>

#include "base/sys/file.h"
#include "base/text.h"

#define RECORD "root"

int rootfs_record_read(const struct sandbox *sandbox, struct strv *fields)
{
	AUTO(buf) packed = { 0 };
	bool is_whole = file_read(sandbox->dir, RECORD, SMALL_FILE_LIMIT, &packed) < 0 &&
			(errno == ENOENT || sandbox->dir < 0);
	if (packed.len && !packed.data[packed.len - 1])
		strv_split(fields, packed.data, packed.len, '\0');
	is_whole |= fields->len >= ROOTFS_RECORD_SIDECARS;
	if (!is_whole)
		strv_free(fields);
	while (fields->len < ROOTFS_RECORD_SIDECARS)
		strv_add(fields, "");
	return is_whole ? 0 : -1;
}

int rootfs_record_write(const struct sandbox *sandbox, const struct strv *fields, struct error *err)
{
	AUTO(strv) old = { 0 };
	bool same = rootfs_record_read(sandbox, &old) == 0 && old.len == fields->len;
	for (size_t i = 0; same && i < old.len; i++)
		same = streq(old.items[i], fields->items[i]);
	if (!same && file_replace_list(sandbox->dir, RECORD, fields, true) < 0)
		return fail_errno(err, "cannot write %s/" RECORD, sandbox->path);
	return 0;
}
