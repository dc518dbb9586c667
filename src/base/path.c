#include "base/path.h"

#include "base/text.h"

char *path_join(const char *dir, const char *name)
{
	char *path = xreallocarray(NULL, strlen(dir) + strlen(name) + sizeof("/"), 1);
	stpcpy(stpcpy(stpcpy(path, dir), *dir && *name && !text_ends_with(dir, "/") ? "/" : ""), name);
	return path;
}

size_t path_push(struct buf *path, const char *name)
{
	size_t before = path->len;
	if (before)
		buf_add(path, "/", 1);
	buf_puts(path, name);
	return before;
}

char *path_absolute(const char *base, const char *path)
{
	AUTO_FREE char *whole = path[0] == '/' ? xstrdup(path) : path_join(base, path);
	char *out = xreallocarray(NULL, strlen(whole) + sizeof("/"), 1);
	char *end = out;
	for (const char *name = whole, *stop; *name; name = stop + (*stop == '/')) {
		stop = strchrnul(name, '/');
		size_t len = (size_t)(stop - name);
		if (len > strlen("..") || memcmp(name, "..", len) != 0) {
			*end++ = '/';
			end = mempcpy(end, name, len);
		} else if (len == strlen("..") && end > out) {
			end = memrchr(out, '/', (size_t)(end - out));
		}
	}
	if (end == out)
		*end++ = '/';
	*end = '\0';
	return out;
}

const char *path_below(const char *path, const char *dir)
{
	const char *rest = text_after(path, dir);
	if (!rest || !*rest || !*dir || streq(dir, "/"))
		return rest;
	return *rest == '/' ? rest + 1 : NULL;
}

bool path_within_any(const char *path, const struct strv *dirs)
{
	vec_each(dir, dirs)
		if (path_within(path, *dir))
			return true;
	return false;
}

bool path_inside(const char *path, const char *dir)
{
	const char *rest = path_below(path, dir);
	return rest && *rest;
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

char *path_parent(const char *path)
{
	size_t len = (size_t)(path_name(path) - path);
	return xstrndup(path, len > 1 ? len - 1 : len);
}

static int rank(char byte)
{
	return byte == '/' ? 1 : byte ? (unsigned char)byte + 1 : 0;
}

int path_compare(const char *a, const char *b)
{
	for (; *a && *a == *b; a++)
		b++;
	return rank(*a) - rank(*b);
}

char *path_abbreviate(const char *path, const char *home)
{
	const char *rest = streq(home, "/") ? NULL : path_below(path, home);
	return rest ? path_join("~", rest) : xstrdup(path);
}
