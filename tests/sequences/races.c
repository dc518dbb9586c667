/* A host that acts during the run, and kills of its processes, over random trees. */
#include "sequence.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): each sequence has a process of its own, and frees nothing */
enum { GLANCES = 200, GLANCE_MICROSECONDS = 10000 };

static struct tree renamed(struct tree tree, const char *from, const char *to)
{
	struct tree result = { calloc(1, sizeof(struct entry)), 0 };
	each_entry(entry, tree)
	{
		struct entry moved = *entry;
		if (lies_within(entry->path, from))
			moved.path = text("%s%s", to, entry->path + strlen(from));
		if (!lies_within(entry->path, to))
			add_entry(&result, moved);
	}
	return result;
}

/* The kill comes around the time of one rename, of anything, to a new name or over an old one. */
static void kill_in_rename(struct sequence *sequence, struct tree before)
{
	if (roll(sequence, 4) == 0)
		edit_inside(sequence);
	struct child run = INSIDE(sequence, edits(sequence, 's', roll(sequence, 2) ? 1 : 12), "show",
				  text("rename:%lu", sequence->seed), "wait");
	struct tree old = read_tree(run);
	const char *from = read_line(run);
	const char *to = read_line(run);
	if (!from || !to)
		errx(1, "no rename; exit status %d", finish(run));
	struct tree new = *from ? renamed(old, from, to) : old;
	struct processes processes = processes_of(run);
	fprintf(stderr, "renaming %s to %s\n", from, to);
	dprintf(run.in, "\n");
	usleep((useconds_t)roll(sequence, (size_t)100 << roll(sequence, 7)));
	const char *answer = kill_run(sequence, run, processes);

	/* Either a run or a sync may be the first to meet what the kill left. */
	struct tree seen = roll(sequence, 2) ? view(sequence) : nothing(old);
	act_fully(sequence, "--sync-out", NULL);
	struct tree after = host(sequence);
	if (seen.len)
		expect_but_times("the host gets what the sandbox has", after, seen, seen);
	if (answer && strcmp(answer, "done") == 0)
		expect_but_times("a rename that has returned stays", after, new, new);
	else if (differ(after, new))
		expect_but_times("a rename that has not happened wholly has not at all", after, old, old);
}

/* Both sides leave out what they cannot read, since opening it up would be an edit. */
static struct tree await_view(struct sequence *sequence, struct child run)
{
	struct child look = start(ARGV(sequence->trees, "humble", "follow"));
	dprintf(look.in, "g");
	struct tree wanted = tree_from(look);
	for (int left = GLANCES;; left--) {
		dprintf(run.in, "g");
		struct tree seen = read_tree(run);
		if (!differ(seen, wanted))
			return seen;
		if (!left)
			expect_but_times("the host's edits show inside", seen, wanted, wanted);
		usleep(GLANCE_MICROSECONDS);
	}
}

/* Whether the host has changed an entry at, above or below path whose bytes the sandbox cannot have read. */
static bool is_near_unread(const char *path, struct tree before, struct tree edited, struct tree shown)
{
	each_entry(entry, edited)
	{
		const char *content = find(shown, entry->path)->content;
		bool was_read = S_ISREG(entry->mode) && strchr(content, '<');
		if (!S_ISDIR(entry->mode) && !was_read &&
		    strcmp(entry->stamp, find(before, entry->path)->stamp) != 0 &&
		    (lies_within(path, entry->path) || lies_within(entry->path, path)))
			return true;
	}
	return false;
}

/* The host edits, the sandbox reads the result clearly later, and only then edits the same tree. */
static void host_edits_first(struct sequence *sequence, struct tree before)
{
	struct child run = INSIDE(sequence, "follow", edits(sequence, 's', 16), "show", "wait");
	await_view(sequence, run);
	struct tree edited = edit_host(sequence, 10);
	await_view(sequence, run);
	await_bases(sequence);
	usleep(CLEARLY_LATER_MICROSECONDS);
	struct tree shown = await_view(sequence, run);
	dprintf(run.in, "\n");
	struct tree seen = read_tree(run);
	await_bases(sequence);
	end_run(sequence, run, roll(sequence, 2));

	bool all_done = act(sequence, "--sync-out", NULL);
	struct tree after = host(sequence);
	const struct tree sides[] = { seen, after };
	for (size_t i = 0; i < COUNT(sides); i++)
		each_entry(entry, sides[i])
		{
			const struct entry *wanted = find(seen, entry->path);
			const struct entry *got = find(after, entry->path);
			/* A host's chmod that made a file unreadable is merged with the sandbox's new contents. */
			bool may_differ = !all_done || strcmp(wanted->content, got->content) == 0;
			if (!alike(wanted, got) &&
			    !(may_differ && is_near_unread(entry->path, before, edited, shown)))
				fail_at("an edit of what the sandbox has read is applied", entry->path, after,
					seen);
		}
	expect_kept('s', seen, before, after, all_done ? after : view(sequence));
}

void play_races(struct sequence *sequence)
{
	void (*const rounds[])(struct sequence *, struct tree) = { kill_in_rename, host_edits_first,
								   host_edits_last };
	size_t round = sequence->seed % (COUNT(rounds) + 2);
	if (round >= COUNT(rounds)) {
		play_saves(sequence);
		return;
	}
	populate(sequence);
	rounds[round](sequence, host(sequence));
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
