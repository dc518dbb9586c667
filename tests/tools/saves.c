/*
 * Races the host's saves against the calls that copy a file up, one fresh file for each race.
 *
 * saves make COUNT                       writes the files below the working directory
 * saves edit COUNT CALLS MANNER NOTES    inside: makes one call on each file, when the host says so
 * saves race COUNT CALLS MANNER NOTES    on the host: saves each file during its call
 * saves judge COUNT CALLS MANNER NOTES   after a sync: says which files of the working directory are wrong
 *
 * The directory NOTES holds the fifos "cues" and "answers". For judge it also holds "host" and "view", copies of
 * both sides from before the sync; "missed", the output of race; and "pending", that of a review after the sync.
 *
 * CALLS is append or all. MANNER is rename, in-place or anew; the last two show a file cut short while they write
 * it. Each version of a file has its number in every line of its middle, and has one of two lengths.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define EDGE "first\n2\n3\n4\n5\n"
#define AGENT "agent\n"

enum { LINE = 10, SHORT_LINES = 3, LONG_LINES = 1500, CUT = 5000, MOST = 16384, WAIT_MS = 15000 };

/* The first call in a directory copies that up too, which gives the host more time. */
enum { PER_DIR = 4 };

enum notified_call { APPEND, OVERWRITE, TRUNCATE, OPEN, CHMOD, UTIMES, SETXATTR, LINK, RENAME, CALLS };
static const char *const call_names[CALLS] = { "append", "overwrite", "truncate", "open",  "chmod",
					       "utimes", "setxattr",  "link",     "rename" };

struct text {
	ssize_t len; /* -1 if there is no such file */
	char bytes[MOST];
};

struct path {
	char text[4096];
};

struct trial {
	long count;
	const char *calls;
	const char *manner;
	const char *notes;
};

static struct path note(const struct trial *trial, const char *name)
{
	struct path path;
	snprintf(path.text, sizeof(path.text), "%s/%s", trial->notes, name);
	return path;
}

static int open_fifo(const struct trial *trial, const char *name)
{
	int fifo = open(note(trial, name).text, O_RDWR);
	if (fifo < 0)
		err(1, "%s", name);
	return fifo;
}

static struct path path_of(const char *top, long file, const char *suffix)
{
	struct path path;
	if (snprintf(path.text, sizeof(path.text), "%s/d%ld/f%ld%s", top, file / PER_DIR, file, suffix) < 0)
		abort();
	return path;
}

static enum notified_call call_on(long file, const char *calls)
{
	return strcmp(calls, "append") == 0 ? APPEND : (enum notified_call)(file % CALLS);
}

static struct text version(long number)
{
	struct text text = { .len = snprintf(text.bytes, MOST, EDGE) };
	char line[LINE + 1];
	snprintf(line, sizeof(line), "%09lu\n", (unsigned long)number % 1000000000);
	for (int left = number % 2 ? LONG_LINES : SHORT_LINES; left; left--, text.len += LINE)
		memcpy(text.bytes + text.len, line, LINE);
	text.len += snprintf(text.bytes + text.len, sizeof(EDGE), EDGE);
	return text;
}

static struct text load(struct path path)
{
	struct text text = { 0 };
	int file = open(path.text, O_RDONLY);
	text.len = file < 0 ? -1 : read(file, text.bytes, MOST - 1);
	close(file);
	return text;
}

static bool equal(struct text a, struct text b)
{
	return a.len == b.len && (a.len < 0 || memcmp(a.bytes, b.bytes, (size_t)a.len) == 0);
}

static struct text edited(struct text text, enum notified_call call)
{
	if (call == APPEND || call == OVERWRITE) {
		ssize_t at = call == APPEND ? text.len : 0;
		memcpy(text.bytes + at, AGENT, strlen(AGENT));
		if (text.len < at + (ssize_t)strlen(AGENT))
			text.len = at + (ssize_t)strlen(AGENT);
	} else if (call == TRUNCATE) {
		memset(text.bytes + text.len, 0, (size_t)(MOST - text.len));
		text.len = CUT;
	}
	return text;
}

