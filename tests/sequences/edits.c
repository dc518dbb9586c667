/* Syncs, whole and partial, and their undoing, with the host's own edits mixed in. */
#include "sequence.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): each sequence has a process of its own, and frees nothing */
static struct tree edit_in_runs(struct sequence *sequence)
{
	while (roll(sequence, 3) == 0)
		edit_inside(sequence);
	return edit_inside(sequence);
}

static void whole_syncs(struct sequence *sequence, struct tree before)
{
	struct tree seen = edit_in_runs(sequence);
	expect("a run leaves the host alone", host(sequence), before);
	if (act(sequence, "--check-diff", "--exit-code") == differ(seen, before))
		errx(1, "the review is wrong about whether anything changed");
	if (!differ(seen, before))
		return;

	bool out = roll(sequence, 3);
	act_fully(sequence, out ? "--sync-out" : "--sync-in", NULL);
	expect_but_times("the host is the side that was chosen", host(sequence), out ? seen : before,
			 out ? before : nothing(before));
	expect_in_sync(sequence);
	act_fully(sequence, "--undo", NULL);
	expect("undo restores the host", host(sequence), before);
	expect_but_times("undo restores the sandbox", view(sequence), seen, before);
	act_fully(sequence, "--sync-out", NULL);
	expect_but_times("what was undone can be applied", host(sequence), seen, before);
}

void expect_one_or_other(struct tree got, struct tree a, struct tree b)
{
	each_entry(entry, got) if (!alike(entry, find(a, entry->path)) && !alike(entry, find(b, entry->path)))
		fail_at("each entry is wholly one side's", entry->path, got, a);
	each_entry(entry, a) if (alike(entry, find(b, entry->path)) && !alike(entry, find(got, entry->path)))
		fail_at("what both sides have stays", entry->path, got, a);
}

static void partial_syncs(struct sequence *sequence, struct tree before)
{
	struct tree seen = edit_in_runs(sequence);
	for (int round = 0; round < 2; round++) {
		bool out = roll(sequence, 2);
		act_fully(sequence, out ? "--sync-out" : "--sync-in", pick_filter(sequence));
		struct tree host_now = host(sequence);
		struct tree seen_now = view(sequence);
		expect_one_or_other(out ? host_now : seen_now, before, seen);
		if (out)
			expect_but_times("a partial sync leaves the view alone", seen_now, seen, before);
		else
			expect("discarding leaves the host alone", host_now, before);

		if ((differ(host_now, before) || differ(seen_now, seen)) && roll(sequence, 2)) {
			act_fully(sequence, "--undo", NULL);
			expect("undo restores the host", host(sequence), before);
			expect_but_times("undo restores the sandbox", view(sequence), seen, before);
			continue;
		}
		before = host_now;
		seen = seen_now;
	}
	act_fully(sequence, "--sync-out", NULL);
	expect_but_times("the rest can be applied", host(sequence), seen, before);
}

static void undo_after_a_run(struct sequence *sequence, struct tree before)
{
	struct tree first = edit_in_runs(sequence);
	bool out = roll(sequence, 2);
	if (!differ(first, before))
		return;
	act_fully(sequence, out ? "--sync-out" : "--sync-in", NULL);
	struct tree second = edit_inside(sequence);
	act(sequence, "--undo", NULL);
	expect("undo restores the host", host(sequence), before);

	struct tree seen = view(sequence);
	expect_kept('s', second, before, seen, seen);
	if (out)
		expect_but_times("undoing a --sync-out leaves the view alone", seen, second, second);
	act_fully(sequence, "--sync-out", NULL);
	expect_but_times("what was undone can be applied", host(sequence), seen, before);
}

static void undo_after_host_edits(struct sequence *sequence, struct tree before)
{
	struct tree seen = edit_in_runs(sequence);
	act_fully(sequence, roll(sequence, 3) ? "--sync-out" : "--sync-in", NULL);
	struct tree edited = edit_host(sequence, 8);
	if (!differ(seen, before))
		return;
	act(sequence, "--undo", NULL);
	act(sequence, "--sync-out", NULL);
	struct tree after = host(sequence);
	expect_kept('h', edited, before, after, after);
	expect_kept('s', seen, before, after, view(sequence));
	act_fully(sequence, "--sync-in", NULL);
}

/* Whether an entry of a at, above or below path is not the same in b. */
static bool touched_near(const char *path, struct tree a, struct tree b)
{
	each_entry(entry, a)
	{
		const struct entry *other = find(b, entry->path);
		if ((lies_within(path, entry->path) || lies_within(entry->path, path)) &&
		    (!alike(entry, other) || strcmp(entry->stamp, other->stamp) != 0))
			return true;
	}
	return false;
}

struct three_ways {
	struct tree base;
	struct tree ours;
	struct tree theirs;
	struct tree result;
};

