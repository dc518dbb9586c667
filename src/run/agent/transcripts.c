#include "run/agent/transcripts.h"

#include <errno.h>
#include <stdio.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/words.h"
#include "plan/host/agent_dirs.h"
#include "run/agent/state.h"
#include "run/agent/transcript_selection.h"
#include "state/session.h"

enum { SIZE_LIMIT = 1 << 30, DEPTH_LIMIT = 16, WARNING_LIMIT = 5, CHUNK = 32768 };

/* Either engine may have written a layer, and the reading for this one understands both. */
#define EITHER ENGINE_FUSE

#define MARK ".uncarried"

struct copier {
	const struct facts *facts;
	const struct transcript_dir *dir;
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

/* Where projects share a directory, both the sandbox's file and the host's, if there is one, must be this one's. */
static bool stays_in_project(struct copier *copier, int dir, const char *name)
{
	const char *field = copier->dir->entry->layout.field;
	int host = cursor_parent(&copier->host, buf_text(&copier->path), false);
	return transcript_owner(copier->facts, field, dir, name) == OWNER_PROJECT &&
	       (host < 0 || !file_exists(host, name) ||
		transcript_owner(copier->facts, field, host, name) == OWNER_PROJECT);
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
	if (from >= 0 && copier->dir->is_mixed && !stays_in_project(copier, dir, name)) {
		errno = EXDEV;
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
	const struct transcript_dir *dir = copier->dir;
	AUTO_FREE char *path = path_join(path_below(dir->name, dir->entry->name), buf_text(&copier->path));
	AUTO_FREE char *parent = path_parent(path);
	return patterns_cover(&copier->patterns, path, false) &&
	       !(*parent && patterns_cover(&copier->patterns, parent, true));
}

static void warn(struct copier *copier, const struct stat *status)
{
	copier->left_some = true;
	const char *why = errno == EEXIST  ? "the host's has gone another way"
			  : errno == EXDEV ? "it is not this project's"
					   : strerror(errno);
	if (status->st_ctime >= copier->since && copier->warnings++ < WARNING_LIMIT)
		report_warning(copier->report, "the transcript %s/%s stays in the sandbox: %s; resume it there",
			       copier->dir->source, buf_text(&copier->path), why);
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

char *transcripts_layer(const char *session, const struct host_state *state, const struct transcript_dir *dir,
			enum engine engine)
{
	AUTO_FREE char *dest = path_join(state->real, dir->name);
	AUTO_FREE char *layer = session_overlay_path(session, dir->source, dest, engine);
	return path_join(layer, "upper");
}

/* The store's record of the directory: the name of its layers, with this in place of the engine. */
static char *record_path(const char *session, const struct host_state *state, const struct transcript_dir *dir,
			 const char *ending)
{
	AUTO_FREE char *store = state_store_path(session, state);
	AUTO_FREE char *dest = path_join(state->real, dir->name);
	AUTO_FREE char *layer = session_overlay_path("", dir->source, dest, ENGINE_FUSE);
	*strrchr(layer, '.') = '\0';
	return xasprintf("%s/%s%s", store, path_name(layer), ending);
}

/* Releases up to 0.1.0 had one layer over the directories of all projects. */
static int take_from_old_layers(const char *session, const struct host_state *state,
				const struct transcript_dir *dir)
{
	AUTO_FREE char *source = resolve_loosely(dir->entry->source);
	struct transcript_dir whole = { dir->entry, dir->entry->name, source };
	for (enum engine engine = ENGINE_FUSE; engine <= ENGINE_KERNEL; engine++) {
		AUTO_FREE char *old = transcripts_layer(session, state, &whole, engine);
		AUTO_FD int from = dir_open(AT_FDCWD, old);
		AUTO_FD int own = from < 0 ? -1 : dir_open(from, path_name(dir->name));
		if (own < 0)
			continue;
		AUTO_FREE char *upper = transcripts_layer(session, state, dir, engine);
		AUTO_FREE char *layer = path_parent(upper);
		layer_clear_opaque(EITHER, from, path_name(dir->name), own);
		if (dir_make_path(layer) < 0 ||
		    (renameat(from, path_name(dir->name), AT_FDCWD, upper) < 0 && errno != ENOTEMPTY))
			return -1;
	}
	return 0;
}

/* Tells the agent, on both sides, whose directory it is. */
static int write_marker(const struct transcript_dir *dir)
{
	const char *marker = dir->entry->layout.marker;
	AUTO_FD int host = open(dir->source, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_FREE char *owner =
		host < 0 || file_create(host, marker, dir->owner) < 0 ? NULL : file_read_text(host, marker);
	if (owner)
		errno = EEXIST;
	return owner && streq(text_trim(owner), dir->owner) ? 0 : -1;
}

int transcripts_prepare(const struct host_state *state, const char *session, struct error *err)
{
	AUTO_FREE char *store = state_store_path(session, state);
	vec_each(dir, &state->transcripts) {
		AUTO_FREE char *record = record_path(session, state, dir, TRANSCRIPTS_RECORD);
		AUTO_FREE char *old_mark = xasprintf("%s/%s" MARK, store, dir->entry->name);
		if (dir_make_path(dir->source) < 0 || (dir->entry->layout.marker && write_marker(dir) < 0))
			return fail_errno(err, "%s: cannot create %s", dir->entry->origin.label, dir->source);
		if ((symlink(dir->name, record) < 0 && errno != EEXIST) ||
		    (dir->owner && take_from_old_layers(session, state, dir) < 0) ||
		    file_remove(AT_FDCWD, old_mark) < 0)
			return fail_errno(err, "cannot set up %s", store);
	}
	return 0;
}

/* An agent that is started in a directory without an overlay writes to the store. */
static int open_in_store(const char *session, const struct host_state *state, const char *name)
{
	AUTO_FREE char *store = state_store_path(session, state);
	AUTO_FREE char *path = path_join("files", name);
	AUTO_FD int top = dir_open(AT_FDCWD, store);
	return top < 0 ? -1 : dir_walk(top, path, false);
}

static void copy_out(const struct facts *facts, const struct host_state *state, const struct transcript_dir *dir,
		     const char *session, time_t since, struct report *report)
{
	AUTO(copier)
	copier = { facts, dir, .host = CURSOR(dir_open(AT_FDCWD, dir->source)), .since = since, .report = report };
	words_split(&copier.patterns, dir->entry->pattern);
	for (enum engine engine = ENGINE_FUSE; engine <= ENGINE_KERNEL; engine++) {
		AUTO_FREE char *path = transcripts_layer(session, state, dir, engine);
		AUTO_FD int upper = dir_open(AT_FDCWD, path);
		copy_dir(&copier, upper, 0);
	}
	AUTO_FD int stored = dir->owner ? open_in_store(session, state, dir->name) : -1;
	copy_dir(&copier, stored, 0);
	AUTO_FREE char *mark = record_path(session, state, dir, MARK);
	if (!copier.left_some)
		file_remove(AT_FDCWD, mark);
}

/* Adds the directories that the sandbox has made for sessions in subdirectories of the project. */
static void find_new_dirs(const struct facts *facts, struct host_state *found, const struct host_state *state,
			  const struct state_entry *entry, const char *session)
{
	AUTO(strv) stored = { 0 };
	AUTO(strv) names = { 0 };
	AUTO_FD int top = entry->layout.dir ? open_in_store(session, state, entry->name) : -1;
	if (top < 0 || facts_withholds(facts, entry->source) || dir_list(top, &stored) < 0)
		return;
	vec_each(name, &stored) {
		AUTO_FD int dir = dir_open(top, *name);
		if (dir >= 0 && dir_is_empty(dir) == 0)
			strv_add(&names, *name);
	}
	agent_dirs_add_named(facts, found, entry, &names);
}

void transcripts_expect(const struct facts *facts, const char *session)
{
	vec_each(state, &facts->states)
		vec_each(dir, &state->transcripts) {
			AUTO_FREE char *mark = record_path(session, state, dir, MARK);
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
	vec_each(state, &facts->states) {
		AUTO(host_state) found = { 0 };
		vec_each(dir, &state->transcripts)
			copy_out(facts, state, dir, session, since, report);
		vec_each(entry, &state->rule->entries)
			find_new_dirs(facts, &found, state, entry, session);
		vec_each(dir, &found.transcripts)
			if (dir_make_path(dir->source) == 0)
				copy_out(facts, state, dir, session, since, report);
	}
}
