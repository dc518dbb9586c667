#include "run/fuse_adapter/lookup.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "state/redacted.h"

static bool is_exempt(const char *path)
{
	AUTO(strv) exempt = { 0 };
	file_read_list(adapter.dir, REDACTED_EXEMPT, &exempt);
	return path_within_any(path, &exempt);
}

/* A .env file that the host has just made does not show until the supervisor has copied or exempted it. */
int layer_open(enum layer layer, const char *path, int flags)
{
	if (layer != LOWER || adapter.redacted < 0)
		return open_beneath(adapter.layers[layer], path, flags, 0);
	struct stat status;
	AUTO_FD int copy = open_beneath(adapter.redacted, path, O_PATH, 0);
	if (copy < 0 ? errno != ENOENT && errno != ENOTDIR : fstat(copy, &status) < 0)
		return -1;
	if (copy >= 0 && S_ISREG(status.st_mode))
		return flags == O_PATH ? take_fd(&copy) : open_beneath(adapter.redacted, path, flags, 0);
	errno = ENOENT;
	if (copy >= 0 && !S_ISDIR(status.st_mode))
		return -1;
	AUTO_FD int real = open_beneath(adapter.layers[LOWER], path, flags, 0);
	if (real < 0 || !redacted_is_dotenv(adapter.layers[LOWER], path) ||
	    (fstat(real, &status) == 0 && (!S_ISREG(status.st_mode) || is_exempt(path))))
		return take_fd(&real);
	errno = ENOENT;
	return -1;
}

