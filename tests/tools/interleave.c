/*
 * interleave ROUNDS [:: NAME PREPARATION COMMAND...]...
 * Times each command once a round, in an order shuffled anew each round, so that a noisy machine hits all alike.
 * PREPARATION is a bash script that runs first, outside the timing; it may be empty. Prints, for each command:
 * NAME, the median, the least and the most milliseconds, and the peak resident kilobytes of its largest process.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MOST_CONTENDERS = 16, MOST_ROUNDS = 1000 };

struct contender {
	const char *name;
	char *preparation;
	char **command;
	double times[MOST_ROUNDS];
	long peak;
};

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/* Returns the peak memory. A command that fails has no time worth reporting. */
static long run(const char *name, char **command)
{
	posix_spawn_file_actions_t actions;
	pid_t pid;
	if ((errno = posix_spawn_file_actions_init(&actions)) ||
	    (errno = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0)) ||
	    (errno = posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0)) ||
	    (errno = posix_spawnp(&pid, command[0], &actions, NULL, command, environ)))
		err(1, "%s: cannot run %s", name, command[0]);
	posix_spawn_file_actions_destroy(&actions);

	int status;
	struct rusage usage;
	if (wait4(pid, &status, 0, &usage) < 0 || status != 0)
		errx(1, "%s: %s failed", name, command[0]);
	return usage.ru_maxrss;
}

static void measure(struct contender *contender, long round)
{
	if (*contender->preparation)
		run(contender->name, (char *[]){ "bash", "-euc", contender->preparation, NULL });
	double start = now();
	long peak = run(contender->name, contender->command);
	contender->times[round] = now() - start;
	contender->peak = MAX(contender->peak, peak);
}

static void play_round(struct contender *contenders, int count, long round)
{
	int order[MOST_CONTENDERS] = { 0 };
	for (int i = 0; i < count; i++) {
		int place = (int)(lrand48() % (i + 1));
		order[i] = order[place];
		order[place] = i;
	}
	for (int i = 0; i < count; i++)
		measure(&contenders[order[i]], round);
}

static int compare_times(const void *left, const void *right)
{
	const double *a = left;
	const double *b = right;
	return (*a > *b) - (*a < *b);
}

static void report(struct contender *contender, long rounds)
{
	double *times = contender->times;
	qsort(times, (size_t)rounds, sizeof(*times), compare_times);
	printf("%s\t%.2f\t%.2f\t%.2f\t%ld\n", contender->name, (times[(rounds - 1) / 2] + times[rounds / 2]) / 2,
	       times[0], times[rounds - 1], contender->peak);
}

/* Each "::" becomes the end of the command before it. Returns 0 for a malformed list. */
static int read_contenders(char **words, struct contender *contenders)
{
	int count = 0;
	for (; *words; words++) {
		if (strcmp(*words, "::") != 0)
			continue;
		if (count == MOST_CONTENDERS || !words[1] || !words[2] || !words[3])
			return 0;
		*words = NULL;
		contenders[count++] = (struct contender){ words[1], words[2], words + 3 };
		words += 3;
	}
	return count;
}

int main(int argc, char **argv)
{
	struct contender contenders[MOST_CONTENDERS];
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	int count = rounds > 0 && rounds <= MOST_ROUNDS ? read_contenders(argv + 2, contenders) : 0;
	if (!count)
		errx(2, "usage: interleave ROUNDS [:: NAME PREPARATION COMMAND...]...; %d rounds at most",
		     MOST_ROUNDS);

	srand48(getpid());
	for (long round = 0; round < rounds; round++)
		play_round(contenders, count, round);
	for (int i = 0; i < count; i++)
		report(&contenders[i], rounds);
	return fflush(stdout) != 0;
}
