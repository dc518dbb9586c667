#include "cmd/setup/install.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/files/content.h"

#define RECEIPTS "add-ons"

const char *const install_words[] = { "unchanged", "added", "updated", "replaced", "kept", NULL };

static struct digest digest_text(const char *text)
{
	return content_digest(&(struct buf){ (char *)text, strlen(text) });
}

static bool has_receipt(const struct state *state, const char *path, struct digest digest)
{
	AUTO_FREE char *name = path_join(RECEIPTS, digest_text(path).hex);
	AUTO_FREE char *receipt = state->dir < 0 ? NULL : file_read_text(state->dir, name);
	return receipt && streq(receipt, digest.hex);
}

static int write_receipt(const struct state *state, const char *path, struct digest digest, struct error *err)
{
	if (has_receipt(state, path, digest))
		return 0;
	AUTO_FD int dir = dir_ensure(state->dir, RECEIPTS);
	if (dir < 0 || file_replace(dir, digest_text(path).hex, digest.hex, strlen(digest.hex), false) < 0)
		return fail_errno(err, "cannot write to %s/" RECEIPTS, state->user->state);
	return 0;
}

/* Empty unless path is, or leads to, a small file that can be read. */
static struct digest digest_found(const char *path)
{
	struct stat status;
	AUTO(buf) content = { 0 };
	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    file_read(AT_FDCWD, path, SMALL_FILE_LIMIT, &content) < 0)
		return (struct digest){ 0 };
	return content_digest(&content);
}

static int fail_install(const struct state *state, const char *path, struct error *err)
{
	int code = errno;
	AUTO_FREE char *shown = path_abbreviate(path, state->user->home);
	errno = code;
	error_set_errno(err, "cannot install %s", shown);
	if (code == EISDIR)
		return fail_advice(err, "move it away");
	if (code == ENOTDIR || code == ENOENT || code == EEXIST || code == ELOOP)
		return fail_advice(err, "move away the file or broken link that is in the place of a directory");
	return -1;
}

int install_judge(const struct state *state, const char *path, const char *text, bool force, struct error *err)
{
	struct stat status;
	if (file_status(AT_FDCWD, path, &status) < 0)
		return fail_install(state, path, err);
	if (!status.st_mode)
		return INSTALL_ADDED;

	struct digest found = digest_found(path);
	if (streq(found.hex, digest_text(text).hex))
		return INSTALL_UNCHANGED;
	if (S_ISREG(status.st_mode) && *found.hex && has_receipt(state, path, found))
		return INSTALL_UPDATED;
	if (!force || !S_ISDIR(status.st_mode))
		return force ? INSTALL_REPLACED : INSTALL_KEPT;
	errno = EISDIR;
	return fail_install(state, path, err);
}

/* With vacant, a file that has appeared since it was judged stays. */
static int write_file(const char *path, const char *text, bool vacant)
{
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FD int dir = dir_make_path(parent) < 0 ? -1 : open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0)
		return -1;
	return vacant ? file_create(dir, path_name(path), text)
		      : file_replace(dir, path_name(path), text, strlen(text), true);
}

int install_file(const struct state *state, const char *path, const char *text, enum install how, struct error *err)
{
	if (how == INSTALL_KEPT)
		return 0;
	if (how != INSTALL_UNCHANGED && write_file(path, text, how == INSTALL_ADDED) < 0)
		return fail_install(state, path, err);
	return write_receipt(state, path, digest_text(text), err);
}
