#include "run/agent/memory.h"

#include <errno.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "run/agent/state.h"
#include "run/agent/transcripts.h"
#include "state/state.h"

/*
 * MEMORY/NAME holds files/, which is mounted and hostile, and base/, with the host's files as they were last
 * merged. A session that uses it has an empty file USES/NAME. A run that keeps nothing mounts the session's
 * COPIES/NAME instead.
 */
#define MEMORY "memory"
#define USES "memory-used"
#define COPIES "memory-throwaway"

enum { DEPTH_LIMIT = 16, SIZE_LIMIT = 16 << 20 };

static char *name_of(const struct host_state *state, const struct memory_dir *memory)
{
	AUTO_FREE char *whole = xasprintf("%s/%s\n%s", state->real, memory->name, memory->owner);
	AUTO_FREE char *hash = state_hash(ARGV(whole));
	return xasprintf("%s_%.16s", state->agent->name, hash);
}

static bool keeps_nothing(const struct policy *policy)
{
	enum mode mode = (enum mode)policy->mode.value;
	return mode == MODE_READ || mode == MODE_DISCARD || (mode == MODE_NONE && !policy->serving.on);
}

char *memory_path(const struct facts *facts, const struct host_state *state, const struct memory_dir *memory)
{
	AUTO_FREE char *name = name_of(state, memory);
	return keeps_nothing(facts->policy) ? xasprintf("%s/" COPIES "/%s/files", facts->session, name)
					    : xasprintf("%s/" MEMORY "/%s/files", facts->user->real_state, name);
}

/* NULL unless it is a regular file of text. */
static char *read_note(int dir, const char *name)
{
	AUTO_FD int file = file_open_regular(dir, name);
	AUTO(buf) text = { 0 };
	return file < 0 || read_all(file, SIZE_LIMIT, &text) < 0 || strlen(buf_text(&text)) != text.len
		       ? NULL
		       : buf_take(&text);
}

/* The lines of text without those that it starts and ends with as base does. */
static char *changed_lines(const char *text, const char *base)
{
	size_t start = 0;
	for (size_t i = 0; text[i] && text[i] == base[i]; i++)
		start = text[i] == '\n' ? i + 1 : start;
	size_t end = strlen(text);
	for (size_t i = end, j = strlen(base); i > start && j > start && text[i - 1] == base[j - 1]; i--, j--)
		end = i - 1 == start || text[i - 2] == '\n' ? i - 1 : end;
	return xstrndup(text + start, end - start);
}

/* Where both sides have changed a note, the other side's lines are appended: a model reads it, not a parser. */
static int merge_note(int top, int dir, const char *name, const char *text, const char *base)
{
	AUTO_FREE char *own = read_note(dir, name);
	errno = EEXIST;
	if (!own && file_exists(dir, name))
		return -1;
	bool is_untouched = !own || same_text(own, base);
	AUTO_FREE char *lines = is_untouched ? xstrdup(text) : changed_lines(text, base ? base : own);
	if (!is_untouched && strstr(own, lines))
		return 0;
	AUTO_FREE char *merged =
		is_untouched ? take_ptr(&lines)
			     : xasprintf("%s%s%s", own, !*own || text_ends_with(own, "\n") ? "" : "\n", lines);
	return file_replace(top, "draft", merged, strlen(merged), !is_untouched) < 0
		       ? -1
		       : renameat(top, "draft", dir, name);
}

/* Moves a sandbox's own notes into files. What cannot be merged stays where it is, and still counts as its work. */
static void move_in(int top, int from, int files, int depth)
{
	AUTO(strv) names = { 0 };
	if (from < 0 || files < 0 || depth > DEPTH_LIMIT || layer_list(ENGINE_FUSE, from, &names) < 0)
		return;
	vec_each(name, &names) {
		struct stat status = { 0 };
		layer_stat(ENGINE_FUSE, from, *name, &status);
		if (S_ISDIR(status.st_mode)) {
			AUTO_FD int below = dir_open(from, *name);
			AUTO_FD int to = dir_ensure(files, *name);
			move_in(top, below, to, depth + 1);
			unlinkat(from, *name, AT_REMOVEDIR);
		} else if (status.st_mode && rename_to_vacant(from, *name, files, *name) < 0) {
			AUTO_FREE char *text = read_note(from, *name);
			if (text && merge_note(top, files, *name, text, NULL) == 0)
				file_remove(from, *name);
		}
	}
}

