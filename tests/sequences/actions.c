/* The edits, looks and actions that every kind of sequence is made of. */
#include "sequence.h"

#include <err.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): each sequence has a process of its own, and frees nothing */
const char *edits(struct sequence *sequence, char side, size_t most)
{
	return text("edit:%c:%lu:%zu", side, sequence->seed * 100 + sequence->edits++, 1 + roll(sequence, most));
}

struct tree host(struct sequence *sequence)
{
	return tree_from(start(ARGV(sequence->trees, "pry", "show")));
}

struct tree view(struct sequence *sequence)
{
	return tree_from(INSIDE(sequence, "show"));
}

struct tree edit_host(struct sequence *sequence, size_t most)
{
	return tree_from(start(ARGV(sequence->trees, edits(sequence, 'h', most), "pry", "show")));
}

struct tree edit_inside(struct sequence *sequence)
{
	return tree_from(INSIDE(sequence, edits(sequence, 's', 16), "show"));
}

/* Where file times are coarse, the edits so far must not seem to fall in the next run. */
void let_clock_tick(void)
{
	usleep(10000);
}

/* On the kernel engine whatever comes within moments of the sandbox's write may count as having raced it. */
void await_bases(const struct sequence *sequence)
{
	if (sequence->on_kernel)
		usleep(CLEARLY_LATER_MICROSECONDS);
}

void populate(struct sequence *sequence)
{
	succeed(start(ARGV(sequence->trees, edits(sequence, 'h', 30), edits(sequence, 'h', 30))));
	let_clock_tick();
}

const char *pick_filter(struct sequence *sequence)
{
	static const char *const patterns[] = { "a",    "b",      "c",     "/a",    "/d",
						"/*/a", "/*/*/*", "[a-c]", "[de]/", "/*/[b-e]" };
	const char *option = roll(sequence, 2) ? "only" : "exclude";
	return text("--sync-%s=%s", option, patterns[roll(sequence, COUNT(patterns))]);
}

/* Returns whether all was done. */
bool act(struct sequence *sequence, const char *action, const char *option)
{
	int status = finish(start(ARGV(AGENTWRAP(sequence), action, option)));
	if (status != 0 && status != 1)
		errx(1, "exit status %d", status);
	return status == 0;
}

void act_fully(struct sequence *sequence, const char *action, const char *option)
{
	if (!act(sequence, action, option))
		errx(1, "not all was done");
}

void expect_in_sync(struct sequence *sequence)
{
	act_fully(sequence, "--check-diff", "--exit-code");
	expect("with nothing pending the sandbox is the project", view(sequence), host(sequence));
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
