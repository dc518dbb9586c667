#include "run/agent/state_kinds.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/words.h"
#include "config/agents.h"
#include "config/profile.h"
#include "plan/host/resolve.h"
#include "run/agent/memory.h"
#include "run/agent/state.h"
#include "run/agent/transcripts.h"
#include "state/session.h"

/* One agent, with all that the profiles of its name say. The patterns are relative to any of its directories. */
struct classifier {
	struct stored_state *stored;
	const struct agents *known;
	const char *agent;
	struct strv sessions;
	struct strv keep;
	bool is_described; /* if not, only what it takes from the host is known to be no conversation */
	const char *place; /* of the tree at hand, in the session */
	const char *top;   /* its path in the agent's directory */
};

static void classifier_free(struct classifier *classifier)
{
	strv_free(&classifier->sessions);
	strv_free(&classifier->keep);
}

static void add_transcripts(struct strv *patterns, const struct state_entry *entry)
{
	AUTO(strv) words = { 0 };
	words_split(&words, entry->pattern);
	vec_each(word, &words)
		strv_take(patterns, xasprintf("/%s%s%s", entry->name, **word == '/' ? "" : "/**/", *word));
}

static void add_profile(struct classifier *self, const struct agent *agent)
{
	self->is_described |= agent->sessions.len || agent->keep.len;
	strv_extend(&self->sessions, &agent->sessions);
	strv_extend(&self->keep, &agent->keep);
	vec_each(state, &agent->states)
		vec_each(entry, &state->entries)
			if (entry->kind == ENTRY_TRANSCRIPTS)
				add_transcripts(&self->sessions, entry);
}

static const struct state_entry *find_entry(const struct classifier *self, const char *name)
{
	vec_each(agent, self->known)
		vec_each(state, &agent->states)
			vec_each(entry, &state->entries)
				if (streq(agent->name, self->agent) && fnmatch(entry->name, name, 0) == 0)
					return entry;
	return NULL;
}

