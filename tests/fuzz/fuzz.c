#include "fuzz.h"

#include <fcntl.h>
#include <netdb.h>
#include <unistd.h>

/* These three take the place of the C library's. A target may have a fork() of its own, which only pretends. */
__attribute__((weak)) pid_t fork(void)
{
	abort();
}

int socket(int domain, int type, int protocol)
{
	abort();
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **found)
{
	return EAI_NONAME;
}

char *input_text(const uint8_t *data, size_t len)
{
	return xstrndup((const char *)data, len);
}

void input_records(const uint8_t *data, size_t len, struct buf *out)
{
	size_t start = out->len;
	buf_add(out, data, len);
	for (char *at = out->data + start; at < out->data + out->len; at++)
		if (!*at || *at == '\n')
			*at ^= '\n';
}

const char *line_at(const struct strv *lines, size_t index)
{
	return index < lines->len ? lines->items[index] : NULL;
}

bool succeeded(int result, const struct error *err)
{
	assert((result < 0) == (err->text != NULL));
	return result >= 0;
}

bool same_bytes(const struct buf *buf, const void *data, size_t len)
{
	return buf->len == len && (!len || memcmp(buf->data, data, len) == 0);
}

bool same_lists(const struct strv *a, const struct strv *b)
{
	for (size_t i = 0; i < a->len; i++)
		if (!same_text(a->items[i], line_at(b, i)))
			return false;
	return a->len == b->len;
}

bool consists_of(const char *text, const char *characters)
{
	return !text[strspn(text, characters)];
}

bool is_plain_path(const char *path)
{
	AUTO_FREE char *closed = xasprintf("%s/", path);
	return streq(path, "/") ||
	       (*path == '/' && !strstr(closed, "//") && !strstr(closed, "/./") && !strstr(closed, "/../"));
}

int count_descriptors(void)
{
	enum { MOST = 24 };
	int count = 0;
	for (int fd = 0; fd < MOST; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}
