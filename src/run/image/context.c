#include "run/image/context.h"

#include <errno.h>
#include <sha2.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/vec.h"
#include "sync/files/content.h"

struct context_hasher {
	enum context_hash_kind kind;
	struct containerfile containerfile;
	struct strv ignored;
	struct buf path;
	bool has_symlink;
	SHA2_CTX sum;
};

static void context_hasher_free(struct context_hasher *hasher)
{
	containerfile_free(&hasher->containerfile);
	strv_free(&hasher->ignored);
	buf_free(&hasher->path);
}

static void add_text(struct context_hasher *hasher, const char *text)
{
	SHA256Update(&hasher->sum, (const uint8_t *)text, strlen(text) + 1);
}

static int add_contents(struct context_hasher *hasher, int dir, const char *name)
{
	uint8_t chunk[65536];
	AUTO_FD int file = file_open_regular(dir, name);
	ssize_t got = -1;
	while (file >= 0 && (got = read(file, chunk, sizeof(chunk))) > 0)
		SHA256Update(&hasher->sum, chunk, (size_t)got);
	return got < 0 ? -1 : 0;
}

static int add_directory(struct context_hasher *hasher, int dir, int depth);

static int add_entry(struct context_hasher *hasher, int dir, const char *name, int depth)
{
	struct stat status;
	const char *path = hasher->path.data;
	if (patterns_cover(&hasher->ignored, path, true) ||
	    !containerfile_reads(&hasher->containerfile, path, true))
		return 0;
	if (file_status(dir, name, &status) < 0)
		return -1;
	bool is_dir = S_ISDIR(status.st_mode);
	bool by_status = hasher->kind == CONTEXT_BY_STATUS && !is_dir;
	AUTO_FREE char *target = S_ISLNK(status.st_mode) ? link_read(dir, name) : NULL;
	AUTO_FREE char *line =
		xasprintf("%o %jd %ju %jd %s", status.st_mode, (intmax_t)(is_dir ? 0 : status.st_size),
			  (uintmax_t)(by_status ? status.st_ino : 0),
			  (intmax_t)(by_status ? nanoseconds(status.st_ctim) : 0), path);
	add_text(hasher, line);
	add_text(hasher, target ? target : "");
	hasher->has_symlink |= target != NULL;
	if (!is_dir)
		return by_status || !S_ISREG(status.st_mode) ? 0 : add_contents(hasher, dir, name);
	errno = ENAMETOOLONG;
	AUTO_FD int below = depth < TREE_DEPTH_LIMIT ? dir_open(dir, name) : -1;
	return below < 0 ? -1 : add_directory(hasher, below, depth + 1);
}

static int add_directory(struct context_hasher *hasher, int dir, int depth)
{
	AUTO(strv) names = { 0 };
	if (dir_list(dir, &names) < 0)
		return -1;
	vec_each(name, &names) {
		size_t before = path_push(&hasher->path, *name);
		if (add_entry(hasher, dir, *name, depth) < 0)
			return -1;
		buf_truncate(&hasher->path, before);
	}
	return 0;
}

int containerfile_load(const char *path, struct containerfile *file, struct buf *text, struct error *err)
{
	if (file_read(AT_FDCWD, path, SMALL_FILE_LIMIT, text) < 0)
		return fail_errno(err, "cannot read %s", path);
	containerfile_read(file, buf_text(text));
	return 0;
}

char *context_hash(const char *containerfile, enum context_hash_kind kind, struct error *err)
{
	AUTO(context_hasher) hasher = { kind };
	AUTO(buf) text = { 0 };
	AUTO_FREE char *top = path_parent(containerfile);
	AUTO_FD int dir = dir_open(AT_FDCWD, top);
	if (containerfile_load(containerfile, &hasher.containerfile, &text, err) < 0)
		return NULL;
	AUTO_FREE char *ignored =
		file_read_text(dir, file_exists(dir, ".containerignore") ? ".containerignore" : ".dockerignore");
	containerfile_read_ignored(ignored ? ignored : "", &hasher.ignored);
	SHA256Init(&hasher.sum);
	add_text(&hasher, buf_text(&text));
	add_text(&hasher, ignored ? ignored : "");

	int result = hasher.containerfile.reads_all || hasher.containerfile.inputs.len
			     ? add_directory(&hasher, dir, 0)
			     : 0;
	/* The build follows a link, to anywhere here. */
	if (result == 0 && hasher.has_symlink && !hasher.containerfile.reads_all) {
		hasher.containerfile.reads_all = true;
		result = add_directory(&hasher, dir, 0);
	}
	if (result == 0)
		return SHA256End(&hasher.sum, xcalloc(SHA256_DIGEST_STRING_LENGTH, 1));
	error_set_errno(err, "cannot read %s/%s for the build", top, buf_text(&hasher.path));
	error_advise(err, "name it in .containerignore");
	return NULL;
}
