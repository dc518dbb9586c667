/* An action that is killed, or finds the disk full, at one of its system calls. */
#include "sequence.h"

#include <err.h>
#include <string.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): each sequence has a process of its own, and frees nothing */
enum { NOT_REACHED = 99, OWN_FAILURE = 125, KILLED = 128 + 9 };

/* A sync, with the host and the view before it and after it. */
struct transition {
	const char *action;
	const char *filter;
	const char *manner;
	bool undoing; /* it is the undo that is cut */
	struct tree host[2];
	struct tree view[2];
};

static bool is_state(const struct transition *sync, int state, struct tree host_now, struct tree view_now)
{
	return !difference(host_now, sync->host[state], nothing(host_now)) &&
	       !difference(view_now, sync->view[state], sync->host[0]);
}

static int expect_a_state(struct sequence *sequence, const struct transition *sync)
{
	struct tree host_now = host(sequence);
	struct tree view_now = view(sequence);
	int state = is_state(sync, 1, host_now, view_now);
	if (!state) {
		expect("the host is as before the sync, since it is not as after it", host_now, sync->host[0]);
		expect_but_times("the view is as before the sync", view_now, sync->view[0], sync->host[0]);
	}
	return state;
}

static void expect_whole_files(struct tree got, const struct transition *sync)
{
	each_entry(entry, got) if (!S_ISDIR(entry->mode) && !strstr(entry->path, ".agentwrap-") &&
				   !alike(entry, find(sync->host[0], entry->path)) &&
				   !alike(entry, find(sync->host[1], entry->path)))
		fail_at("each file is wholly old or wholly new", entry->path, got, sync->host[1]);
}

/* Starts and ends before the sync. Returns whether the action made that many calls. */
static bool cut(struct sequence *sequence, const struct transition *sync, size_t call)
{
	if (sync->undoing)
		act_fully(sequence, sync->action, sync->filter);
	int status =
		finish(start(ARGV(sequence->interrupt, sync->manner, text("%zu", call), AGENTWRAP(sequence),
				  sync->undoing ? "--undo" : sync->action, sync->undoing ? NULL : sync->filter)));
	if (status != 0 && status != NOT_REACHED && status != OWN_FAILURE && status != KILLED)
		errx(1, "exit status %d", status);
	expect_whole_files(host(sequence), sync);
	if (roll(sequence, 3) == 0)
		finish(start(ARGV(sequence->interrupt, "kill", text("%zu", 1 + roll(sequence, 40)),
				  AGENTWRAP(sequence), "--check-diff")));
	act_fully(sequence, "--check-diff", NULL);

	int state = expect_a_state(sequence, sync);
	if ((status == 0 || status == NOT_REACHED) && state == sync->undoing)
		errx(1, "the action succeeded without effect");
	if (state) {
		act_fully(sequence, "--undo", NULL);
		if (expect_a_state(sequence, sync))
			errx(1, "undo has no effect");
	}
	return status != NOT_REACHED;
}

void play_cuts(struct sequence *sequence, bool everywhere)
{
	static const char *const manners[] = { "kill", "fail", "fill" };
	populate(sequence);
	struct transition sync = { .action = sequence->seed / 2 % 2 ? "--sync-in" : "--sync-out",
				   .manner = manners[sequence->seed / 4 % COUNT(manners)],
				   .undoing = sequence->seed % 2,
				   .host = { host(sequence) } };
	do {
		edit_inside(sequence);
		sync.view[0] = view(sequence);
		sync.filter = roll(sequence, 2) ? NULL : pick_filter(sequence);
		act_fully(sequence, sync.action, sync.filter);
		sync.host[1] = host(sequence);
		sync.view[1] = view(sequence);
	} while (!differ(sync.host[0], sync.host[1]) && !differ(sync.view[0], sync.view[1]));
	act_fully(sequence, "--undo", NULL);

	size_t call = 0;
	size_t cuts = 0;
	while (cut(sequence, &sync, call += everywhere ? 1 : 1 + roll(sequence, 60)))
		cuts++;
	act_fully(sequence, "--sync-out", NULL);
	expect_but_times("a further sync works", host(sequence), sync.view[0], sync.host[0]);
	expect_in_sync(sequence);
	printf("seed %lu: %s at %zu calls of %s%s\n", sequence->seed, sync.manner, cuts,
	       sync.undoing ? "the undo of " : "", sync.action);
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
