#include "cmd/ui/diff_sides.h"

#include <errno.h>
#include <inttypes.h>
#include <sha1.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "sync/files/baseline.h"
#include "sync/secrets/redact.h"

struct versions versions_of(const struct pending *pending)
{
	return (struct versions){ pending, CURSOR(pending->workspace.project), CURSOR(pending->workspace.upper),
				  CURSOR(pending->against ? pending->against->upper : -1) };
}

static int read_entry(struct dir_entry entry, struct version *version)
{
	if (S_ISLNK(entry.mode))
		return content_load(entry, &version->bytes);
	struct stat status;
	AUTO_FD int file = file_open_regular(entry.dir, entry.name);
	if (file < 0 || fstat(file, &status) < 0)
		return -1;
	if (status.st_size <= TEXT_SIZE_LIMIT)
		return read_all(file, TEXT_SIZE_LIMIT, &version->bytes);
	version->large = take_fd(&file);
	version->size = status.st_size;
	return 0;
}

static bool has_gone(struct dir_entry entry)
{
	struct stat status;
	if (entry.dir < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
	int cause = errno;
	bool gone = cause == ENOENT ||
		    (file_status(entry.dir, entry.name, &status) == 0 && !same_type(status.st_mode, entry.mode));
	errno = cause;
	return gone;
}

static int load(struct cursor *cursor, const char *path, mode_t mode, struct version *version)
{
	if (!S_ISREG(mode) && !S_ISLNK(mode))
		return 1;
	struct dir_entry entry = { cursor_parent(cursor, path, false), path_name(path), mode };
	if (entry.dir < 0 || read_entry(entry, version) < 0)
		return has_gone(entry) ? 0 : -1;
	version->mode = mode;
	if (version->large < 0)
		version->size = (int64_t)version->bytes.len;
	return 1;
}

/* Whether the host still has the file that the review compared, which is then in text. */
static bool load_real(struct versions *versions, const struct change *change, struct buf *text)
{
	struct stat status;
	AUTO_FD int file =
		file_open_regular(cursor_parent(&versions->host, change->path, false), path_name(change->path));
	if (file < 0)
		return !S_ISREG(change->host.mode);
	if (read_all(file, SMALL_FILE_LIMIT, text) < 0 || fstat(file, &status) < 0)
		return false;
	return !change->content || nanoseconds(status.st_ctim) == change->host.ctime;
}

/* A review may go to a model, and what a diff tool saves goes into the sandbox. */
static void withhold_secrets(struct versions *versions, const struct change *change, bool is_hosts,
			     struct version *version)
{
	AUTO(buf) real = { 0 };
	if (!change->has_secrets || !S_ISREG(version->mode) || (version->large >= 0 && !is_hosts))
		return;
	close_fd(&version->large);
	if (!is_hosts && load_real(versions, change, &real))
		redact_like(change->path, &real, NULL, &version->bytes);
	else
		redact_in_place(change->path, &version->bytes);
	version->size = (int64_t)version->bytes.len;
}

int versions_load_old(struct versions *versions, const struct change *change, struct version *version,
		      struct error *err)
{
	int found = load(change->host_in_other ? &versions->other : &versions->host, change->path,
			 change->host.mode, version);
	if (found < 0)
		return fail_errno(err, "cannot read %s/%s", versions->pending->sandbox.label, change->path);
	withhold_secrets(versions, change, !change->host_in_other, version);
	return found;
}

int versions_load_new(struct versions *versions, const struct change *change, struct version *version,
		      struct error *err)
{
	int found = 1;
	if (change->content) {
		buf_add(&version->bytes, buf_text(change->content), change->content->len);
		version->mode = change->ours.mode;
		version->size = (int64_t)version->bytes.len;
	} else {
		found = load(change->ours_on_host ? &versions->host : &versions->upper, change->path,
			     change->ours.mode, version);
	}
	if (found < 0)
		return fail_errno(err, "cannot read the sandbox's %s", change->path);
	withhold_secrets(versions, change, change->ours_on_host, version);
	return found;
}

void versions_free(struct versions *versions)
{
	cursor_free(&versions->host);
	cursor_free(&versions->upper);
	cursor_free(&versions->other);
}

bool version_load_base(const struct pending *pending, const struct change *change, struct buf *text)
{
	AUTO(baseline) baseline = { 0 };
	struct base base;
	return baseline_open(&baseline, pending->sandbox.dir) == 0 &&
	       baseline_find(&baseline, change->path, &base) > 0 && base.known &&
	       baseline_load_content(pending->sandbox.dir, &base.digest, text) == 0;
}

bool version_is_text(const struct version *version)
{
	return version->large < 0 && content_is_text(&version->bytes);
}

int version_same(const struct version *a, const struct version *b)
{
	if (a->size != b->size || !same_type(a->mode, b->mode) || (a->large < 0) != (b->large < 0))
		return 0;
	if (a->large >= 0)
		return file_same_data(a->large, b->large);
	return memcmp(buf_text(&a->bytes), buf_text(&b->bytes), a->bytes.len) == 0;
}

/* Hands the contents to take, piece by piece, for as long as it returns true. */
static int stream_version(const struct version *version, bool (*take)(void *sink, const void *data, size_t len),
			  void *sink)
{
	enum { PIECE = 128 << 10 };
	if (version->large < 0) {
		take(sink, buf_text(&version->bytes), version->bytes.len);
		return 0;
	}
	AUTO_FREE char *piece = xcalloc(PIECE, 1);
	for (int64_t at = 0; at < version->size;) {
		size_t wanted = version->size - at < PIECE ? (size_t)(version->size - at) : PIECE;
		ssize_t len = TEMP_FAILURE_RETRY(pread(version->large, piece, wanted, at));
		if (len == 0)
			errno = ESTALE;
		if (len <= 0)
			return -1;
		if (!take(sink, piece, (size_t)len))
			break;
		at += len;
	}
	return 0;
}

static bool add_to_hash(void *hash, const void *data, size_t len)
{
	SHA1Update(hash, data, len);
	return true;
}

int version_name(const struct version *version, struct patch_side *side)
{
	if (!version->mode) {
		memset(side->id, '0', sizeof(side->id) - 1);
		return 0;
	}
	SHA1_CTX hash;
	AUTO_FREE char *head = xasprintf("blob %" PRId64, version->size);
	SHA1Init(&hash);
	add_to_hash(&hash, head, strlen(head) + 1);
	if (stream_version(version, add_to_hash, &hash) < 0)
		return -1;
	SHA1End(&hash, side->id);
	return 0;
}

static bool add_to_literal(void *sink, const void *data, size_t len)
{
	struct binary_patch *literal = sink;
	binary_patch_add(literal, data, (unsigned)len);
	return !ferror(literal->out);
}

int version_print_literal(const struct version *version, struct binary_patch *literal)
{
	if (stream_version(version, add_to_literal, literal) < 0)
		return -1;
	binary_patch_end(literal);
	return 0;
}

void version_free(struct version *version)
{
	buf_free(&version->bytes);
	close_fd(&version->large);
}
