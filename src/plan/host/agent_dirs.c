#include "plan/host/agent_dirs.h"

#include <fnmatch.h>
#include <limits.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/utf8.h"
#include "base/words.h"

/* Each is a mount. The directories in which the run starts come first, and are not held to this. */
enum { DIRECTORY_LIMIT = 16 };

/* A path as it goes into a name. Such agents are written in JavaScript, so this counts in units of UTF-16. */
struct spelling {
	struct buf text;
	uint32_t hash; /* of the path: each unit is added to 31 times the sum so far */
};

static void spelling_free(struct spelling *spelling)
{
	buf_free(&spelling->text);
}

static void spell(struct spelling *out, const char *keeps, const char *path)
{
	enum { PLANE = 0x10000, HIGH = 0xd800, LOW = 0xdc00, HALF = 0x400, FACTOR = 31 };
	for (size_t len, left = strlen(path); left; path += len, left -= len) {
		uint32_t code = 0;
		len = utf8_decode(path, left, &code);
		len += !len;
		/* No glob lists a character beyond ASCII, so any one of those stands for all. */
		if (*path != '/' &&
		    (!keeps || fnmatch(keeps, (char[]){ (char)(len == 1 ? *path : '\x7f'), 0 }, 0) == 0))
			buf_add(&out->text, path, len);
		else
			buf_puts(&out->text, code < PLANE ? "-" : "--");
		if (code >= PLANE)
			out->hash = out->hash * FACTOR + HIGH + (code - PLANE) / HALF;
		out->hash = out->hash * FACTOR + (code < PLANE ? code : LOW + code % HALF);
	}
}

static void add_base36(struct buf *out, uint32_t number)
{
	static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyz";
	if (number >= strlen(digits))
		add_base36(out, number / (uint32_t)strlen(digits));
	buf_add(out, &digits[number % strlen(digits)], 1);
}

static char *name_for(const struct project_layout *layout, const char *path)
{
	AUTO(spelling) spelling = { 0 };
	spell(&spelling, layout->keeps, path);
	if (layout->limit && spelling.text.len > (size_t)layout->limit) {
		buf_truncate(&spelling.text, (size_t)layout->limit);
		buf_puts(&spelling.text, "-");
		add_base36(&spelling.text, spelling.hash > INT32_MAX ? -spelling.hash : spelling.hash);
	}
	return words_fill(layout->dir, ARGV(PROJECT_MARK, buf_text(&spelling.text)));
}

/* How the names for a directory and for all below it start. */
static char *prefix_for(const struct project_layout *layout, const char *path)
{
	AUTO(spelling) spelling = { 0 };
	spell(&spelling, layout->keeps, path);
	return xasprintf("%.*s%s", (int)(strstr(layout->dir, PROJECT_MARK) - layout->dir), layout->dir,
			 buf_text(&spelling.text));
}

static void list_directories(const char *path, struct strv *names)
{
	AUTO(strv) others = { 0 };
	AUTO_FD int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir >= 0)
		dir_list_apart(dir, names, &others);
}

/* A name does not tell ~/app/2 from ~/app-2. This adds each directory below dir that has one of the names. */
static void find_owners(const struct project_layout *layout, const struct strv *names, const char *dir,
			struct strv *owners)
{
	AUTO(strv) children = { 0 };
	list_directories(dir, &children);
	vec_each(child, &children) {
		AUTO_FREE char *path = path_join(dir, *child);
		AUTO_FREE char *prefix = prefix_for(layout, path);
		const char *nearest = strv_ceiling(names, prefix);
		if (!nearest || !text_after(nearest, prefix))
			continue;
		AUTO_FREE char *name = name_for(layout, path);
		AUTO_FREE char *below = xasprintf("%s-", prefix);
		if (strv_has_sorted(names, name))
			strv_add(owners, path);
		nearest = strv_ceiling(names, below);
		if (nearest && text_after(nearest, below))
			find_owners(layout, names, path, owners);
	}
}

static struct transcript_dir *find_dir(const struct host_state *state, const struct state_entry *entry,
				       const char *name)
{
	vec_each(dir, &state->transcripts)
		if (dir->entry == entry && streq(path_below(dir->name, entry->name), name))
			return dir;
	return NULL;
}

static void add_dir(const struct facts *facts, struct host_state *state, const struct state_entry *entry,
		    const char *name, const char *owner)
{
	AUTO_FREE char *source = path_join(entry->source, name);
	if (strlen(name) <= NAME_MAX && !find_dir(state, entry, name) && !facts_withholds(facts, source))
		vec_push(&state->transcripts,
			 (struct transcript_dir){ entry, path_join(entry->name, name), resolve_loosely(source),
						  owner ? xstrdup(owner) : NULL, !owner && entry->layout.field });
}

void agent_dirs_add_named(const struct facts *facts, struct host_state *state, const struct state_entry *entry,
			  const struct strv *names)
{
	AUTO(strv) owners = { 0 };
	if (names->len)
		find_owners(&entry->layout, names, "/", &owners);
	strv_sort(&owners);
	vec_each(owner, &owners) {
		AUTO_FREE char *name = name_for(&entry->layout, *owner);
		if (path_within_any(*owner, facts->projects) && state->transcripts.len < DIRECTORY_LIMIT)
			add_dir(facts, state, entry, name, *owner);
	}
	vec_each(owner, &owners) {
		AUTO_FREE char *name = name_for(&entry->layout, *owner);
		struct transcript_dir *dir = find_dir(state, entry, name);
		if (dir && !path_within_any(*owner, facts->projects))
			dir->is_mixed = true;
	}
}