static void move_in_from(int top, int files, const char *tree, const char *path)
{
	AUTO_FD int root = dir_open(AT_FDCWD, tree);
	AUTO_FD int from = root < 0 ? -1 : dir_walk(root, path, false);
	move_in(top, from, files, 0);
}

/* Releases up to 0.1.0 kept memory with each sandbox: in its store, or in the layer over its transcripts. */
static void move_in_sandboxes_own(int top, int files, const struct host_state *state, const char *name,
				  const char *session)
{
	AUTO_FREE char *store = state_store_path(session, state);
	AUTO_FREE char *stored = path_join("files", name);
	move_in_from(top, files, store, stored);
	for (enum engine engine = ENGINE_FUSE; engine <= ENGINE_KERNEL; engine++)
		vec_each(dir, &state->transcripts) {
			AUTO_FREE char *source = resolve_loosely(dir->entry->source);
			struct transcript_dir places[] = { *dir, { dir->entry, dir->entry->name, source } };
			for (size_t i = 0; i < ARRAY_LEN(places); i++) {
				AUTO_FREE char *upper = transcripts_layer(session, state, &places[i], engine);
				if (path_inside(name, places[i].name))
					move_in_from(top, files, upper, path_below(name, places[i].name));
			}
		}
}

static void merge_host_note(int top, int host, int base, int files, const char *name)
{
	AUTO_FREE char *text = read_note(host, name);
	AUTO_FREE char *known = read_note(base, name);
	if (same_text(text, known))
		return;
	if (text && merge_note(top, files, name, text, known) == 0)
		file_replace(base, name, text, strlen(text), false);
	AUTO_FREE char *own = text ? NULL : read_note(files, name);
	if (!text && (!same_text(own, known) || file_remove(files, name) == 0))
		file_remove(base, name);
}

/* host is -1 where it has no such directory. */
static void merge_host(int top, int host, int base, int files, int depth)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) notes = { 0 };
	if (base < 0 || files < 0 || depth > DEPTH_LIMIT || dir_list_apart(base, &dirs, &notes) < 0 ||
	    (host >= 0 && dir_list_apart(host, &dirs, &notes) < 0))
		return;
	strv_sort_unique(&dirs);
	strv_sort_unique(&notes);
	vec_each(name, &notes)
		merge_host_note(top, host, base, files, *name);
	vec_each(name, &dirs) {
		AUTO_FD int host_below = dir_open(host, *name);
		AUTO_FD int base_below = dir_ensure(base, *name);
		AUTO_FD int files_below = dir_ensure(files, *name);
		merge_host(top, host_below, base_below, files_below, depth + 1);
	}
}

static int copy_to_throwaway(int files, const char *path)
{
	AUTO_FD int top = dir_make_path(path) < 0 ? -1 : dir_open(AT_FDCWD, path);
	AUTO_FD int copy = top < 0 ? -1 : dir_ensure(top, "files");
	AUTO_FD int base = copy < 0 ? -1 : dir_ensure(top, "base");
	merge_host(top, files, base, copy, 0);
	return base < 0 ? -1 : 0;
}