/* Whether the call gives this from one version, or with partial from the pages of one that were written so far. */
static bool is_whole(struct text text, enum notified_call call, bool partial)
{
	struct text from = version(strtol(text.bytes + strlen(EDGE), NULL, 10));
	ssize_t full = from.len;
	if (equal(text, edited(from, call)))
		return true;
	for (from.len = 0; partial && from.len < full; from.len += getpagesize())
		if (equal(text, edited(from, call)))
			return true;
	return false;
}

static int put(const char *path, int flags, const char *bytes, size_t len)
{
	int file = open(path, O_WRONLY | flags, 0644);
	bool done = file >= 0 && write(file, bytes, len) == (ssize_t)len;
	return file >= 0 && close(file) == 0 && done ? 0 : -1;
}

static void save(long file, long number, const char *manner)
{
	struct text text = version(number);
	struct path path = path_of(".", file, "");
	bool renaming = strcmp(manner, "rename") == 0;
	struct path written = path_of(".", file, renaming ? ".draft" : "");
	if (strcmp(manner, "anew") == 0)
		unlink(path.text);
	if (put(written.text, O_CREAT | O_TRUNC, text.bytes, (size_t)text.len) < 0 ||
	    (renaming && rename(written.text, path.text) < 0))
		err(1, "%s", path.text);
}

static void make(long count)
{
	for (long file = 0; file < count; file++) {
		char dir[32];
		snprintf(dir, sizeof(dir), "d%ld", file / PER_DIR);
		mkdir(dir, 0755);
		save(file, lrand48() % 2, "in-place");
	}
}

static int make_call(long file, enum notified_call call)
{
	struct path path = path_of(".", file, "");
	switch (call) {
	case APPEND:
		return put(path.text, O_APPEND, AGENT, strlen(AGENT));
	case OVERWRITE:
		return put(path.text, 0, AGENT, strlen(AGENT));
	case TRUNCATE:
		return truncate(path.text, CUT);
	case OPEN:
		return put(path.text, 0, "", 0);
	case CHMOD:
		return chmod(path.text, 0755);
	case UTIMES:
		return utimensat(AT_FDCWD, path.text, NULL, 0);
	case SETXATTR:
		return setxattr(path.text, "user.note", "1", 1, 0);
	case LINK:
		return link(path.text, path_of(".", file, ".new").text);
	default:
		return rename(path.text, path_of(".", file, ".new").text);
	}
}

/*
 * It answers once when it is ready for a file, and once with the call's errno. Half of the files are read first, so
 * that the overlay remembers a version.
 */
static void edit(const struct trial *trial)
{
	int cues = open_fifo(trial, "cues");
	int answers = open_fifo(trial, "answers");
	for (long file = 0; file < trial->count; file++) {
		unsigned char byte;
		if (lrand48() % 2)
			load(path_of(".", file, ""));
		if (write(answers, "", 1) != 1 || read(cues, &byte, 1) != 1)
			err(1, "cue");
		byte = (unsigned char)(make_call(file, call_on(file, trial->calls)) < 0 ? errno : 0);
		if (write(answers, &byte, 1) != 1)
			err(1, "answer");
	}
}

static long long microseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static bool is_ready(int from, int milliseconds)
{
	return poll(&(struct pollfd){ from, POLLIN, 0 }, 1, milliseconds) > 0;
}

/* A later save hides what an earlier one did to the base, so some races have a single one. */
static void save_during_call(long file, const char *manner, int answers)
{
	long number = 2 + lrand48() % 2;
	long last = lrand48() % 2 ? number : number + 100;
	for (long long start = microseconds() + lrand48() % 300; microseconds() < start;)
		continue;
	do
		save(file, number, manner);
	while (number++ < last && !is_ready(answers, 0));
}

static int next_answer(int answers, long file)
{
	unsigned char answer;
	if (!is_ready(answers, WAIT_MS) || read(answers, &answer, 1) != 1)
		errx(1, "the call on %s did not end", path_of(".", file, "").text);
	return answer;
}

