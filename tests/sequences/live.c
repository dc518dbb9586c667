/* Syncs, discards, restores and undos of a sandbox that keeps editing, with host edits and kills mixed in. */
#include "sequence.h"

#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): each sequence has a process of its own, and frees nothing */
enum { GLANCES = 500, GLANCE_MICROSECONDS = 10000 };

struct game {
	struct sequence *sequence;
	struct child run;
	struct tree seen; /* what the sandbox has, by its own edits */
	bool may_conflict;
};

static void tell(struct game *game, const char *verb)
{
	fprintf(stderr, "inside: %s\n", verb);
	dprintf(game->run.in, "%s\n", verb);
}

static struct tree look(struct game *game, const char *verb)
{
	dprintf(game->run.in, "%s\n", verb);
	return read_tree(game->run);
}

static void edit(struct game *game)
{
	tell(game, edits(game->sequence, 's', 12));
	game->seen = look(game, "glance");
	await_bases(game->sequence);
}

static void expect_same(const char *claim, struct tree got, struct tree wanted)
{
	expect_but_times(claim, got, wanted, wanted);
}

/* What the host has done takes a moment to show. */
static void await_view(struct game *game, const char *claim, struct tree wanted)
{
	struct tree got = look(game, "glance");
	for (int left = GLANCES; left && difference(got, wanted, wanted); left--) {
		usleep(GLANCE_MICROSECONDS);
		got = look(game, "glance");
	}
	expect_same(claim, got, wanted);
	game->seen = got;
}

/*
 * Replacing what the host has just written and nobody has read, such as a link, is a conflict. So is, on the kernel
 * engine, a write that has raced a sync's, which any may have on a busy machine. A link that leads in a circle is
 * held.
 */
static void sync_all(struct game *game)
{
	if (!act(game->sequence, "--sync-out", game->may_conflict ? "--force" : NULL))
		act_fully(game->sequence, "--sync-out", "--sync-risky");
	expect_same("the host gets what the sandbox has", host(game->sequence), game->seen);
}

static void apply(struct game *game)
{
	struct tree before = host(game->sequence);
	edit(game);
	sync_all(game);
	await_view(game, "a sync leaves the view alone", game->seen);
	if (!difference(before, game->seen, game->seen) || roll(game->sequence, 2))
		return;
	if (roll(game->sequence, 2))
		edit(game);
	act(game->sequence, "--undo", NULL);
	expect_same("undo restores the host", host(game->sequence), before);
	await_view(game, "undoing a sync leaves the view alone", game->seen);
}

static void discard(struct game *game)
{
	struct tree before = host(game->sequence);
	edit(game);
	struct tree seen = game->seen;
	act_fully(game->sequence, "--sync-in", NULL);
	expect("discarding leaves the host alone", host(game->sequence), before);
	await_view(game, "after a discard the sandbox is the project", before);
	if (!difference(before, seen, seen) || roll(game->sequence, 2))
		return;
	act_fully(game->sequence, "--undo", NULL);
	await_view(game, "undo restores the sandbox", seen);
}

static void sync_part(struct game *game)
{
	struct tree before = host(game->sequence);
	edit(game);
	if (roll(game->sequence, 2)) {
		act(game->sequence, "--sync-out", pick_filter(game->sequence));
		await_view(game, "a partial sync leaves the view alone", game->seen);
		return;
	}
	act_fully(game->sequence, "--sync-in", pick_filter(game->sequence));
	struct tree seen = look(game, "show");
	expect_one_or_other(seen, before, game->seen);
	game->seen = seen;
}

static void restore(struct game *game)
{
	struct tree before = host(game->sequence);
	unsigned label = game->sequence->edits;
	edit(game);
	struct tree saved = game->seen;
	act_fully(game->sequence, text("--snapshot=s%u", label), NULL);
	edit(game);
	struct tree seen = game->seen;
	act_fully(game->sequence, text("--restore=s%u", label), NULL);
	expect("a restore leaves the host alone", host(game->sequence), before);
	await_view(game, "a restore brings back what the sandbox had", saved);
	if (roll(game->sequence, 2))
		return;
	act_fully(game->sequence, "--undo", NULL);
	await_view(game, "undoing a restore brings back the later edits", seen);
}

static void follow_host(struct game *game)
{
	sync_all(game);
	game->may_conflict = true;
	await_view(game, "the host's edits show inside", edit_host(game->sequence, 8));
	act_fully(game->sequence, "--check-diff", "--exit-code");
	usleep(CLEARLY_LATER_MICROSECONDS);
	game->seen = look(game, "show");
}

/* A new entry that the sandbox deletes during its sync shows again, as the host's, until that sync has ended. */
static struct tree without_deleted(struct game *game, struct tree before)
{
	struct tree hosts = host(game->sequence);
	struct tree now = look(game, "glance");
	struct tree left = { game->seen.entries, 0 };
	each_entry(entry, game->seen)
	{
		const struct entry *applied = find(hosts, entry->path);
		if (find(now, entry->path)->mode || !applied->mode || find(before, entry->path)->mode ||
		    strtoull(entry->stamp, NULL, 10) != strtoull(applied->stamp, NULL, 10))
			left.entries[left.len++] = *entry;
	}
	return left;
}

/* The sandbox edits while a sync is under way, which may be killed. */
static void race(struct game *game)
{
	struct tree before = host(game->sequence);
	edit(game);
	struct child sync = start(ARGV(AGENTWRAP(game->sequence), "--sync-out"));
	usleep((useconds_t)roll(game->sequence, (size_t)1000 << roll(game->sequence, 7)));
	edit(game);
	if (roll(game->sequence, 2))
		kill(sync.pid, SIGKILL);
	finish(sync);
	act(game->sequence, "--import", NULL); /* It waits for the other to be finished or rolled back. */
	await_view(game, "a sync leaves the sandbox's edits alone", without_deleted(game, before));
}

void play_live(struct sequence *sequence)
{
	void (*const rounds[])(struct game *) = { apply, discard, sync_part, restore, follow_host, race };
	/* A look inside would open up what cannot be read, and so edit it in a race with the host. */
	setenv("TREES_LIVE", "1", 1);
	populate(sequence);
	struct game game = { sequence, INSIDE(sequence, "obey"), .may_conflict = sequence->on_kernel };
	game.seen = look(&game, "show");
	for (size_t left = 2 + roll(sequence, 3); left; left--)
		rounds[roll(sequence, COUNT(rounds))](&game);

	end_run(sequence, game.run, roll(sequence, 3) == 0);
	sync_all(&game);
	expect_in_sync(sequence);
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */
