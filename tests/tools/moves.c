/*
 * A fixed series of renames, so that a tree can be compared with a plain one after the same number of steps.
 *
 * moves KIND make                        writes the tree below the working directory
 * moves KIND run FIRST END [PROGRESS]    takes those steps, and writes to PROGRESS how many are done
 * moves KIND pestered SIGNAL END         takes the steps while a child sends that signal every millisecond
 *
 * KIND is files or directories. A step is one rename, whose source it may first write as "draft".
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { FILE_ROUNDS = 30, DIRECTORY_ROUNDS = 2, BRANCHES = 3, LEAVES = 10 };

enum source { EXISTING, NEW_FILE, NEW_LINK };

/* A # in a name stands for the round, so that each round finds names that only the project has. */
struct step {
	enum source source;
	const char *from;
	const char *to;
	unsigned flags;
};

struct name {
	char text[64];
};

static const struct step file_steps[] = {
	{ NEW_FILE, "draft", "again" },         { NEW_FILE, "draft", "sub/once#" },
	{ NEW_FILE, "draft", "own" },           { EXISTING, "source#", "sub/target#" },
	{ NEW_LINK, "draft", "link" },          { NEW_FILE, "draft", "sub/once#" },
	{ EXISTING, "moved#", "sub/arrived#" }, { EXISTING, "left#", "right#", RENAME_EXCHANGE },
	{ NEW_FILE, "draft", "moved#" },        { EXISTING, "sub/once#", "again" },
};

static const struct step directory_steps[] = {
	{ EXISTING, "plain#", "renamed#" },
	{ EXISTING, "outer#/1", "sub/inner#" },
	{ NEW_FILE, "draft", "edited#/0/0" },
	{ EXISTING, "edited#", "empty#" },
	{ EXISTING, "left#", "right#", RENAME_EXCHANGE },
	{ EXISTING, "renamed#", "plain#" },
	{ EXISTING, "outer#", "edited#" },
};

/* Once the rounds are over, a kill that comes late still meets a rename. */
static const struct step last_file_step = { NEW_FILE, "draft", "again" };
static const struct step last_directory_step = { EXISTING, "left0", "right0", RENAME_EXCHANGE };

static struct name name_in(const char *pattern, long round)
{
	struct name name;
	const char *mark = strchr(pattern, '#');
	if (mark)
		snprintf(name.text, sizeof(name.text), "%.*s%ld%s", (int)(mark - pattern), pattern, round,
			 mark + 1);
	else
		snprintf(name.text, sizeof(name.text), "%s", pattern);
	return name;
}

static void put(const char *path, const char *text)
{
	size_t len = strlen(text);
	int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0644);
	if (file < 0 || write(file, text, len) != (ssize_t)len || close(file) < 0)
		err(1, "write %s", path);
}

static void make_directory(const char *path)
{
	if (mkdir(path, 0755) < 0)
		err(1, "mkdir %s", path);
}

static void make_files(void)
{
	static const char *const names[] = { "sub/once#", "source#", "sub/target#", "moved#", "left#", "right#" };
	put("again", "old");
	if (symlink("old", "link") < 0)
		err(1, "symlink");
	for (long round = 0; round < FILE_ROUNDS; round++)
		for (size_t i = 0; i < COUNT(names); i++)
			put(name_in(names[i], round).text, name_in(names[i], round).text);
}

static void make_tree(const char *top)
{
	char path[128];
	make_directory(top);
	for (int branch = 0; branch < BRANCHES; branch++) {
		snprintf(path, sizeof(path), "%s/%d", top, branch);
		make_directory(path);
		for (int leaf = 0; leaf < LEAVES; leaf++) {
			snprintf(path, sizeof(path), "%s/%d/%d", top, branch, leaf);
			put(path, path);
		}
	}
}

static void make_directories(void)
{
	static const char *const names[] = { "plain#", "outer#", "edited#", "left#", "right#" };
	for (long round = 0; round < DIRECTORY_ROUNDS; round++) {
		make_directory(name_in("empty#", round).text);
		for (size_t i = 0; i < COUNT(names); i++)
			make_tree(name_in(names[i], round).text);
	}
}

static void take_step(bool files, long number)
{
	long per_round = files ? COUNT(file_steps) : COUNT(directory_steps);
	long round = number / per_round;
	const struct step *step = files ? &last_file_step : &last_directory_step;
	if (round < (files ? FILE_ROUNDS : DIRECTORY_ROUNDS))
		step = (files ? file_steps : directory_steps) + number % per_round;

	struct name from = name_in(step->from, round);
	struct name to = name_in(step->to, round);
	struct name content = name_in("step #", number);
	if (step->source == NEW_FILE)
		put(from.text, content.text);
	if (step->source == NEW_LINK && symlink(content.text, from.text) < 0)
		err(1, "symlink");
	if (renameat2(AT_FDCWD, from.text, AT_FDCWD, to.text, step->flags) < 0)
		err(1, "step %ld: rename %s %s", number, from.text, to.text);
}

static void run(bool files, long first, long end, const char *progress)
{
	int file = open(progress, O_WRONLY | O_CREAT, 0644);
	for (long number = first; number < end; number++) {
		struct name done = name_in("#\n", number);
		if (pwrite(file, done.text, strlen(done.text), 0) < 0)
			err(1, "%s", progress);
		take_step(files, number);
	}
}

static void notice(int signal)
{
}

/* The handler asks for no restart, as Python's and Perl's do. SIGSTOP takes none, and is followed by SIGCONT. */
static void be_pestered(int signal)
{
	pid_t victim = getpid();
	sigaction(signal, &(struct sigaction){ .sa_handler = notice }, NULL);
	pid_t pid = fork();
	if (pid < 0)
		err(1, "fork");
	if (pid > 0)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (getppid() == victim && kill(victim, signal) == 0 &&
	       (signal != SIGSTOP || kill(victim, SIGCONT) == 0))
		usleep(1000);
	_exit(0);
}

int main(int argc, char **argv)
{
	const char *verb = argc > 2 ? argv[2] : "";
	bool files = argc > 1 && strcmp(argv[1], "files") == 0;
	long first = argc > 4 ? strtol(argv[3], NULL, 10) : 0;
	long end = argc > 4 ? strtol(argv[4], NULL, 10) : 0;
	if (strcmp(verb, "make") == 0) {
		make_directory("sub");
		(files ? make_files : make_directories)();
	} else if (strcmp(verb, "run") == 0 && argc > 4) {
		run(files, first, end, argc > 5 ? argv[5] : "/dev/null");
	} else if (strcmp(verb, "pestered") == 0 && argc == 5) {
		be_pestered((int)first);
		run(files, 0, end, "/dev/null");
	} else {
		errx(2, "usage: moves files|directories make | run FIRST END [PROGRESS] | pestered SIGNAL END");
	}
	return 0;
}
