#include "sync/files/journal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/checksummed.h"
#include "state/redacted.h"
#include "sync/files/copy.h"

#define TRASH "trash"
#define SHARED "shared"

enum {
	FLAG_HOST_IS_BASE = 1,
	FLAG_PARTIAL = 2,
	FLAG_INTERNAL = 4,
	FLAG_MERGED = 8,
	FLAG_WHOLE = 16,
	FLAG_IGNORED = 32
};

static const char *const phase_words[] = { "staging", "committing", "applied", "discarding",
					   "undoing", "restoring",  NULL };

int journal_begin(struct journal *journal, const struct workspace *workspace, struct changes *changes)
{
	journal->workspace = workspace;
	journal->engine = workspace->sandbox->engine;

	/* The chosen changes are moved to the front in place, since a copy of a million would double the memory. */
	size_t kept = 0;
	vec_each(change, changes) {
		struct change other = changes->items[kept];
		if (!change->chosen)
			continue;
		changes->items[kept++] = *change;
		*change = other;
	}
	journal->steps = (struct changes){ .items = changes->items, .len = kept };
	journal->borrowed_from = changes;

	if (getrandom(&journal->tag, sizeof(journal->tag), 0) < 0 ||
	    (journal->dir = dir_ensure(workspace->sandbox->dir, JOURNAL_ACTIVE)) < 0)
		return -1;
	return (journal->old = dir_ensure(journal->dir, "old")) < 0 ? -1 : dir_flush(workspace->sandbox->dir);
}

static void print_stat_data(struct buf *out, const struct stat_data *is)
{
	buf_printf(out, "%o %" PRIu64 " %" PRId64 " %" PRId64 " ", is->mode, is->inode, is->size, is->mtime);
}

static void parse_stat_data(char **at, struct stat_data *is)
{
	is->mode = (mode_t)strtoul(*at, at, 8);
	is->inode = strtoull(*at, at, 10);
	is->size = strtoll(*at, at, 10);
	is->mtime = strtoll(*at, at, 10);
}

