#include "state/overlay_source.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/dir_identity.h"

enum { SOURCE_INODE, SOURCE_PATH, SOURCE_DEST, SOURCE_LINES };

static char *link_name(const char *layer)
{
	return xasprintf(".%s.source", layer);
}

static bool read_source(int dir, const char *layer, struct strv *lines)
{
	AUTO_FREE char *name = link_name(layer);
	AUTO_FREE char *text = link_read(dir, name);
	if (text)
		strv_split(lines, text, strlen(text), '\n');
	return lines->len == SOURCE_LINES;
}

char *overlay_source_dest(int layers, const char *layer)
{
	/* A run that falls back on the kernel's engine has the link of the other. */
	for (const char *const *engine = ARGV(engine_names[ENGINE_FUSE], engine_names[ENGINE_KERNEL]); *engine;
	     engine++) {
		AUTO(strv) lines = { 0 };
		const char *end = strrchr(layer, '.');
		AUTO_FREE char *name = xasprintf("%.*s.%s", end ? (int)(end - layer) : 0, layer, *engine);
		if (read_source(layers, name, &lines))
			return xstrdup(lines.items[SOURCE_DEST]);
	}
	return NULL;
}

/* Whether the layer was that of this mount, at a path that the source has left. */
static bool was_its_layer(int dir, const char *layer, const char *inode, const char *source, const char *dest)
{
	AUTO(strv) was = { 0 };
	if (!read_source(dir, layer, &was) || !streq(was.items[SOURCE_INODE], inode))
		return false;
	AUTO_FREE char *there = inode_of(was.items[SOURCE_PATH]);
	bool in_place = streq(source, dest) && streq(was.items[SOURCE_PATH], was.items[SOURCE_DEST]);
	return !same_text(there, inode) && (in_place || streq(dest, was.items[SOURCE_DEST]));
}

void overlay_source_follow(const char *layer, const char *source, const char *dest)
{
	const char *name = path_name(layer);
	AUTO_FREE char *layers = path_parent(layer);
	AUTO_FREE char *own = link_name(name);
	AUTO_FREE char *link = path_join(layers, own);
	AUTO_FREE char *inode = inode_of(source);
	AUTO_FREE char *text = inode ? xasprintf("%s\n%s\n%s", inode, source, dest) : NULL;
	AUTO_FREE char *recorded = link_read(AT_FDCWD, link);
	if (!text || same_text(text, recorded))
		return;

	AUTO(strv) others = { 0 };
	AUTO_FD int dir = dir_make_path(layers) < 0 ? -1 : dir_open(AT_FDCWD, layers);
	if (dir < 0 || dir_list_no_links(dir, &others) < 0)
		return;
	const char *engine = strrchr(name, '.');
	vec_each(other, &others) {
		AUTO_FREE char *stale = link_name(*other);
		if (text_ends_with(*other, engine) && was_its_layer(dir, *other, inode, source, dest) &&
		    rename_to_vacant(dir, *other, dir, name) == 0)
			file_remove(dir, stale);
	}
	file_remove(dir, own);
	(void)!symlinkat(text, dir, own);
}