/* dir is the store's files/. */
static bool is_hosts_copy(int dir, const char *name, const struct state_entry *entry)
{
	AUTO_FD int inside = entry->kind == ENTRY_COPY ? file_open_regular(dir, name) : -1;
	AUTO_FREE char *source = state_entry_source(entry, name);
	AUTO_FREE char *beside = xasprintf("../%s" STATE_GIVEN, name);
	AUTO_FD int outside = inside < 0 ? -1
					 : openat(dir, entry->by_project.len ? beside : source,
						  O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return outside >= 0 && file_same_data(inside, outside) == 1;
}

static bool is_mount_point(int dir, const char *name, const struct stat *status)
{
	AUTO_FD int below = S_ISDIR(status->st_mode) ? dir_open(dir, name) : -1;
	return below >= 0 ? dir_is_empty(below) == 1 : S_ISREG(status->st_mode) && !status->st_size;
}

static bool classify_entry(struct classifier *self, int dir, const char *path, bool is_setting, int depth);

/* Returns whether anything in it stays. */
static bool classify_directory(struct classifier *self, int dir, const char *path, bool is_setting, int depth)
{
	AUTO(strv) names = { 0 };
	bool stays = false;
	if (dir >= 0)
		dir_list(dir, &names);
	vec_each(name, &names) {
		AUTO_FREE char *child = path_join(path, *name);
		stays |= classify_entry(self, dir, child, is_setting, depth);
	}
	return stays;
}

static bool classify_entry(struct classifier *self, int dir, const char *path, bool is_setting, int depth)
{
	enum { DEPTH_LIMIT = 32 };
	struct stored_state *stored = self->stored;
	const char *name = path_name(path);
	AUTO_FREE char *place = path_join(self->place, path_below(path, self->top));
	struct stat status;
	file_status(dir, name, &status);

	const struct state_entry *entry = name == path ? find_entry(self, name) : NULL;
	if (entry && is_hosts_copy(dir, name, entry)) {
		strv_add(&stored->copies, place);
		return true;
	}
	if (entry &&
	    (entry->kind == ENTRY_LOGIN || (entry->kind != ENTRY_COPY && is_mount_point(dir, name, &status))))
		return true;
	is_setting |= entry && entry->kind != ENTRY_TRANSCRIPTS;

	bool is_dir = S_ISDIR(status.st_mode);
	bool is_session = patterns_cover(&self->sessions, path, is_dir) || (!self->is_described && !is_setting);
	bool stays = is_session || patterns_cover(&self->keep, path, is_dir);
	size_t before = stored->resettable.len;
	AUTO_FD int below = is_dir && depth < DEPTH_LIMIT ? dir_open(dir, name) : -1;
	if (is_session && !stored->sessions_of && (is_dir ? below < 0 : S_ISREG(status.st_mode) && status.st_size))
		stored->sessions_of = xstrdup(self->agent);
	if (classify_directory(self, below, path, is_setting, depth + 1) || stays)
		return true;
	while (stored->resettable.len > before)
		strv_remove(&stored->resettable, stored->resettable.len - 1);
	strv_add(&stored->resettable, place);
	return false;
}

static void classify_tree(struct classifier *self, int session, const char *place, const char *top)
{
	AUTO_FD int dir = dir_walk(session, place, false);
	self->place = place;
	self->top = top;
	classify_directory(self, dir, top, false, 0);
}

/*
 * Whether the layer is over these transcripts. Its name depends on the variables that moved the state in that run;
 * if they differ now, the start of the name has to do.
 */
static bool is_layer_of(const char *layer, const struct state_rule *state, const struct state_entry *entry,
			const struct agent *agent, const struct strv *stores)
{
	AUTO_FREE char *real = resolve_loosely(state->path);
	AUTO_FREE char *source = resolve_loosely(entry->source);
	AUTO_FREE char *dest = path_join(real, entry->name);
	AUTO_FREE char *store = state_store_path("", &(struct host_state){ agent, state, real });
	AUTO_FREE char *own = session_overlay_path("", source, dest, ENGINE_FUSE);
	*strrchr(own, '.') = '\0';
	AUTO_FREE char *start = xasprintf("%s_", entry->name);
	AUTO_FREE char *others = xasprintf("%s_", agent->name);
	size_t count = 0;
	vec_each(name, stores)
		count += text_after(*name, others) != NULL;
	bool has_moved = count > agent->states.len || !strv_has(stores, path_name(store));
	return text_after(layer, path_name(own)) || (has_moved && text_after(layer, start));
}

/* Takes the layers of its transcripts out of the list. */
static void classify_transcripts(struct classifier *self, int session, const struct agent *agent,
				 const struct strv *stores, struct strv *layers)
{
	vec_each(state, &agent->states)
		vec_each(entry, &state->entries)
			for (size_t i = layers->len; entry->kind == ENTRY_TRANSCRIPTS && i-- > 0;) {
				if (!is_layer_of(layers->items[i], state, entry, agent, stores))
					continue;
				AUTO_FREE char *upper = xasprintf("overlays/%s/upper", layers->items[i]);
				classify_tree(self, session, upper, entry->name);
				strv_remove(layers, i);
			}
}

static void list_in(int session, const char *name, struct strv *names)
{
	AUTO_FD int dir = dir_walk(session, name, false);
	if (dir >= 0)
		dir_list(dir, names);
}

/* The same for the layers that the store has a record of. */
static void classify_recorded(struct classifier *self, int session, const char *store, struct strv *layers)
{
	for (size_t i = layers->len; i-- > 0;) {
		const char *layer = layers->items[i];
		const char *engine = strrchr(layer, '.');
		AUTO_FREE char *record = xasprintf("agents/%s/%.*s" TRANSCRIPTS_RECORD, store,
						   engine ? (int)(engine - layer) : 0, layer);
		AUTO_FREE char *top = link_read(session, record);
		if (!top)
			continue;
		AUTO_FREE char *upper = xasprintf("overlays/%s/upper", layer);
		classify_tree(self, session, upper, top);
		strv_remove(layers, i);
	}
}

static void classify_store(struct stored_state *stored, const struct agents *known, int session, const char *store,
			   const struct strv *stores, struct strv *layers)
{
	const char *end = strrchr(store, '_');
	AUTO_FREE char *name = xstrndup(store, end ? (size_t)(end - store) : strlen(store));
	AUTO_FREE char *files = xasprintf("agents/%s/files", store);
	AUTO(classifier) self = { stored, known, name };
	vec_each(agent, known)
		if (streq(agent->name, name))
			add_profile(&self, agent);
	classify_tree(&self, session, files, "");
	classify_recorded(&self, session, store, layers);
	vec_each(agent, known)
		if (streq(agent->name, name))
			classify_transcripts(&self, session, agent, stores, layers);
}

void stored_state_scan(struct stored_state *stored, const struct user *user, const char *session)
{
	AUTO_FD int dir = dir_open(AT_FDCWD, session);
	AUTO(strv) stores = { 0 };
	AUTO(strv) layers = { 0 };
	list_in(dir, "agents", &stores);
	list_in(dir, "overlays", &layers);

	AUTO(policy) profiles = { .home = user->home, .cwd = user->cwd };
	AUTO(strv) broken = { 0 };
	AUTO_FREE char *own = profiles_dir(user->state);
	if (stores.len)
		agents_load(&profiles, own, true, &broken);
	vec_each(store, &stores)
		classify_store(stored, &profiles.known, dir, *store, &stores, &layers);
	if (!stored->sessions_of)
		stored->sessions_of = memory_only_in(user, session, NULL);
	vec_each(name, &layers) {
		AUTO_FREE char *path = path_join("overlays", *name);
		AUTO_FD int layer = dir_walk(dir, path, false);
		if (layer >= 0 && sandbox_dir_has_layer(layer))
			strv_take(&stored->resettable, path_join(path, "upper"));
	}
}

void stored_state_free(struct stored_state *stored)
{
	strv_free(&stored->resettable);
	strv_free(&stored->copies);
	free(stored->sessions_of);
}