int journal_write_steps(const struct journal *journal)
{
	enum { BATCH = 65536 };
	AUTO_FD int file = openat(journal->dir, "steps.new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	AUTO(buf) out = { 0 };
	if (file < 0)
		return -1;
	vec_each(step, &journal->steps) {
		buf_printf(&out, "%d ",
			   (step->host_is_base ? FLAG_HOST_IS_BASE : 0) | (step->partial ? FLAG_PARTIAL : 0) |
				   (step->internal ? FLAG_INTERNAL : 0) | (step->merged ? FLAG_MERGED : 0) |
				   (step->whole ? FLAG_WHOLE : 0) | (step->ignored_by ? FLAG_IGNORED : 0));
		print_stat_data(&out, &step->host);
		print_stat_data(&out, &step->ours);
		buf_add(&out, step->path, strlen(step->path) + 1);
		if (out.len < BATCH && step != vec_last(&journal->steps))
			continue;
		if (write_all(file, out.data, out.len) < 0)
			return -1;
		buf_truncate(&out, 0);
	}
	if (fsync(file) < 0 || checksummed_drop_sum(journal->dir, "steps") < 0 ||
	    renameat(journal->dir, "steps.new", journal->dir, "steps") < 0)
		return -1;
	checksummed_add_sum(journal->dir, "steps");
	return dir_flush(journal->dir);
}

static int read_steps(struct journal *journal)
{
	AUTO_FD int fd = openat(journal->dir, "steps", O_RDONLY | O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	if (!file)
		return errno == ENOENT ? 0 : -1;
	take_fd(&fd);

	AUTO_FREE char *record = NULL;
	bool damaged = false;
	for (size_t size = 0; !damaged && getdelim(&record, &size, '\0', file) > 0;) {
		char *at = record;
		long flags = strtol(at, &at, 10);
		struct change step = { .chosen = true,
				       .host_is_base = flags & FLAG_HOST_IS_BASE,
				       .partial = flags & FLAG_PARTIAL,
				       .internal = flags & FLAG_INTERNAL,
				       .merged = flags & FLAG_MERGED,
				       .ignored = flags & FLAG_IGNORED,
				       .whole = flags & FLAG_WHOLE };
		parse_stat_data(&at, &step.host);
		parse_stat_data(&at, &step.ours);
		damaged = at[0] != ' ' || !at[1] || feof(file); /* The file ended before the NUL. */
		step.path = xstrdup(damaged ? "" : at + 1);
		step.ignored_by = step.ignored ? step.path : NULL; /* The pattern is not recorded. */
		vec_push(&journal->steps, step);
	}
	damaged |= ferror(file) != 0;
	fclose(file);
	errno = EBADMSG;
	return damaged ? -1 : 0;
}

/* The file is overwritten in place, which is atomic within one sector and works on a full disk. */
int journal_set_phase(struct journal *journal, enum phase phase)
{
	AUTO_FREE char *fields =
		xasprintf("%s %s %lx %d %d %" PRId64, phase_words[phase], engine_names[journal->engine],
			  journal->tag, journal->whole, journal->disposable, journal->applied);
	AUTO_FREE char *line = xasprintf("%-79s\n", fields);
	bool first = !file_exists(journal->dir, "phase");
	if ((first ? file_replace(journal->dir, "phase", line, strlen(line), true)
		   : file_poke(journal->dir, "phase", line)) < 0)
		return -1;
	journal->phase = phase;
	return first ? 0 : file_flush(journal->dir, "phase");
}

static int read_phase(struct journal *journal)
{
	AUTO_FREE char *line = file_read_text(journal->dir, "phase");
	if (!line)
		return errno == ENOENT ? 0 : -1;
	char *at = line;
	int phase = text_index(phase_words, strsep(&at, " "));
	int engine = at ? text_index(engine_names, strsep(&at, " ")) : -1;
	if (phase < 0 || engine < 0 || !at) {
		errno = EBADMSG;
		return -1;
	}
	journal->phase = (enum phase)phase;
	journal->engine = (enum engine)engine;
	journal->tag = strtoul(at, &at, 16);
	journal->whole = strtol(at, &at, 10);
	journal->disposable = strtol(at, &at, 10);
	journal->applied = strtoll(at, &at, 10);
	return 0;
}

int journal_load(struct journal *journal, const struct workspace *workspace, const char *name)
{
	journal->workspace = workspace;
	if (workspace->sandbox->dir < 0)
		return 0;
	if ((journal->dir = dir_open(workspace->sandbox->dir, name)) < 0)
		return errno == ENOENT ? 0 : -1;
	journal->old = dir_open(journal->dir, "old");
	return read_phase(journal) < 0 || read_steps(journal) < 0 ? -1 : 1;
}

char *journal_saved_name(const struct journal *journal, const struct change *step)
{
	return xasprintf("%td", step - journal->steps.items);
}

char *journal_temporary_name(const struct journal *journal, const struct change *step)
{
	return xasprintf(SYNC_TEMPORARY "%lx-%td", journal->tag, step - journal->steps.items);
}

int journal_drop_saved(struct journal *journal)
{
	close_fd(&journal->old);
	return tree_remove(journal->dir, "old");
}

bool journal_has_trash(const struct sandbox *sandbox)
{
	return sandbox->dir >= 0 && file_exists(sandbox->dir, TRASH);
}

int journal_empty_trash(const struct sandbox *sandbox)
{
	return journal_has_trash(sandbox) ? tree_remove(sandbox->dir, TRASH) : 0;
}

/* The journal is renamed first, so that a half-deleted one is never taken for a whole one. */
int journal_remove(const struct sandbox *sandbox, const char *name)
{
	if (journal_empty_trash(sandbox) < 0)
		return -1;
	if (renameat(sandbox->dir, name, sandbox->dir, TRASH) < 0)
		return errno == ENOENT ? 0 : -1;
	return journal_empty_trash(sandbox);
}

int journal_keep_for_undo(const struct journal *journal)
{
	const struct sandbox *sandbox = journal->workspace->sandbox;
	if (journal_remove(sandbox, JOURNAL_DONE) < 0)
		return -1;
	if (journal->disposable)
		return journal_remove(sandbox, JOURNAL_ACTIVE);
	return renameat(sandbox->dir, JOURNAL_ACTIVE, sandbox->dir, JOURNAL_DONE);
}

int journal_mark_as_shared(const struct sandbox *sandbox)
{
	AUTO_FD int dir = dir_open(sandbox->dir, JOURNAL_DONE);
	int result = dir < 0 ? -1 : mknodat(dir, SHARED, S_IFREG | 0600, 0);
	return result < 0 && errno != ENOENT && errno != EEXIST ? -1 : 0;
}

int journal_unshare(const struct journal *journal)
{
	const struct workspace *workspace = journal->workspace;
	if (workspace->sandbox->original || !file_exists(journal->dir, SHARED))
		return 0;
	struct copy_options options = { workspace->owner, workspace->report, journal->engine };
	AUTO_FD int own = tree_remove(journal->dir, "own") < 0 ? -1 : dir_ensure(journal->dir, "own");
	if (own < 0 || copy_tree(&options, journal->dir, own, "upper") < 0 || syncfs(own) < 0 ||
	    renameat2(own, "upper", journal->dir, "upper", RENAME_EXCHANGE) < 0)
		return -1;
	return file_remove(journal->dir, SHARED) < 0 ? -1 : tree_remove(journal->dir, "own");
}

int journal_reopen(const struct journal *journal)
{
	int sandbox = journal->workspace->sandbox->dir;
	return renameat(sandbox, JOURNAL_DONE, sandbox, JOURNAL_ACTIVE) < 0 ? -1 : dir_flush(sandbox);
}

void journal_free(struct journal *journal)
{
	close_fd(&journal->dir);
	close_fd(&journal->old);
	if (!journal->borrowed_from)
		changes_free(&journal->steps);
	else if (journal->steps.len < journal->borrowed_from->len)
		changes_sort(journal->borrowed_from);
}
