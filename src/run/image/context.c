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

struct hashing {
	enum context_depth depth;
	struct containerfile recipe;
	struct strv ignored;
	struct buf path;
	bool met_link;
	SHA2_CTX sum;
};

static void hashing_free(struct hashing *hashing)
{
	containerfile_free(&hashing->recipe);
	strv_free(&hashing->ignored);
	buf_free(&hashing->path);
}

static void add_text(struct hashing *hashing, const char *text)
{
	SHA256Update(&hashing->sum, (const uint8_t *)text, strlen(text) + 1);
}

static int add_contents(struct hashing *hashing, int dir, const char *name)
{
	uint8_t chunk[65536];
	AUTO_FD int file = file_open_regular(dir, name);
	ssize_t got = -1;
	while (file >= 0 && (got = read(file, chunk, sizeof(chunk))) > 0)
		SHA256Update(&hashing->sum, chunk, (size_t)got);
	return got < 0 ? -1 : 0;
}

static int add_directory(struct hashing *hashing, int dir, int depth);

static int add_entry(struct hashing *hashing, int dir, const char *name, int depth)
{
	struct stat status;
	const char *path = hashing->path.data;
	if (patterns_cover(&hashing->ignored, path, true) || !containerfile_reads(&hashing->recipe, path, true))
		return 0;
	if (file_status(dir, name, &status) < 0)
		return -1;
	bool is_dir = S_ISDIR(status.st_mode);
	bool by_status = hashing->depth == CONTEXT_BY_STATUS && !is_dir;
	AUTO_FREE char *target = S_ISLNK(status.st_mode) ? link_read(dir, name) : NULL;
	AUTO_FREE char *line =
		xasprintf("%o %jd %ju %jd %s", status.st_mode, (intmax_t)(is_dir ? 0 : status.st_size),
			  (uintmax_t)(by_status ? status.st_ino : 0),
			  (intmax_t)(by_status ? nanoseconds(status.st_ctim) : 0), path);
	add_text(hashing, line);
	add_text(hashing, target ? target : "");
	hashing->met_link |= target != NULL;
	if (!is_dir)
		return by_status || !S_ISREG(status.st_mode) ? 0 : add_contents(hashing, dir, name);
	errno = ENAMETOOLONG;
	AUTO_FD int below = depth < TREE_DEPTH_LIMIT ? dir_open(dir, name) : -1;
	return below < 0 ? -1 : add_directory(hashing, below, depth + 1);
}

static int add_directory(struct hashing *hashing, int dir, int depth)
{
	AUTO(strv) names = { 0 };
	if (dir_list(dir, &names) < 0)
		return -1;
	vec_each(name, &names) {
		size_t before = path_push(&hashing->path, *name);
		if (add_entry(hashing, dir, *name, depth) < 0)
			return -1;
		buf_truncate(&hashing->path, before);
	}
	return 0;
}

int context_read_recipe(const char *containerfile, struct containerfile *recipe, struct buf *text,
			struct error *err)
{
	if (file_read(AT_FDCWD, containerfile, SMALL_FILE_LIMIT, text) < 0)
		return fail_errno(err, "cannot read %s", containerfile);
	containerfile_read(recipe, buf_text(text));
	return 0;
}

char *context_hash(const char *containerfile, enum context_depth depth, struct error *err)
{
	AUTO(hashing) hashing = { depth };
	AUTO(buf) text = { 0 };
	AUTO_FREE char *top = path_parent(containerfile);
	AUTO_FD int dir = dir_open(AT_FDCWD, top);
	if (context_read_recipe(containerfile, &hashing.recipe, &text, err) < 0)
		return NULL;
	AUTO_FREE char *ignored =
		file_read_text(dir, file_exists(dir, ".containerignore") ? ".containerignore" : ".dockerignore");
	containerfile_read_ignored(ignored ? ignored : "", &hashing.ignored);
	SHA256Init(&hashing.sum);
	add_text(&hashing, buf_text(&text));
	add_text(&hashing, ignored ? ignored : "");

	int result = hashing.recipe.reads_all || hashing.recipe.inputs.len ? add_directory(&hashing, dir, 0) : 0;
	/* The build follows a link, to anywhere here. */
	if (result == 0 && hashing.met_link && !hashing.recipe.reads_all) {
		hashing.recipe.reads_all = true;
		result = add_directory(&hashing, dir, 0);
	}
	if (result == 0)
		return SHA256End(&hashing.sum, xcalloc(SHA256_DIGEST_STRING_LENGTH, 1));
	error_set_errno(err, "cannot read %s/%s for the build", top, buf_text(&hashing.path));
	error_advise(err, "name it in .containerignore");
	return NULL;
}