static void gather_named(const struct facts *facts, struct host_state *state, const struct state_entry *entry,
			 const struct strv *starts)
{
	AUTO(strv) all = { 0 };
	AUTO(strv) names = { 0 };
	list_directories(entry->source, &all);
	vec_each(start, starts) {
		AUTO_FREE char *prefix = prefix_for(&entry->layout, *start);
		strv_take(&names, name_for(&entry->layout, *start));
		add_dir(facts, state, entry, *vec_last(&names), *start);
		vec_each(name, &all)
			if (text_after(*name, prefix))
				strv_add(&names, *name);
	}
	strv_sort_unique(&names);
	agent_dirs_add_named(facts, state, entry, &names);
}

static const struct transcript_dir *dir_of(const struct host_state *state, const struct state_entry *entry,
					   const char *owner)
{
	vec_each(dir, &state->transcripts)
		if (dir->entry == entry && same_text(dir->owner, owner))
			return dir;
	return NULL;
}

/* The marker says whose it is, so any name will do that is free and that the agent takes for one of its own. */
static char *free_name(const struct strv *taken, const char *owner)
{
	enum { STEM_LIMIT = 64 };
	AUTO(spelling) spelling = { 0 };
	AUTO_FREE char *lower = text_lower(path_name(owner));
	spell(&spelling, "[a-z0-9]", lower);
	char *name = xasprintf("%.*s", STEM_LIMIT, buf_text(&spelling.text));
	for (size_t i = 1; strv_has(taken, name); i++)
		replace_text(&name, xasprintf("%.*s-%zu", STEM_LIMIT, buf_text(&spelling.text), i));
	return name;
}

static void gather_marked(const struct facts *facts, struct host_state *state, const struct state_entry *entry,
			  const struct strv *starts)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int top = open(entry->source, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (top >= 0)
		dir_list(top, &names);
	vec_each(name, &names) {
		AUTO_FREE char *marker = path_join(*name, entry->layout.marker);
		AUTO_FREE char *text = file_read_text(top, marker);
		const char *owner = text ? text_trim(text) : "";
		if (strv_has(starts, owner) ||
		    (path_within_any(owner, facts->projects) && state->transcripts.len < DIRECTORY_LIMIT))
			add_dir(facts, state, entry, *name, owner);
	}
	vec_each(start, starts) {
		if (dir_of(state, entry, *start))
			continue;
		strv_take(&names, free_name(&names, *start));
		add_dir(facts, state, entry, *vec_last(&names), *start);
	}
}

static void add_memory(const struct facts *facts, struct host_state *state, const char *name, const char *owner,
		       bool is_on_host)
{
	AUTO_FREE char *source = path_join(state->real, name);
	vec_each(memory, &state->memory)
		if (streq(memory->name, name))
			return;
	if (!facts_withholds(facts, source))
		vec_push(&state->memory, (struct memory_dir){ xstrdup(name), is_on_host ? take_ptr(&source) : NULL,
							      xstrdup(owner) });
}

static void add_memory_of(const struct facts *facts, struct host_state *state, const struct state_entry *entry,
			  const char *dir, const char *owner)
{
	vec_each(place, &state->rule->memory) {
		AUTO_FREE char *name = words_fill(*place, ARGV(PROJECT_MARK, dir));
		if (strstr(*place, PROJECT_MARK) && path_inside(*place, entry->name))
			add_memory(facts, state, name, owner, true);
	}
}

void agent_dirs_list_main_trees(const struct facts *facts, struct strv *trees)
{
	vec_each(git_dir, &facts->git_dirs)
		if (streq(path_name(*git_dir), ".git"))
			strv_take(trees, path_parent(*git_dir));
}

static void gather_entry(const struct facts *facts, struct host_state *state, const struct state_entry *entry)
{
	AUTO(strv) starts = { 0 };
	AUTO(strv) trees = { 0 };
	strv_extend(&starts, facts->projects);
	if (path_within_any(facts->user->cwd, facts->projects) && !strv_has(&starts, facts->user->cwd))
		strv_add(&starts, facts->user->cwd);
	if (entry->layout.marker) {
		gather_marked(facts, state, entry, &starts);
	} else if (entry->layout.dir) {
		gather_named(facts, state, entry, &starts);
		agent_dirs_list_main_trees(facts, &trees);
	} else {
		add_dir(facts, state, entry, "", NULL);
	}
	vec_each(dir, &state->transcripts)
		if (dir->entry == entry && dir->owner && strv_has(&starts, dir->owner))
			add_memory_of(facts, state, entry, path_name(dir->name), dir->owner);
	vec_each(tree, &trees) {
		AUTO_FREE char *name = name_for(&entry->layout, *tree);
		add_memory_of(facts, state, entry, name, *tree);
	}
}

void agent_dirs_gather(const struct facts *facts, struct host_state *state)
{
	vec_each(entry, &state->rule->entries)
		if (entry->kind == ENTRY_TRANSCRIPTS && !facts_withholds(facts, entry->source))
			gather_entry(facts, state, entry);

	AUTO(strv) projects = { 0 };
	strv_extend(&projects, facts->projects);
	strv_sort(&projects);
	AUTO_FREE char *owner = words_join(&projects, "\n");
	vec_each(place, &state->rule->memory)
		if (!strstr(*place, PROJECT_MARK))
			add_memory(facts, state, *place, owner, false);
}
