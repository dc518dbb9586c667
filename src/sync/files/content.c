#include "sync/files/content.h"

#include <errno.h>
#include <sha2.h>

#include "base/sys/file.h"
#include "base/text.h"

int content_same(struct dir_entry a, struct dir_entry b)
{
	if (S_ISLNK(a.mode)) {
		AUTO_FREE char *first = link_read(a.dir, a.name);
		AUTO_FREE char *second = first ? link_read(b.dir, b.name) : NULL;
		return second ? streq(first, second) : -1;
	}
	if (!S_ISREG(a.mode))
		return 1;
	AUTO_FD int first = file_open_regular(a.dir, a.name);
	AUTO_FD int second = first < 0 ? -1 : file_open_regular(b.dir, b.name);
	return second < 0 ? -1 : file_same_data(first, second);
}

int content_read(int file, struct buf *out)
{
	if (lseek(file, 0, SEEK_SET) < 0 || read_all(file, TEXT_SIZE_LIMIT, out) < 0)
		return -1;
	file_await_truncation(file);
	return 0;
}

int content_load(struct dir_entry entry, struct buf *out)
{
	if (S_ISLNK(entry.mode)) {
		AUTO_FREE char *target = link_read(entry.dir, entry.name);
		if (target)
			buf_puts(out, target);
		return target ? 0 : -1;
	}
	if (!S_ISREG(entry.mode))
		return 0;
	AUTO_FD int file = file_open_regular(entry.dir, entry.name);
	return file < 0 ? -1 : content_read(file, out);
}

bool content_is_text(const struct buf *content)
{
	return strlen(buf_text(content)) == content->len;
}

struct digest content_digest(const struct buf *content)
{
	struct digest digest;
	SHA256Data((const uint8_t *)buf_text(content), content->len, digest.hex);
	return digest;
}

int content_digest_entry(struct dir_entry entry, struct digest *digest)
{
	AUTO(buf) content = { 0 };
	if (content_load(entry, &content) < 0)
		return -1;
	*digest = content_digest(&content);
	return 0;
}