static void expect_weighed(const struct three_ways *ways, const char *path)
{
	const struct entry *base = find(ways->base, path);
	const struct entry *ours = find(ways->ours, path);
	const struct entry *theirs = find(ways->theirs, path);
	const struct entry *result = find(ways->result, path);
	if (!touched_near(path, ways->base, ways->theirs) && !touched_near(path, ways->theirs, ways->base)) {
		if (!alike(result, ours))
			fail_at("an unrelated host edit is no conflict", path, ways->result, ways->ours);
		return;
	}
	bool may_merge = S_ISREG(base->mode) && S_ISREG(ours->mode) && S_ISREG(theirs->mode);
	bool hosts_counts = alike(ours, base) || (!alike(theirs, base) && !may_merge);
	if (hosts_counts && theirs->mode && !S_ISDIR(theirs->mode) && !alike(result, theirs))
		fail_at("the host's version stays", path, ways->result, ways->theirs);
}

static void resolve(struct sequence *sequence, struct tree edited, struct tree seen)
{
	if (roll(sequence, 2)) {
		struct tree before = host(sequence);
		act_fully(sequence, "--sync-out", "--force");
		struct tree forced = host(sequence);
		expect_kept('s', seen, edited, forced, forced);
		if (differ(forced, before) && roll(sequence, 2)) {
			act_fully(sequence, "--undo", NULL);
			expect("undo restores what --force replaced", host(sequence), before);
			act_fully(sequence, "--sync-in", NULL);
		}
	} else {
		act_fully(sequence, "--sync-in", NULL);
	}
	expect_in_sync(sequence);
}

/* The host edits once the sandbox has, while the run goes on or after it. The run may be killed. */
void host_edits_last(struct sequence *sequence, struct tree before)
{
	struct three_ways ways = { .base = before };
	struct child run = INSIDE(sequence, edits(sequence, 's', 16), "show", "wait");
	bool during = roll(sequence, 2);
	ways.ours = read_tree(run);
	await_bases(sequence);
	if (during)
		ways.theirs = edit_host(sequence, 10);
	end_run(sequence, run, roll(sequence, 2));
	if (!during)
		ways.theirs = edit_host(sequence, 10);

	act(sequence, "--sync-out", NULL);
	ways.result = host(sequence);
	each_entry(entry, ways.ours) expect_weighed(&ways, entry->path);
	each_entry(entry, ways.theirs) expect_weighed(&ways, entry->path);
	expect_kept('h', ways.theirs, before, ways.result, ways.result);
	expect_kept('s', ways.ours, before, ways.result, view(sequence));
	if (differ(ways.result, ways.theirs) && roll(sequence, 2)) {
		act_fully(sequence, "--undo", NULL);
		expect("undo restores the host", host(sequence), ways.theirs);
		act(sequence, "--sync-out", NULL);
		expect_but_times("a sync that was undone does the same again", host(sequence), ways.result,
				 ways.result);
	}
	resolve(sequence, before, ways.ours);
}

/* The host edits between two runs, and in the second before the sandbox does. */
static void host_edits_between(struct sequence *sequence, struct tree before)
{
	edit_inside(sequence);
	edit_host(sequence, 6);
	struct child run = INSIDE(sequence, "show", "wait", edits(sequence, 's', 12), "glance");
	struct tree shown = read_tree(run);
	struct tree edited = edit_host(sequence, 6);
	dprintf(run.in, "\n");
	struct tree seen = tree_from(run);

	act(sequence, "--sync-out", roll(sequence, 3) ? NULL : pick_filter(sequence));
	struct tree after = host(sequence);
	struct tree pending = view(sequence);
	struct tree unseen = { calloc(1, sizeof(struct entry)), 0 };
	each_entry(entry, edited) if (!alike(entry, find(shown, entry->path)) &&
				      !alike(entry, find(before, entry->path)) &&
				      !alike(entry, find(seen, entry->path))) add_entry(&unseen, *entry);
	/* A line that the sandbox has moved to another file may wait there, in a conflict. */
	each_entry(entry, unseen) for (const char *token = entry->content; (token = strchr(token, '<'));
				       token++) if (!has_token(before, token) && !has_token(shown, token) &&
						    !has_token(after, token) && !has_token(pending, token))
		errx(1, "lost: %.*s from %s", TOKEN_LEN, token, entry->path);
	expect_kept('s', seen, before, after, pending);
	resolve(sequence, before, seen);
}

void play_edits(struct sequence *sequence)
{
	void (*const rounds[])(struct sequence *, struct tree) = {
		whole_syncs,     partial_syncs,   undo_after_a_run,   undo_after_host_edits,
		host_edits_last, host_edits_last, host_edits_between, partial_syncs,
	};
	populate(sequence);
	rounds[sequence->seed % COUNT(rounds)](sequence, host(sequence));
	if (roll(sequence, 3) == 0)
		rounds[roll(sequence, COUNT(rounds))](sequence, host(sequence));
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
