#include "run/agent/transcripts.h"

#include <errno.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/words.h"
#include "run/agent/state.h"
#include "state/session.h"

enum { SIZE_LIMIT = 1 << 30, DEPTH_LIMIT = 16, WARNING_LIMIT = 5, CHUNK = 32768 };

/* Either engine may have written a layer, and the reading for this one understands both. */
#define EITHER ENGINE_FUSE

#define MARK ".uncarried"

struct copier {
	const char *source;
	struct strv patterns;
	struct cursor host;
	struct buf path;
	time_t since;
	struct report *report;
	int warnings;
	bool left_some;
};

static void copier_free(struct copier *copier)
{
	strv_free(&copier->patterns);
	close_fd(&copier->host.root);
	cursor_free(&copier->host);
	buf_free(&copier->path);
}

/* Appends what from has beyond to. Returns 1 if it added something, and fails with EEXIST if the two differ. */
static int extend(int from, int to)
{
	char ours[CHUNK];
	char theirs[CHUNK];
	bool added = false;
	for (off_t at = 0;; at += CHUNK) {
		ssize_t len = pread(from, ours, CHUNK, at);
		ssize_t known = added || len <= 0 ? 0 : pread(to, theirs, (size_t)len, at);
		if (len <= 0 || known < 0)
			return len == 0 ? added : -1;
		errno = EEXIST;
		if (memcmp(ours, theirs, (size_t)known) != 0 ||
		    write_all(to, ours + known, (size_t)(len - known)) < 0)
			return -1;
		added |= known < len;
	}
}

static int copy_file(struct copier *copier, int dir, const char *name, const struct stat *status)
{
	enum { FLAGS = O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC };
	AUTO_FD int from = file_open_regular(dir, name);
	/* A hole costs the sandbox nothing, and would cost the host its size. */
	if (from >= 0 && status->st_size &&
	    (status->st_size > SIZE_LIMIT || lseek(from, 0, SEEK_HOLE) < status->st_size)) {
		errno = EFBIG;
		return -1;
	}
	int parent = from < 0 ? -1 : cursor_parent(&copier->host, buf_text(&copier->path), true);
	AUTO_FD int to = parent < 0 ? -1 : openat(parent, name, FLAGS, 0600);
	int added = to < 0 ? -1 : extend(from, to);
	if (added < 0)
		return -1;
	/* Agents list their sessions by this time. */
	struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
				    status->st_mtime > status->st_ctime ? status->st_ctim : status->st_mtim };
	if (added && (futimens(to, times) < 0 || fsync(to) < 0))
		return -1;
	return file_remove(dir, name);
}

/* A pattern also covers all that is in a directory of that name, which is not what the profile means. */
static bool is_transcript(const struct copier *copier)
{
	const char *path = buf_text(&copier->path);
	AUTO_FREE char *parent = path_parent(path);
	return patterns_cover(&copier->patterns, path, false) &&
	       !(*parent && patterns_cover(&copier->patterns, parent, true));
}

static void warn(struct copier *copier, const struct stat *status)
{
	copier->left_some = true;
	const char *why = errno == EEXIST ? "the host's has gone another way" : strerror(errno);
	if (status->st_ctime >= copier->since && copier->warnings++ < WARNING_LIMIT)
		report_warning(copier->report, "the transcript %s/%s stays in the sandbox: %s; resume it there",
			       copier->source, buf_text(&copier->path), why);
}

static void copy_dir(struct copier *copier, int dir, int depth);

static void copy_subdir(struct copier *copier, int parent, const char *name, int depth)
{
	AUTO_FD int dir = dir_open(parent, name);
	if (dir < 0)
		return;
	layer_clear_opaque(EITHER, parent, name, dir);
	copy_dir(copier, dir, depth + 1);
	unlinkat(parent, name, AT_REMOVEDIR);
}

/* A deletion is forgotten, so that it cannot hide the host's transcripts from later runs. */
static void copy_entry(struct copier *copier, int dir, const char *name, int depth)
{
	struct stat status = { 0 };
	if (layer_stat(EITHER, dir, name, &status) == LAYER_WHITEOUT)
		layer_remove(EITHER, dir, name);
	else if (S_ISDIR(status.st_mode) && depth < DEPTH_LIMIT)
		copy_subdir(copier, dir, name, depth);
	else if (S_ISREG(status.st_mode) && is_transcript(copier) && copy_file(copier, dir, name, &status) < 0)
		warn(copier, &status);
}

static void copy_dir(struct copier *copier, int dir, int depth)
{
	AUTO(strv) names = { 0 };
	if (dir < 0 || layer_list(EITHER, dir, &names) < 0)
		return;
	vec_each(name, &names) {
		size_t len = path_push(&copier->path, *name);
		copy_entry(copier, dir, *name, depth);
		buf_truncate(&copier->path, len);
	}
}

/* Returns whether all were copied. */
static bool copy_layers(const struct host_state *state, const struct state_entry *entry, const char *session,
			time_t since, struct report *report)
{
	AUTO_FREE char *source = resolve_loosely(entry->source);
	AUTO_FREE char *dest = path_join(state->real, entry->name);
	AUTO(copier)
	copier = { source, .host = CURSOR(dir_open(AT_FDCWD, source)), .since = since, .report = report };
	words_split(&copier.patterns, entry->pattern);
	for (enum engine engine = ENGINE_FUSE; engine <= ENGINE_KERNEL; engine++) {
		AUTO_FREE char *layer = session_overlay_path(session, source, dest, engine);
		AUTO_FREE char *path = path_join(layer, "upper");
		AUTO_FD int upper = dir_open(AT_FDCWD, path);
		copy_dir(&copier, upper, 0);
	}
	return !copier.left_some;
}

static bool is_copied_out(const struct facts *facts, const struct state_entry *entry)
{
	return entry->kind == ENTRY_TRANSCRIPTS && !facts_withholds(facts, entry->source);
}

static char *mark_path(const char *session, const struct host_state *state, const struct state_entry *entry)
{
	AUTO_FREE char *store = state_store_path(session, state);
	return xasprintf("%s/%s" MARK, store, entry->name);
}

void transcripts_expect(const struct facts *facts, const char *session)
{
	vec_each(state, &facts->states)
		vec_each(entry, &state->rule->entries) {
			AUTO_FREE char *mark =
				is_copied_out(facts, entry) ? mark_path(session, state, entry) : NULL;
			if (mark)
				mknod(mark, S_IFREG | 0600, 0);
		}
}

bool transcripts_are_left(const char *session)
{
	AUTO_FREE char *path = path_join(session, "agents");
	AUTO_FD int agents = dir_open(AT_FDCWD, path);
	AUTO(strv) stores = { 0 };
	AUTO(strv) names = { 0 };
	if (agents >= 0)
		dir_list(agents, &stores);
	vec_each(name, &stores) {
		AUTO_FD int store = dir_open(agents, *name);
		if (store >= 0)
			dir_list(store, &names);
	}
	vec_each(name, &names)
		if (text_ends_with(*name, MARK))
			return true;
	return false;
}

void transcripts_copy_out(const struct facts *facts, const char *session, time_t since, struct report *report)
{
	vec_each(state, &facts->states)
		vec_each(entry, &state->rule->entries) {
			if (!is_copied_out(facts, entry) || !copy_layers(state, entry, session, since, report))
				continue;
			AUTO_FREE char *mark = mark_path(session, state, entry);
			file_remove(AT_FDCWD, mark);
		}
}
