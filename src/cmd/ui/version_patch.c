#include "cmd/ui/version_patch.h"

#include "base/text.h"
#include "sync/files/content.h"

static struct patch_side side_of(const char *path, const struct tree_entry *entry, const struct blob *blob)
{
	struct patch_side side = { path, entry->mode, blob->size, "" };
	if (entry->mode)
		memcpy(side.id, entry->id.hex, sizeof(side.id) - 1);
	else
		memset(side.id, '0', sizeof(side.id) - 1);
	return side;
}

/* The pointer says nothing, so the contents take its place. */
static void load_lfs_object(const struct repository *repository, const struct change *object, struct blob *blob)
{
	AUTO(cursor) store = CURSOR(repository->layer->workspace.upper);
	blob_free(blob);
	blob->size = object->ours.size;
	blob->is_loaded = content_load(content_entry(&store, object->path, S_IFREG), &blob->bytes) == 0;
}

/* A NUL byte does not stop a shell, so it must not keep a script from being read. */
static bool is_readable(const struct tree_entry *entry, const struct blob *blob)
{
	return blob->is_loaded &&
	       (content_is_text(&blob->bytes) || ((entry->mode & S_IXUSR) && text_after(blob->bytes.data, "#!")));
}

int version_patch_read(const struct repository *repository, const struct file_version *version,
		       struct blob_reader *reader, struct file_patch *patch, struct error *err)
{
	AUTO(blob) old = { 0 };
	AUTO(blob) new = { 0 };
	if (file_version_read(version, reader, &old, &new, err) < 0)
		return -1;
	if (version->lfs)
		load_lfs_object(repository, version->lfs, &new);

	const char *path = version->path ? version->path : version->new.id.hex;
	patch->old = side_of(version->moved_from ? version->moved_from : path, &version->old, &old);
	patch->new = side_of(path, &version->new, &new);
	patch->differs = !streq(version->old.id.hex, version->new.id.hex);
	patch->binary = patch->differs && !(is_readable(&version->old, &old) && is_readable(&version->new, &new));
	return patch->differs && !patch->binary ? textdiff_compare(&old.bytes, &new.bytes, &patch->hunks, err) : 0;
}

char *source_describe(struct source source, const char *commit)
{
	const char *ref = source.update ? source.update->ref : "HEAD";
	const char *tag = text_after(ref, "refs/tags/");
	switch (source.kind) {
	case SOURCE_HEAD:
		return xasprintf("commit %.7s", commit);
	case SOURCE_STASH:
		return xasprintf("stash %.7s", source.update ? source.update->new : commit);
	case SOURCE_INDEX:
		return source.checkout->kept_at ? xasprintf("the index of %s", source.checkout->kept_at)
						: xstrdup("the index");
	case SOURCE_REFLOG:
		return xasprintf("commit %.7s of the reflog", commit);
	case SOURCE_NONE:
		return *commit ? xasprintf("commit %.7s on no branch", commit) : xstrdup("git's objects");
	case SOURCE_LFS:
		return xstrdup("the Git LFS store");
	default:
		break;
	}
	AUTO_FREE char *name = tag                  ? xasprintf("tag %s", tag)
			       : streq(ref, "HEAD") ? xstrdup("no branch")
						    : xstrdup(refs_short_name(ref));
	return *commit ? xasprintf("commit %.7s %s %s", commit, tag ? "of" : "on", name) : take_ptr(&name);
}

void json_set_source(json_t *object, struct source source)
{
	static const char *const names[] = {
		[SOURCE_HEAD] = "branch", [SOURCE_BRANCH] = "branch", [SOURCE_STASH] = "stash",
		[SOURCE_REF] = "ref",     [SOURCE_INDEX] = "index",   [SOURCE_REFLOG] = "reflog",
		[SOURCE_NONE] = "none",   [SOURCE_LFS] = "lfs",       [SOURCE_REMOTE] = "remote",
	};
	json_object_set_new(object, "source", json_string(names[source.kind]));
	json_object_set_new(object, "ref", json_text(source.update ? source.update->ref : NULL));
}

json_t *version_as_json(const struct file_version *version)
{
	const struct tree_entry *new = &version->new;
	const char *status = !new->mode                                ? "deleted"
			     : !version->old.mode                      ? "added"
			     : same_type(version->old.mode, new->mode) ? "modified"
								       : "typechange";
	AUTO_FREE char *mode = new->mode ? xasprintf("%06o", new->mode) : NULL;
	json_t *object = json_pack("{sn ss ss? ss?}", "path", "status", status, "mode", mode, "id",
				   new->mode ? new->id.hex : NULL);
	if (version->path)
		json_set_path(object, "path", version->path);
	if (version->moved_from)
		json_set_path(object, "renamed_from", version->moved_from);
	return object;
}