int memory_prepare(const struct facts *facts, const struct host_state *state, const struct memory_dir *memory)
{
	const char *session = facts->session;
	AUTO_FREE char *name = name_of(state, memory);
	AUTO_FREE char *uses = path_join(session, USES);
	AUTO_FREE char *use = path_join(uses, name);
	AUTO_FREE char *path = path_join(facts->user->real_state, MEMORY);
	AUTO_FD int all = dir_make_path(path) < 0 ? -1 : dir_open_locked(AT_FDCWD, path, LOCK_EX);
	if (all < 0 || dir_make_path(uses) < 0 || (mknod(use, S_IFREG | 0600, 0) < 0 && errno != EEXIST))
		return -1;
	AUTO_FD int top = dir_ensure(all, name);
	AUTO_FD int files = top < 0 || file_open_up(top, "files", S_IRWXU) < 0 ? -1 : dir_ensure(top, "files");
	if (files < 0)
		return -1;
	move_in_sandboxes_own(top, files, state, memory->name, session);
	AUTO_FD int host = memory->source ? open(memory->source, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	AUTO_FD int base = host < 0 ? dir_open(top, "base") : dir_ensure(top, "base");
	merge_host(top, host, base, files, 0);
	AUTO_FREE char *throwaway = xasprintf("%s/" COPIES "/%s", session, name);
	if (tree_remove(AT_FDCWD, throwaway) < 0)
		return -1;
	return keeps_nothing(facts->policy) ? copy_to_throwaway(files, throwaway) : 0;
}

/* When in doubt, it is. */
static bool is_used(const struct user *user, const char *name, const struct strv *except)
{
	AUTO(strv) sessions = { 0 };
	AUTO_FD int state = dir_open(AT_FDCWD, user->real_state);
	if (state < 0 || dir_list(state, &sessions) < 0)
		return true;
	vec_each(session, &sessions) {
		AUTO_FREE char *use = xasprintf("%s/" USES "/%s", *session, name);
		if (!strv_has(except, *session) && file_exists(state, use))
			return true;
	}
	return false;
}

static bool differs_from_base(int files, int base, int depth)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) notes = { 0 };
	if (files < 0 || depth > DEPTH_LIMIT || dir_list_apart(files, &dirs, &notes) < 0)
		return true;
	vec_each(name, &notes) {
		AUTO_FD int own = file_open_regular(files, *name);
		AUTO_FD int known = file_open_regular(base, *name);
		if (own < 0 || known < 0 || file_same_data(own, known) != 1)
			return true;
	}
	vec_each(name, &dirs) {
		AUTO_FD int files_below = dir_open(files, *name);
		AUTO_FD int base_below = dir_open(base, *name);
		if (differs_from_base(files_below, base_below, depth + 1))
			return true;
	}
	return false;
}

char *memory_only_in(const struct user *user, const char *session, const struct strv *gone)
{
	AUTO(strv) leaving = { 0 };
	strv_add(&leaving, path_name(session));
	if (gone)
		strv_extend(&leaving, gone);
	AUTO(strv) names = { 0 };
	AUTO_FREE char *path = path_join(session, USES);
	AUTO_FD int uses = dir_open(AT_FDCWD, path);
	if (uses >= 0)
		dir_list(uses, &names);
	vec_each(name, &names) {
		AUTO_FREE char *place = xasprintf("%s/" MEMORY "/%s", user->real_state, *name);
		AUTO_FD int top = dir_open(AT_FDCWD, place);
		AUTO_FD int files = dir_open(top, "files");
		AUTO_FD int base = dir_open(top, "base");
		const char *end = strrchr(*name, '_');
		if (top >= 0 && end && differs_from_base(files, base, 0) && !is_used(user, *name, &leaving))
			return xstrndup(*name, (size_t)(end - *name));
	}
	return NULL;
}

void memory_remove_unused(const struct user *user)
{
	AUTO(strv) names = { 0 };
	AUTO_FREE char *path = path_join(user->real_state, MEMORY);
	AUTO_FD int all = dir_open_locked(AT_FDCWD, path, LOCK_EX);
	if (all < 0 || dir_list(all, &names) < 0)
		return;
	vec_each(name, &names)
		if (!is_used(user, *name, &(struct strv){ 0 }))
			tree_remove(all, *name);
}
