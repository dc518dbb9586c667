#include "run/image/source.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "grants/net/address.h"

bool source_is_on_loopback(const char *reference)
{
	uint16_t port = 0;
	AUTO_FREE char *host =
		strchr(reference, '/') ? host_split(reference, strcspn(reference, "/"), &port) : NULL;
	return host && (streq(host, "localhost") || streq(host, "::1") ||
			(text_after(host, "127.") && host_is_local(host)));
}

static bool dir_has(const char *dir, const char *name)
{
	AUTO_FREE char *path = path_join(dir, name);
	return file_exists(AT_FDCWD, path);
}

/* A tar file has a NUL in its first block, and so has any that is compressed. */
static bool starts_as_text(const char *path)
{
	char head[512];
	AUTO_FD int file = file_open_regular(AT_FDCWD, path);
	ssize_t got = file < 0 ? -1 : read(file, head, sizeof(head));
	return got >= 0 && !memchr(head, '\0', (size_t)got);
}

static int set_path(struct source *source, const char *path, struct stat *status, struct error *err)
{
	if ((source->path = realpath(path, NULL)) && stat(source->path, status) == 0)
		return 0;
	error_set_errno(err, "cannot find the image %s", path);
	return fail_advice(err, "check the path");
}

/* What follows the first colon is a tag. */
static int parse_tagged(struct source *source, const char *transport, const char *rest, struct error *err)
{
	struct stat status;
	AUTO_FREE char *path = xstrndup(rest, file_exists(AT_FDCWD, rest) ? strlen(rest) : strcspn(rest, ":"));
	const char *tag = rest + strlen(path);
	if (set_path(source, path, &status, err) < 0)
		return -1;
	source->kind = streq(transport, "oci") ? SOURCE_LAYOUT : SOURCE_ARCHIVE;
	if (source->kind == SOURCE_LAYOUT ? !dir_has(source->path, "index.json") : !S_ISREG(status.st_mode))
		return fail(err, "%s is not an %s; check the path", path,
			    source->kind == SOURCE_LAYOUT ? "OCI layout" : "archive");
	source->transport = transport;
	source->tag = *tag && tag[1] ? xstrdup(tag + 1) : NULL;
	source->text = xasprintf("%s:%s%s", transport, source->path, source->tag ? tag : "");
	return 0;
}

static int parse_path(struct source *source, const char *path, struct error *err)
{
	struct stat status;
	if (dir_has(path, "oci-layout"))
		return parse_tagged(source, "oci", path, err);
	if (set_path(source, path, &status, err) < 0)
		return -1;
	source->text = xstrdup(source->path);
	if (S_ISREG(status.st_mode))
		source->kind = starts_as_text(source->path) ? SOURCE_CONTAINERFILE : SOURCE_ARCHIVE;
	else if (dir_has(source->path, "bin") || dir_has(source->path, "usr"))
		source->kind = SOURCE_DIRECTORY;
	else
		return fail(
			err,
			"%s has no bin or usr, so it is no root file system; to build a Containerfile, name that file",
			path);
	return 0;
}

static int parse_reference(struct source *source, const char *reference, struct error *err)
{
	static const char allowed[] = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ._-/:@[]";
	const char *name = path_name(reference);
	if (reference[strspn(reference, allowed)] || !(isalnum((unsigned char)*reference) || *reference == '[') ||
	    !(islower((unsigned char)*name) || isdigit((unsigned char)*name)))
		return fail(
			err,
			"%s is neither a file nor the name of an image; write one like debian:12, or ./Containerfile",
			reference);
	source->kind = SOURCE_REGISTRY;
	source->text = xstrdup(reference);
	return 0;
}

/* A project's debian/ directory must not stand in for the image of that name. */
static bool is_path(const char *typed)
{
	struct stat status;
	if (*typed == '/' || *typed == '.' || text_ends_with(typed, ".tar") || text_ends_with(typed, ".tar.gz"))
		return true;
	if (stat(typed, &status) < 0)
		return false;
	if (S_ISDIR(status.st_mode))
		return dir_has(typed, "usr") || dir_has(typed, "bin/sh") || dir_has(typed, "oci-layout");
	return !starts_as_text(typed) || strcasestr(typed, "containerfile") || strcasestr(typed, "dockerfile");
}

int source_parse(struct source *source, const char *typed, struct error *err)
{
	enum { LEAST_DIGITS = 6 };
	static const char *const transports[] = { "oci", "oci-archive", "docker-archive" };
	for (size_t i = 0; i < ARRAY_LEN(transports); i++) {
		const char *rest = text_after(typed, transports[i]);
		if (rest && *rest == ':')
			return parse_tagged(source, transports[i], rest + 1, err);
	}
	const char *hex = text_after(typed, "sha256:");
	if (hex && (strlen(hex) < LEAST_DIGITS || hex[strspn(hex, "0123456789abcdef")]))
		return fail(err, "%s is no digest; give at least %d digits of one that --list=images shows", typed,
			    LEAST_DIGITS);
	if (hex) {
		*source = (struct source){ SOURCE_DIGEST, xstrdup(typed) };
		return 0;
	}
	const char *reference = text_after(typed, "docker://");
	return !reference && is_path(typed) ? parse_path(source, typed, err)
					    : parse_reference(source, reference ? reference : typed, err);
}

void source_free(struct source *source)
{
	free(source->text);
	free(source->path);
	free(source->tag);
}
