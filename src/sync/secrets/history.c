#include "sync/secrets/history.h"

#include <errno.h>

#include "base/sys/file.h"
#include "sync/files/content.h"

static struct digest digest_of(const char *text)
{
	return content_digest(&(struct buf){ (char *)text, strlen(text) });
}

static char *record_of(const struct sandbox *sandbox, const char *path, const char *kind)
{
	AUTO_FREE char *state = path_parent(sandbox->path);
	return xasprintf("%s/withheld/%s.%s", state, digest_of(path).hex, kind);
}

static int append(const char *record, const struct buf *data)
{
	AUTO_FREE char *dir = path_parent(record);
	AUTO_FD int file =
		dir_make_path(dir) < 0 ? -1 : open(record, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	return file < 0 ? -1 : write_all(file, data->data, data->len);
}

static char *ignored_record(const struct sandbox *sandbox, const char *path)
{
	AUTO_FREE char *absolute = path_join(sandbox->project, path);
	return record_of(sandbox, absolute, "ignored");
}

int history_note_ignored(const struct sandbox *sandbox, const char *path)
{
	AUTO_FREE char *record = ignored_record(sandbox, path);
	return file_exists(AT_FDCWD, record) ? 0 : append(record, &(struct buf){ 0 });
}

bool history_was_ignored(const struct sandbox *sandbox, const char *path)
{
	AUTO_FREE char *record = ignored_record(sandbox, path);
	return file_exists(AT_FDCWD, record) || errno != ENOENT;
}

int passed_secrets_read(struct passed_secrets *self, const struct sandbox *sandbox, const char *root)
{
	self->record = record_of(sandbox, root, "passed");
	if (file_read_list(AT_FDCWD, self->record, &self->entries) < 0 && errno != ENOENT)
		return -1;
	strv_sort(&self->entries);
	return 0;
}

static char *entry_of(const char *path, const char *secret)
{
	return xasprintf("%s %s", digest_of(secret).hex, path);
}

int passed_secrets_add(struct passed_secrets *self, const char *path, const struct strv *secrets)
{
	AUTO(strv) added = { 0 };
	vec_each(secret, secrets)
		if (!passed_secrets_have(self, path, *secret))
			strv_take(&added, entry_of(path, *secret));
	if (!added.len)
		return 0;
	AUTO(buf) packed = { 0 };
	buf_add(&packed, "", 1); /* ends an entry that a full disk has cut short */
	strv_pack(&added, '\0', &packed);
	if (append(self->record, &packed) < 0)
		return -1;
	strv_extend(&self->entries, &added);
	strv_sort(&self->entries);
	return 0;
}

bool passed_secrets_have(const struct passed_secrets *self, const char *path, const char *secret)
{
	AUTO_FREE char *entry = self->entries.len ? entry_of(path, secret) : NULL;
	return entry && strv_has_sorted(&self->entries, entry);
}

void passed_secrets_list_paths(const struct passed_secrets *self, struct strv *paths)
{
	vec_each(entry, &self->entries) {
		const char *blank = strchr(*entry, ' ');
		if (blank)
			strv_add(paths, blank + 1);
	}
}

void passed_secrets_free(struct passed_secrets *self)
{
	free(self->record);
	strv_free(&self->entries);
}
