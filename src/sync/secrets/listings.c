#include "sync/secrets/listings.h"

#include <dirent.h>
#include <inttypes.h>

#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/redacted.h"
#include "sync/files/stat_data.h"

#define LISTINGS "listings"

enum { DIRECTORY_COST = 20, COST_WORTH_SAVING = 2000 };

void listings_open(struct listings *self, int project, int sandbox)
{
	*self = (struct listings){ project, sandbox };
	file_read_list(sandbox, LISTINGS, &self->remembered);
}

static void add_entry(struct buf *listing, int dir, const struct dirent64 *entry, bool with_dirs)
{
	const char *name = entry->d_name;
	bool is_dotenv = redacted_is_dotenv_name(name);
	bool is_wanted_dir = with_dirs ? !streq(name, ".") && !streq(name, "..") : streq(name, ".git");
	if (!is_dotenv && !is_wanted_dir)
		return;
	struct stat status;
	bool is_dir = entry->d_type == DT_UNKNOWN ? file_status(dir, name, &status) == 0 && S_ISDIR(status.st_mode)
						  : entry->d_type == DT_DIR;
	if (is_dir ? is_wanted_dir : is_dotenv)
		buf_printf(listing, "%c%s/", is_dir ? 'd' : 'f', name);
}

/* Returns whether it has read all of the directory. */
static bool read_directory(struct listings *self, const char *path, bool with_dirs, struct buf *listing)
{
	enum { BUFFER_SIZE = 32 << 10 };
	AUTO_FREE char *buffer = xreallocarray(NULL, BUFFER_SIZE, 1);
	AUTO_FD int dir = open_beneath(self->project, path, O_RDONLY | O_DIRECTORY, 0);
	ssize_t len = -1;
	self->cost += DIRECTORY_COST;
	while (dir >= 0 && (len = getdents64(dir, buffer, BUFFER_SIZE)) > 0)
		for (ssize_t at = 0; at < len; self->cost++) {
			const struct dirent64 *entry = (const void *)(buffer + at);
			add_entry(listing, dir, entry, with_dirs);
			at += entry->d_reclen;
		}
	return len == 0;
}

int listings_get(struct listings *self, const char *path, bool with_dirs, struct strv *dirs, struct strv *files)
{
	/* Within one tick of its clock, a file system gives two changes the same time. */
	enum { TICK_MILLISECONDS = 2000 };
	struct stat status;
	if (fstatat(self->project, path, &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) < 0)
		return -1;
	struct stat_data is = stat_data_of(&status);
	bool is_settled = stamp_age(is.ctime) > TICK_MILLISECONDS;
	AUTO(buf) listing = { 0 };
	buf_printf(&listing, "%" PRIu64 " %" PRId64 " %d/", is.inode, is.ctime, with_dirs);
	size_t start = listing.len;
	const char *nearest = strv_ceiling(&self->remembered, listing.data);
	const char *known = nearest ? text_after(nearest, listing.data) : NULL;
	if (known)
		buf_puts(&listing, known);
	else if (!read_directory(self, path, with_dirs, &listing))
		return -1;

	AUTO(strv) entries = { 0 };
	strv_split_words(&entries, listing.data + start, "/");
	vec_each(entry, &entries)
		strv_add(**entry == 'd' ? dirs : files, *entry + 1);
	if (is_settled)
		strv_take(&self->current, buf_take(&listing));
	return 0;
}

void listings_save(struct listings *self)
{
	if (self->cost < COST_WORTH_SAVING)
		return;
	strv_sort(&self->current);
	file_replace_list(self->sandbox, LISTINGS, &self->current, false);
}

void listings_free(struct listings *self)
{
	strv_free(&self->remembered);
	strv_free(&self->current);
}
