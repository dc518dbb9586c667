/*
 * sequences KIND FIRST-SEED COUNT   Holds agentwrap to "no work is lost", over seeded random edits.
 *
 *   edits     syncs, whole and partial, and their undoing, with the host's own edits mixed in
 *   races     the host acts during the run, and any of the run's processes may be killed
 *   live      syncs, discards and undos while the run goes on, with the host's edits and kills mixed in
 *   cuts      one action of each sequence is killed, or finds the disk full, at a few of its system calls
 *   sweeps    the same, at every one of them in turn
 *
 * For the last two, each four seeds from 0 cut --sync-out, its undo, --sync-in and its undo; and the fours take
 * turns at the manners of tests/tools/interrupt: kill, fail, fill.
 *
 * It works in the directory "sequence" in the working directory, and leaves a failed one there. AGENTWRAP names the
 * binary and ENGINE the engine; STATE_PARENT, if set, is where the state goes, such as another file system.
 * Each kind has its file in tests/sequences. A seed fixes the edits, but not who wins a race.
 */
#include "../sequences/sequence.h"

#include <err.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STUCK_SECONDS = 60 };

static void play(struct sequence *sequence, const char *kind)
{
	unsigned long long mixed = sequence->seed * 0x9e3779b97f4a7c15U >> 16;
	memcpy(sequence->random, &mixed, sizeof(sequence->random));
	if (mkdir("sequence", 0755) < 0 || mkdir("sequence/app", 0755) < 0 || chdir("sequence/app") < 0 ||
	    !freopen("../log", "w", stderr))
		err(1, "sequence");
	setvbuf(stderr, NULL, _IOLBF, 0);
	if (strcmp(kind, "races") == 0 || strcmp(kind, "live") == 0)
		alarm(STUCK_SECONDS);
	if (strcmp(kind, "edits") == 0)
		play_edits(sequence);
	else if (strcmp(kind, "races") == 0)
		play_races(sequence);
	else if (strcmp(kind, "live") == 0)
		play_live(sequence);
	else
		play_cuts(sequence, strcmp(kind, "sweeps") == 0);
}

static bool in_child(const char *const *argv)
{
	int status;
	pid_t pid = fork();
	if (pid == 0) {
		execvp(argv[0], (char *const *)argv);
		err(1, "%s", argv[0]);
	}
	return waitpid(pid, &status, 0) == pid && status == 0;
}

static void clear(const char *state)
{
	const char *script = "rm -rf \"$@\" 2>/dev/null || { chmod -Rf u+rwx \"$@\"; rm -rf \"$@\"; }";
	if (!in_child(ARGV("sh", "-c", script, "sh", "sequence", state)))
		errx(1, "cannot remove the last sequence");
}

int main(int argc, char **argv)
{
	const char *engine = getenv("ENGINE");
	const char *parent = getenv("STATE_PARENT");
	char *tools = realpath("/proc/self/exe", NULL);
	struct sequence sequence = { .agentwrap = getenv("AGENTWRAP") };
	if (argc != 4 || !engine || !tools || !sequence.agentwrap)
		errx(2,
		     "usage: AGENTWRAP=BINARY ENGINE=fuse|kernel sequences edits|races|live|cuts|sweeps FIRST-SEED COUNT");
	tools = dirname(tools);
	sequence.backend = text("--backend=%s", engine);
	sequence.trees = text("%s/trees", tools);
	sequence.interrupt = text("%s/interrupt", tools);
	sequence.editor = text("%s/editor", tools);
	sequence.on_kernel = strcmp(engine, "kernel") == 0;
	const char *home = text("%s/sequence", get_current_dir_name());
	const char *state = text("%s/sequence-state", parent ? parent : home);
	setenv("HOME", home, 1);
	setenv("AGENTWRAP_HOME", state, 1);

	/* So that what a failed sequence leaves running can be found. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);

	sequence.seed = strtoul(argv[2], NULL, 10);
	for (long left = strtol(argv[3], NULL, 10); left > 0; left--, sequence.seed++) {
		int status = 0;
		clear(state);
		pid_t pid = fork();
		if (pid == 0) {
			play(&sequence, argv[1]);
			exit(0);
		}
		bool held = waitpid(pid, &status, 0) == pid && status == 0;
		kill_descendants();
		if (!held) {
			in_child(ARGV("tail", "-n", "60", "sequence/log"));
			errx(1, "seed %lu %s", sequence.seed, status == SIGALRM ? "got stuck" : "failed");
		}
	}
	clear(state);
	printf("%s sequences held\n", argv[3]);
	return 0;
}