/* Lists the files that were missing just then. No other call may fail. */
static void race(const struct trial *trial)
{
	int cues = open_fifo(trial, "cues");
	int answers = open_fifo(trial, "answers");
	for (long file = 0; file < trial->count; file++) {
		next_answer(answers, file);
		if (write(cues, "", 1) != 1)
			err(1, "cue");
		save_during_call(file, trial->manner, answers);
		errno = next_answer(answers, file);
		if (errno && (errno != ENOENT || strcmp(trial->manner, "anew") != 0))
			err(1, "%s of %s", call_names[call_on(file, trial->calls)], path_of(".", file, "").text);
		if (errno)
			puts(path_of(".", file, "").text);
	}
}

static bool is_executable(struct path path)
{
	struct stat status;
	return stat(path.text, &status) == 0 && (status.st_mode & S_IXUSR);
}

/* Returns what is wrong with the outcome of one race, or NULL. */
static const char *fault(const struct trial *trial, long file, enum notified_call call, bool conflict)
{
	const char *engine = getenv("ENGINE");
	bool may_be_torn = engine && strcmp(engine, "kernel") == 0;
	bool partial = strcmp(trial->manner, "rename") != 0;
	const char *suffix = call == LINK || call == RENAME ? ".new" : "";
	struct text last = load(path_of(note(trial, "host").text, file, ""));
	struct text seen = load(path_of(note(trial, "view").text, file, suffix));
	struct text synced = load(path_of(".", file, ""));
	struct text added = load(path_of(".", file, ".new"));

	if (!is_whole(seen, call, partial) && !(conflict && may_be_torn))
		return "the sandbox has no whole version";
	if (added.len >= 0 && !is_whole(added, call, partial) && !(conflict && may_be_torn))
		return "the new name arrived with no whole version";
	if (conflict && !equal(synced, last))
		return "a conflict changed the host's file";
	if (conflict)
		return partial || may_be_torn || call == TRUNCATE || call == RENAME
			       ? NULL
			       : "edits to separate lines are a conflict";
	if (*suffix && !equal(added, seen))
		return "the new name did not arrive";
	if (call == RENAME)
		return synced.len < 0 && equal(added, last) ? NULL : "the host's last save is lost, or not moved";
	if (call == CHMOD && !is_executable(path_of(".", file, "")))
		return "the mode did not arrive";
	return equal(synced, edited(last, call)) ? NULL : "the result is not the last save with the edit";
}

/* Marks each file that a line names. */
static bool *read_marks(const char *path, long count)
{
	char line[4096];
	bool *marks = calloc((size_t)count, sizeof(bool));
	FILE *lines = fopen(path, "r");
	if (!marks || !lines)
		err(1, "%s", path);
	while (fgets(line, sizeof(line), lines)) {
		const char *name = strstr(line, "/f");
		long file = name ? strtol(name + 2, NULL, 10) : -1;
		if (file >= 0 && file < count)
			marks[file] = true;
	}
	fclose(lines);
	return marks;
}

static int judge(const struct trial *trial)
{
	long count = trial->count;
	bool *pending = read_marks(note(trial, "pending").text, count);
	bool *missed = read_marks(note(trial, "missed").text, count);
	long faults = 0;
	long conflicts = 0;
	long misses = 0;
	for (long file = 0; file < count; file++) {
		enum notified_call call = missed[file] ? OPEN : call_on(file, trial->calls);
		const char *wrong = fault(trial, file, call, pending[file]);
		conflicts += pending[file];
		misses += missed[file];
		faults += wrong != NULL;
		if (wrong)
			printf("%s, %s: %s\n", path_of(".", file, "").text, call_names[call], wrong);
	}
	printf("%ld races: %ld faults, %ld conflicts, %ld found no file\n", count, faults, conflicts, misses);
	free(pending);
	free(missed);
	return faults || misses == count;
}

int main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "make") == 0) {
		make(strtol(argv[2], NULL, 10));
		return 0;
	}
	if (argc != 6)
		errx(2, "usage: saves make COUNT, or saves edit|race|judge COUNT CALLS MANNER NOTES");
	struct trial trial = { strtol(argv[2], NULL, 10), argv[3], argv[4], argv[5] };
	if (strcmp(argv[1], "judge") == 0)
		return judge(&trial);
	(strcmp(argv[1], "edit") == 0 ? edit : race)(&trial);
	return 0;
}