int layer_status(enum layer layer, const char *path, struct stat *status)
{
	*status = (struct stat){ 0 };
	if (adapter.layers[layer] < 0)
		return 0;
	AUTO_FD int entry = layer_open(layer, path, O_PATH);
	if (entry < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
	return fstat(entry, status);
}

static int find_lower(struct lookup *lookup)
{
	for (lookup->lower_layer = LOWER; lookup->lower_layer < LAYERS; lookup->lower_layer++) {
		struct stat status;
		if (layer_status(lookup->lower_layer, lookup->path, &status) < 0)
			return -1;
		if (!status.st_mode)
			continue;
		if (!layer_is_whiteout(&status) && !adapter_hides(lookup->path, S_ISDIR(status.st_mode)))
			lookup->lower = status;
		return 0;
	}
	return 0;
}

static int find_upper(struct lookup *lookup, const char *above)
{
	if (lookup->parent->layer != UPPER)
		return 0;
	lookup->dir = open_beneath(adapter.layers[UPPER], above, O_PATH | O_DIRECTORY, 0);
	int entry = lookup->dir < 0 ? -1 : layer_stat(ENGINE_FUSE, lookup->dir, lookup->name, &lookup->upper);
	lookup->entry = entry < 0 ? LAYER_ABSENT : (enum layer_entry)entry;
	return entry < 0 ? -1 : 0;
}

int find(struct lookup *lookup, struct node *parent, const char *name)
{
	lookup_free(lookup);
	*lookup = (struct lookup){ parent, name, .dir = -1 };
	bool merged;
	AUTO_FREE char *above = node_path(parent, &merged);
	if (!above)
		return -1;
	lookup->path = path_join(above, name);
	if (find_upper(lookup, above) < 0)
		return -1;
	/* What the sandbox has of its own does not depend on a project that it may not search. */
	return merged && find_lower(lookup) < 0 && (errno != EACCES || lookup->dir < 0) ? -1 : 0;
}

int find_node(struct lookup *lookup, const struct node *node)
{
	errno = ESTALE;
	if (!node->names || find(lookup, node->names->parent, node->names->text) < 0)
		return -1;
	return lookup_check(lookup, node);
}

void lookup_free(struct lookup *lookup)
{
	replace_text(&lookup->path, NULL);
	close_fd(&lookup->dir);
}

const struct stat *lookup_status(const struct lookup *lookup)
{
	return lookup->entry == LAYER_ABSENT ? &lookup->lower : &lookup->upper;
}

/* Whether the node can go on standing for what was found under its name. */
static bool lookup_fits(const struct lookup *lookup, const struct node *node)
{
	const struct stat *status = lookup_status(lookup);
	return same_type(status->st_mode, node->status.st_mode) &&
	       (!node->readers.len || status->st_ino == node->status.st_ino);
}

int lookup_check(const struct lookup *lookup, const struct node *node)
{
	errno = lookup_status(lookup)->st_mode ? ESTALE : ENOENT;
	return node && lookup_fits(lookup, node) ? 0 : -1;
}

/* A directory of both layers has the project's number, and the times of whichever changed last. */
static void merge_status(struct stat *upper, const struct stat *lower)
{
	if (!S_ISDIR(upper->st_mode) || !S_ISDIR(lower->st_mode))
		return;
	upper->st_dev = lower->st_dev;
	upper->st_ino = lower->st_ino;
	upper->st_nlink = 1; /* which tells find(1) that it is not known */
	if (nanoseconds(lower->st_ctim) > nanoseconds(upper->st_ctim)) {
		upper->st_mtim = lower->st_mtim;
		upper->st_ctim = lower->st_ctim;
	}
}

static void take_status(struct node *node, const struct lookup *lookup)
{
	struct stat status = *lookup_status(lookup);
	if (lookup->entry == LAYER_PRESENT && !node->opaque)
		merge_status(&status, &lookup->lower);
	node_update(node, lookup->entry == LAYER_PRESENT ? UPPER : lookup->lower_layer, &status);
}

static int is_opaque(const struct lookup *lookup)
{
	if (!S_ISDIR(lookup->upper.st_mode))
		return 0;
	AUTO_FD int dir = dir_open(lookup->dir, lookup->name);
	return dir < 0 ? -1 : layer_is_opaque(ENGINE_FUSE, lookup->dir, lookup->name, dir);
}

struct node *lookup_node(const struct lookup *lookup)
{
	struct node *node = node_child(lookup->parent, lookup->name);
	if (!node || !lookup_fits(lookup, node)) {
		int opaque = is_opaque(lookup);
		if (opaque < 0)
			return NULL;
		node_drop_name(lookup->parent, lookup->name);
		node = lookup->entry == LAYER_PRESENT ? node_by_inode(lookup->upper.st_ino) : NULL;
		node = node ? node : node_new();
		node->opaque = opaque;
		node_add_name(node, lookup->parent, lookup->name);
	}
	take_status(node, lookup);
	return node;
}

static void refresh_root(struct node *root)
{
	struct stat upper;
	struct stat lower;
	if (fstat(adapter.layers[UPPER], &upper) < 0 || fstat(adapter.layers[LOWER], &lower) < 0)
		return;
	merge_status(&upper, &lower);
	node_update(root, UPPER, &upper);
}

void node_refresh(struct node *node)
{
	AUTO(lookup) lookup = LOOKUP_INIT;
	struct stat status;
	if (node_id(node) == FUSE_ROOT_ID) {
		refresh_root(node);
	} else if (node->readers.len) {
		if (fstat(node->readers.items[0], &status) == 0)
			node_update(node, node->layer, &status);
	} else if (node->layer == UPPER && !S_ISDIR(node->status.st_mode)) {
		AUTO_FREE char *path = node_daemon_path(node);
		if (path && fstatat(adapter.dir, path, &status, AT_SYMLINK_NOFOLLOW) == 0)
			node_update(node, UPPER, &status);
	} else if (find_node(&lookup, node) == 0) {
		take_status(node, &lookup);
	}
}

/*
 * The supervisor has the kernel ask again when inotify reports a change. Where none may come, caches last a second.
 */
static double cache_seconds(bool may_change_silently)
{
	return may_change_silently || adapter.is_remote ? 1 : 1e9;
}

struct fuse_entry_param node_entry(const struct node *node)
{
	struct stat status = node->status;
	bool has_other_names = node->layer == LOWER && S_ISREG(status.st_mode) && status.st_nlink > 1;
	status.st_uid = status.st_gid = 0; /* the user, in the namespace of the mount */
	status.st_ino = node->number ? node->number : shown_number(status.st_dev, status.st_ino);
	if (!node->names && node_id(node) != FUSE_ROOT_ID)
		status.st_nlink = node->unlinked_path && node->layer == UPPER ? status.st_nlink - 1 : 0;
	else if (!node->readers.len &&
		 !status.st_nlink) /* It stands for the version that has just replaced this. */
		status.st_nlink = 1;
	return (struct fuse_entry_param){ .ino = node_id(node),
					  .attr = status,
					  .attr_timeout = cache_seconds(has_other_names),
					  .entry_timeout = cache_seconds(false) };
}

/* Returns NULL with errno 0 if nothing shows there. */
static struct node *look_up(struct node *parent, const char *name)
{
	AUTO(lookup) lookup = LOOKUP_INIT;
	int result = find(&lookup, parent, name);
	struct node *known = node_child(parent, name);
	/* Told that a mount point is gone or replaced, the kernel would unmount it, and it may be a mask. */
	if (known && lookup.path && adapter_holds_mount(lookup.path) &&
	    (result < 0 || !lookup_fits(&lookup, known)))
		return known;
	if (result < 0 || lookup_status(&lookup)->st_mode)
		return result < 0 ? NULL : lookup_node(&lookup);
	if (known && !S_ISDIR(known->status.st_mode))
		node_drop_name(parent, name);
	errno = 0;
	return NULL;
}

void serve_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
	struct node *node = look_up(node_of(parent), name);
	if (!node && errno) {
		fuse_reply_err(request, errno == ESTALE ? ENOENT : errno);
		return;
	}
	struct fuse_entry_param entry =
		node ? node_entry(node) : (struct fuse_entry_param){ .entry_timeout = cache_seconds(false) };
	if (node)
		node->lookups++;
	fuse_reply_entry(request, &entry);
}

static void forget(fuse_ino_t id, uint64_t lookups)
{
	struct node *node = node_of(id);
	node->lookups -= lookups < node->lookups ? lookups : node->lookups;
	node_release(node);
}

void serve_forget(fuse_req_t request, fuse_ino_t id, uint64_t lookups)
{
	forget(id, lookups);
	fuse_reply_none(request);
}

void serve_forget_multi(fuse_req_t request, size_t count, struct fuse_forget_data *forgets)
{
	for (size_t i = 0; i < count; i++)
		forget(forgets[i].ino, forgets[i].nlookup);
	fuse_reply_none(request);
}

void serve_getattr(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	node_refresh(node_of(id));
	struct fuse_entry_param entry = node_entry(node_of(id));
	fuse_reply_attr(request, &entry.attr, entry.attr_timeout);
}
