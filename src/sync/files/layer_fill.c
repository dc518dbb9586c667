#include "sync/files/layer_fill.h"

#include <errno.h>
#include <stdio.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/vec.h"
#include "state/hide_patterns.h"
#include "sync/files/layer_write.h"

struct writer {
	const struct workspace *workspace;
	struct base kind;
	struct cursor source;
	struct baseline_records records;
	struct strv opaque; /* the directories for which the host has an entry of another type */
};

static void writer_free(struct writer *writer)
{
	baseline_records_free(&writer->records);
	strv_free(&writer->opaque);
	cursor_free(&writer->source);
}

static bool is_hidden_or_changed(const struct workspace *workspace, const char *path, bool is_dir)
{
	return hidden_covers(&workspace->sandbox->hidden, path, is_dir) ||
	       layer_covers(workspace->sandbox->engine, workspace->upper, path);
}

static void add_record(struct writer *writer, const char *path, struct stat_data data)
{
	struct base base = writer->kind;
	base.known = true;
	base.stat = data;
	vec_push(&writer->records, (struct baseline_record){ xstrdup(path), base });
}

/* Adds the directories above path that neither the host nor the layer has. */
static void add_directories(struct writer *writer, const char *path)
{
	const struct workspace *workspace = writer->workspace;
	AUTO_FREE char *above = path_parent(path);
	AUTO_FD int host = dir_walk(workspace->project, above, false);
	bool opaque = errno != ENOENT;
	struct stat status;
	if (host >= 0 || is_hidden_or_changed(workspace, above, true) ||
	    file_status(writer->source.root, above, &status) < 0)
		return;
	add_record(writer, above, (struct stat_data){ .mode = status.st_mode });
	if (opaque)
		strv_add(&writer->opaque, above);
	add_directories(writer, above);
}

static int add_file(struct writer *writer, const char *path)
{
	struct stat status;
	struct dir_entry entry = { cursor_parent(&writer->source, path, false), path_name(path) };
	if (file_status(entry.dir, entry.name, &status) < 0)
		return -1;
	entry.mode = status.st_mode;
	if ((!S_ISREG(entry.mode) && !S_ISLNK(entry.mode)) || is_hidden_or_changed(writer->workspace, path, false))
		return 0;
	/* After a power loss, a truncated file would be taken for the sandbox's edit. */
	if (S_ISREG(entry.mode) && file_flush(entry.dir, entry.name) < 0)
		return -1;
	add_directories(writer, path);
	add_record(writer, path, stat_data_of(&status));

	AUTO(buf) content = { 0 };
	struct digest *digest = &vec_last(&writer->records)->base.digest;
	if (content_load(entry, &content) < 0)
		return errno == EFBIG ? 0 : -1;
	*digest = content_digest(&content);
	return content_is_text(&content) ? baseline_keep_content(writer->workspace->sandbox->dir, &content, digest)
					 : 0;
}

/* If the sandbox has a directory of the same name, each of the host's entries in it gets a whiteout. */
static void add_absent(struct writer *writer, const char *path)
{
	const struct workspace *workspace = writer->workspace;
	AUTO_FD int host = dir_walk(workspace->project, path, false);
	if (!is_hidden_or_changed(workspace, path, host >= 0)) {
		add_record(writer, path, (struct stat_data){ 0 });
		return;
	}
	AUTO(strv) names = { 0 };
	AUTO_FD int own = host < 0 ? -1 : dir_walk(workspace->upper, path, false);
	if (own >= 0)
		dir_list(host, &names);
	vec_each(name, &names) {
		AUTO_FREE char *below = path_join(path, *name);
		add_absent(writer, below);
	}
}

/* Leaves one record for each path, and none below a path that is not a directory. */
static void sort_and_prune(struct writer *writer)
{
	size_t kept = 0;
	baseline_records_sort(&writer->records);
	vec_each(record, &writer->records) {
		const struct baseline_record *last = kept ? &writer->records.items[kept - 1] : NULL;
		if (last && (S_ISDIR(last->base.stat.mode) ? streq(record->path, last->path)
							   : path_within(record->path, last->path)))
			replace_text(&record->path, NULL);
		else
			writer->records.items[kept++] = *record;
	}
	writer->records.len = kept;
}

static int write_entry(struct writer *writer, const struct baseline_record *record)
{
	const struct workspace *workspace = writer->workspace;
	mode_t mode = record->base.stat.mode;
	if (!mode)
		return layer_write_whiteout(workspace, record->path);
	const char *name = path_name(record->path);
	AUTO_FREE char *above = path_parent(record->path);
	AUTO_FD int parent = layer_write_directory(workspace, above);
	if (parent < 0 || !S_ISDIR(mode))
		return parent < 0
			       ? -1
			       : renameat(cursor_parent(&writer->source, record->path, false), name, parent, name);
	bool opaque = strv_has(&writer->opaque, record->path);
	AUTO_FD int dir = mkdirat(parent, name, mode & ALLPERMS) < 0 ? -1 : dir_open(parent, name);
	return dir < 0 || (opaque && layer_set_opaque(workspace->sandbox->engine, dir) < 0) ? -1 : 0;
}

/* The bases are written first, since an entry without one would be taken for the sandbox's change. */
int layer_fill(const struct workspace *workspace, struct base kind, int source, const struct strv *files,
	       const struct strv *absent, struct error *err)
{
	AUTO(writer) writer = { workspace, kind, CURSOR(source) };
	vec_each(path, files)
		if (add_file(&writer, *path) < 0)
			return fail_errno(err, "cannot prepare %s in %s", *path, workspace->sandbox->path);
	vec_each(path, absent)
		add_absent(&writer, *path);
	sort_and_prune(&writer);
	if (baseline_records_write(&writer.records, workspace->sandbox->dir) < 0)
		return fail_errno(err, "cannot write the baseline in %s", workspace->sandbox->path);
	vec_each(record, &writer.records)
		if (write_entry(&writer, record) < 0)
			return fail_errno(err, "cannot put %s into %s", record->path, workspace->sandbox->path);
	return 0;
}
