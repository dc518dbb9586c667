#include "sync/files/seed.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/vec.h"
#include "state/hide_patterns.h"
#include "sync/files/baseline.h"
#include "sync/files/layer_write.h"

struct seed {
	char *path;
	struct base base;
	bool opaque; /* a directory, where the host has something else */
};

struct sowing {
	const struct workspace *workspace;
	struct cursor source;
	VEC(struct seed) seeds;
};

static void sowing_free(struct sowing *sowing)
{
	vec_each(seed, &sowing->seeds)
		free(seed->path);
	free(sowing->seeds.items);
	cursor_free(&sowing->source);
}

static bool is_taken(const struct workspace *workspace, const char *path, bool is_dir)
{
	return hidden_covers(&workspace->sandbox->hidden, path, is_dir) ||
	       layer_covers(workspace->sandbox->engine, workspace->upper, path);
}

static void add(struct sowing *sowing, const char *path, struct stat_data data)
{
	vec_push(&sowing->seeds,
		 (struct seed){ xstrdup(path), { .known = true, .from_head = true, .stat = data } });
}

/* Those above path that neither the host nor the layer has. */
static void add_directories(struct sowing *sowing, const char *path)
{
	const struct workspace *workspace = sowing->workspace;
	AUTO_FREE char *above = path_parent(path);
	AUTO_FD int host = dir_walk(workspace->project, above, false);
	bool opaque = errno != ENOENT;
	struct stat status;
	if (host >= 0 || is_taken(workspace, above, true) || file_status(sowing->source.root, above, &status) < 0)
		return;
	add(sowing, above, (struct stat_data){ .mode = status.st_mode });
	vec_last(&sowing->seeds)->opaque = opaque;
	add_directories(sowing, above);
}

static int add_file(struct sowing *sowing, const char *path)
{
	struct stat status;
	struct dir_entry entry = { cursor_parent(&sowing->source, path, false), path_name(path) };
	if (file_status(entry.dir, entry.name, &status) < 0)
		return -1;
	entry.mode = status.st_mode;
	if ((!S_ISREG(entry.mode) && !S_ISLNK(entry.mode)) || is_taken(sowing->workspace, path, false))
		return 0;
	/* After a power loss, one that was cut short would pass for the sandbox's edit. */
	if (S_ISREG(entry.mode) && file_flush(entry.dir, entry.name) < 0)
		return -1;
	add_directories(sowing, path);
	add(sowing, path, stat_data_of(&status));

	AUTO(buf) content = { 0 };
	struct digest *digest = &vec_last(&sowing->seeds)->base.digest;
	if (content_load(entry, &content) < 0)
		return errno == EFBIG ? 0 : -1;
	*digest = content_digest(&content);
	return content_is_text(&content) ? baseline_keep_content(sowing->workspace->sandbox->dir, &content, digest)
					 : 0;
}

/* Where the sandbox has a directory of the same name, the host's entries are covered one by one. */
static void add_absent(struct sowing *sowing, const char *path)
{
	const struct workspace *workspace = sowing->workspace;
	AUTO_FD int host = dir_walk(workspace->project, path, false);
	if (!is_taken(workspace, path, host >= 0)) {
		add(sowing, path, (struct stat_data){ 0 });
		return;
	}
	AUTO(strv) names = { 0 };
	AUTO_FD int own = host < 0 ? -1 : dir_walk(workspace->upper, path, false);
	if (own >= 0)
		dir_list(host, &names);
	vec_each(name, &names) {
		AUTO_FREE char *below = path_join(path, *name);
		add_absent(sowing, below);
	}
}

static int compare_seeds(const void *left, const void *right)
{
	const struct seed *a = left;
	const struct seed *b = right;
	int by_path = path_compare(a->path, b->path);
	return by_path ? by_path : !a->base.stat.mode - !b->base.stat.mode;
}

/* Leaves one for each path, and none below one that is no directory. */
static void order(struct sowing *sowing)
{
	size_t kept = 0;
	vec_sort(&sowing->seeds, compare_seeds);
	vec_each(seed, &sowing->seeds) {
		const struct seed *last = kept ? &sowing->seeds.items[kept - 1] : NULL;
		if (last && (S_ISDIR(last->base.stat.mode) ? streq(seed->path, last->path)
							   : path_within(seed->path, last->path)))
			free(seed->path);
		else
			sowing->seeds.items[kept++] = *seed;
	}
	sowing->seeds.len = kept;
}

static int record(const struct sowing *sowing)
{
	int dir = sowing->workspace->sandbox->dir;
	AUTO(baseline) old = { 0 };
	AUTO(baseline_draft) draft = { 0 };
	if (baseline_open(&old, dir) < 0 || baseline_draft_open(&draft, dir) < 0)
		return -1;
	vec_each(seed, &sowing->seeds)
		if (baseline_draft_copy(&draft, &old, seed->path) < 0 ||
		    baseline_draft_add(&draft, seed->path, &seed->base) < 0)
			return -1;
	return baseline_draft_copy(&draft, &old, NULL) < 0 ? -1 : baseline_draft_commit(&draft);
}

static int plant(struct sowing *sowing, const struct seed *seed)
{
	const struct workspace *workspace = sowing->workspace;
	mode_t mode = seed->base.stat.mode;
	if (!mode)
		return layer_write_whiteout(workspace, seed->path);
	const char *name = path_name(seed->path);
	AUTO_FREE char *above = path_parent(seed->path);
	AUTO_FD int parent = layer_write_directory(workspace, above);
	if (parent < 0 || !S_ISDIR(mode))
		return parent < 0 ? -1
				  : renameat(cursor_parent(&sowing->source, seed->path, false), name, parent, name);
	AUTO_FD int dir = mkdirat(parent, name, mode & ALLPERMS) < 0 ? -1 : dir_open(parent, name);
	return dir < 0 || (seed->opaque && layer_set_opaque(workspace->sandbox->engine, dir) < 0) ? -1 : 0;
}

/* The records come first, since a seed without one would pass for the sandbox's change. */
int seed_layer(const struct workspace *workspace, int source, const struct strv *files, const struct strv *absent,
	       struct error *err)
{
	AUTO(sowing) sowing = { workspace, CURSOR(source) };
	vec_each(path, files)
		if (add_file(&sowing, *path) < 0)
			return fail_errno(err, "cannot prepare %s in %s", *path, workspace->sandbox->path);
	vec_each(path, absent)
		add_absent(&sowing, *path);
	order(&sowing);
	if (sowing.seeds.len && record(&sowing) < 0)
		return fail_errno(err, "cannot write the baseline in %s", workspace->sandbox->path);
	vec_each(seed, &sowing.seeds)
		if (plant(&sowing, seed) < 0)
			return fail_errno(err, "cannot put %s into %s", seed->path, workspace->sandbox->path);
	return 0;
}

void seed_list_absent(const struct sandbox *sandbox, struct strv *paths)
{
	AUTO(baseline) baseline = { 0 };
	for (int result = baseline_open(&baseline, sandbox->dir); result == 0 && baseline.path;
	     result = baseline_advance(&baseline))
		if (baseline.base.from_head && !baseline.base.stat.mode)
			strv_add(paths, baseline.path);
	strv_sort(paths);
}
