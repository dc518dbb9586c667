/*
 * The host and the sandbox change the same few files at the same moment, and the run may be killed at any.
 *
 * The host saves by rename and in place, truncates, deletes, and swaps directories. The sandbox only adds lines at
 * the end and moves things to new names, so each file that it has must be one of the host's versions and its own
 * lines.
 */
#include "sequence.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): each sequence has a process of its own, and frees nothing */
enum { DIRS = 3, FILES = 3, LINE_LEN = TOKEN_LEN + 1, MOST_LINES = 12, MOST_STEPS = 16 };

/* As trees prints it, a line has four bytes for its newline. */
enum { SHOWN_LINE_LEN = TOKEN_LEN + 4 };

struct file {
	const char *text;   /* the host's; NULL while it has none */
	const char *first;  /* the host's first version */
	const char *inside; /* the sandbox's name for it */
	bool touched;       /* by the host, during the run */
};

struct race {
	struct sequence *sequence;
	struct file files[DIRS][FILES];
	const char *inside[DIRS]; /* the sandbox's names for the directories */
	struct tree versions;     /* each content that the host has given any file */
	const char *written;      /* the sandbox's lines, of the calls that returned */
	unsigned names;
	bool killed;
	bool may_be_torn; /* a copy in the sandbox, which must then be a conflict */
};

static const char *token(struct race *race, char side)
{
	return text("<%c%010lx%04x>", side, race->sequence->seed & 0xffffffffffUL, race->names++);
}

static const char *new_lines(struct race *race, size_t count)
{
	return count ? text("%s%s\n", new_lines(race, count - 1), token(race, 'h')) : "";
}

static const char *path_in(size_t dir, size_t file)
{
	return text("d%zu/f%zu", dir, file);
}

/* The host's lines of a file as trees prints it; NULL unless it has only whole lines, the host's first. */
static const char *hosts_part(const char *content)
{
	const char *part = "";
	size_t size = 0;
	for (char side = 'h'; *content == '<'; content += SHOWN_LINE_LEN, size += LINE_LEN) {
		if (strnlen(content, SHOWN_LINE_LEN) < SHOWN_LINE_LEN ||
		    strncmp(content + TOKEN_LEN - 1, ">\\012", strlen(">\\012")) != 0 ||
		    (side == 's' && content[1] != 's'))
			return NULL;
		side = content[1];
		if (side == 'h')
			part = text("%s%.*s\n", part, TOKEN_LEN, content);
	}
	return strcmp(content, text("=%zu", size)) == 0 ? part : NULL;
}

static bool starts_from(const struct entry *entry, const char *version)
{
	const char *part = S_ISREG(entry->mode) ? hosts_part(entry->content) : NULL;
	return part && strcmp(part, version) == 0;
}

static bool is_whole(const struct race *race, const struct entry *entry)
{
	each_entry(version, race->versions) if (starts_from(entry, version->content)) return true;
	return false;
}

static const struct entry *starting_from(struct tree tree, const char *version)
{
	each_entry(entry, tree) if (strcmp(entry->path, "draft") != 0 && starts_from(entry, version)) return entry;
	return NULL;
}

static void set_text(struct race *race, struct file *file, const char *version)
{
	file->text = version;
	file->touched = true;
	add_entry(&race->versions, (struct entry){ .content = version });
}

static void put(const char *path, int flags, const char *version)
{
	size_t len = strlen(version);
	int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0644);
	if (file < 0 || write(file, version, len) != (ssize_t)len || close(file) < 0)
		err(1, "%s", path);
}

static void fill_directory(struct race *race, size_t dir, const char *path)
{
	if (mkdir(path, 0755) < 0)
		err(1, "%s", path);
	for (size_t file = 0; file < FILES; file++) {
		set_text(race, &race->files[dir][file], new_lines(race, 4 + roll(race->sequence, MOST_LINES)));
		put(text("%s/f%zu", path, file), 0, race->files[dir][file].text);
	}
}

/* The first line gives way to one, two or three others, so that the length changes and a merge is possible. */
static const char *revised(struct race *race, const char *old)
{
	return text("%s%s", new_lines(race, 1 + roll(race->sequence, 3)), *old ? old + LINE_LEN : "");
}

enum step { REPLACE, REWRITE, APPEND, TRUNCATE, DELETE, SWAP };

static int change_file(struct race *race, struct file *file, const char *path, enum step step)
{
	const char *old = file->text ? file->text : "";
	const char *line = new_lines(race, 1);
	switch (step) {
	case REPLACE:
		set_text(race, file, revised(race, old));
		put("../draft", O_TRUNC, file->text);
		return rename("../draft", path);
	case REWRITE:
		set_text(race, file, "");
		set_text(race, file, revised(race, old));
		put(path, O_TRUNC, file->text);
		return 0;
	case APPEND:
		set_text(race, file, text("%s%s", old, line));
		put(path, O_APPEND, line);
		return 0;
	case TRUNCATE:
		set_text(race, file,
			 text("%.*s", (int)roll(race->sequence, strlen(old) / LINE_LEN + 1) * LINE_LEN, old));
		return truncate(path, (off_t)strlen(file->text));
	default:
		file->text = NULL;
		file->touched = true;
		return unlink(path);
	}
}

static int swap_directory(struct race *race, size_t dir)
{
	const char *other = text("../other%u", race->names++);
	fill_directory(race, dir, other);
	return renameat2(AT_FDCWD, other, AT_FDCWD, text("d%zu", dir), RENAME_EXCHANGE);
}

/* Returns whether it wrote the file in place. */
static bool host_step(struct race *race, size_t dir, size_t number)
{
	static const enum step steps[] = { REPLACE, REPLACE, REPLACE,  REPLACE,  REWRITE, REWRITE,
					   APPEND,  APPEND,  TRUNCATE, TRUNCATE, DELETE,  SWAP };
	static const char *const names[] = { "replace", "rewrite", "append", "truncate", "delete", "swap" };
	struct file *file = &race->files[dir][number];
	const char *path = path_in(dir, number);
	enum step step = steps[roll(race->sequence, COUNT(steps))];
	if (!file->text && step != REPLACE)
		step = REWRITE;
	if ((step == SWAP ? swap_directory(race, dir) : change_file(race, file, path, step)) < 0)
		err(1, "%s", path);
	fprintf(stderr, "host: %s %s\n", names[step], path);
	return step == REWRITE || step == APPEND || step == TRUNCATE;
}

/* A call of the sandbox's, and what follows if it works. */
struct call {
	const char *command;
	const char *line;
	const char **name;
	const char *new_name;
	bool reads; /* and writes back what it has read */
};

static struct call pick_call(struct race *race, size_t dir, size_t number)
{
	struct file *file = &race->files[dir][number];
	const char *path = text("%s/%s", race->inside[dir], file->inside);
	const char *line = token(race, 's');
	const char *name = text("n%u", race->names++);
	switch (roll(race->sequence, 10)) {
	case 0:
		return (struct call){ text("read %s", path) };
	case 1:
		return (struct call){ text("chmod %s", path) };
	case 2:
		return (struct call){ text("rename %s %s/%s", path, race->inside[dir], name), NULL, &file->inside,
				      name };
	case 3:
		name = text("d%zu%s", dir, name);
		return (struct call){ text("rename %s %s", race->inside[dir], name), NULL, &race->inside[dir],
				      name };
	case 4:
	case 5:
		return (struct call){ text("save %s %s", path, line), line, .reads = true };
	default:
		return (struct call){ text("append %s %s", path, line), line };
	}
}

static bool note_answer(struct race *race, struct call call, const char *answer)
{
	fprintf(stderr, "sandbox: %s: %s\n", call.command, answer ? answer : "no answer");
	if (!answer || strcmp(answer, "done") != 0)
		return false;
	if (call.line)
		race->written = text("%s%s", race->written, call.line);
	if (call.name)
		*call.name = call.new_name;
	return true;
}

/* The host leaves the first directory alone, and otherwise mostly picks the file that the sandbox is at. */
static void take_steps(struct race *race)
{
	struct sequence *sequence = race->sequence;
	struct child run = RUN(sequence, sequence->editor, "-");
	if (!read_line(run))
		errx(1, "the run does not start; exit status %d", finish(run));
	struct processes processes = processes_of(run);
	race->killed = roll(sequence, 2);
	await_bases(sequence);
	for (size_t left = 1 + roll(sequence, MOST_STEPS); left; left--) {
		size_t dir = roll(sequence, DIRS);
		size_t number = roll(sequence, FILES);
		struct call call = pick_call(race, dir, number);
		dprintf(run.in, "%s\n", call.command);
		for (size_t steps = roll(sequence, 4); steps; steps--) {
			if (roll(sequence, 2))
				usleep((useconds_t)roll(sequence, 200));
			size_t other = roll(sequence, 4) ? number : roll(sequence, FILES);
			/* No file system promises one version to a read that overlaps a write. */
			if (host_step(race, dir ? dir : 1, other) && dir && other == number && call.reads)
				race->may_be_torn = true;
		}
		if (race->killed && left == 1) {
			note_answer(race, call, kill_run(sequence, run, processes));
			return;
		}
		const char *answer = read_line(run);
		if (!note_answer(race, call, answer) &&
		    (!answer || !race->files[dir][number].touched || strcmp(answer, strerror(ENOENT)) != 0))
			errx(1, "a call failed");
	}
	succeed(run);
}

static void expect_whole_files(const struct race *race, struct tree tree, const char *where, bool but_moved)
{
	each_entry(entry, tree) if (!S_ISDIR(entry->mode) && strcmp(entry->path, "draft") != 0 &&
				    !(but_moved && strchr(entry->path, 'n')) && !is_whole(race, entry))
		errx(1, "no whole version %s: %s %s", where, entry->path, entry->content);
}

static void expect_one_name_each(struct tree seen)
{
	size_t tops = 0;
	each_entry(entry, seen) tops += !strchr(entry->path, '/') && strcmp(entry->path, "draft") != 0;
	if (tops != DIRS)
		errx(1, "the sandbox has %zu names for %d directories", tops, DIRS);
}

static void expect_settled(const struct file *file, const char *path, struct tree seen, struct tree after,
			   bool in_doubt)
{
	if (file->touched) {
		/* The sandbox may have moved the host's last version. */
		const struct entry *synced = find(after, path);
		if (file->text &&
		    !(synced->mode ? starts_from(synced, file->text) : !!starting_from(after, file->text)))
			errx(1, "the host's last version of %s is lost\n  got    %s\n  wanted %s", path,
			     synced->content, file->text);
		return;
	}
	const struct entry *ours = starting_from(seen, file->first);
	if (!ours)
		errx(1, "the sandbox has lost %s", path);
	each_entry(entry, seen) if (entry > ours && strcmp(entry->path, "draft") != 0 &&
				    starts_from(entry, file->first)) errx(1, "the sandbox has %s twice", path);
	if (!in_doubt && !alike(ours, find(after, ours->path)))
		fail_at("a file that the host left alone is no conflict", ours->path, after, seen);
}

static struct race prepare(struct sequence *sequence)
{
	struct race race = { sequence, .written = "", .may_be_torn = sequence->on_kernel };
	for (size_t dir = 0; dir < DIRS; dir++) {
		race.inside[dir] = text("d%zu", dir);
		fill_directory(&race, dir, race.inside[dir]);
		for (size_t number = 0; number < FILES; number++) {
			struct file *file = &race.files[dir][number];
			*file = (struct file){ file->text, file->text, text("f%zu", number) };
		}
	}
	let_clock_tick();
	return race;
}

/*
 * The kernel engine can tear a copy. That is a conflict, beside which the copy may arrive under a new name. After a
 * kill it may also lack the last bases, and then takes a host's edit nearby for a conflict.
 */
void play_saves(struct sequence *sequence)
{
	struct race race = prepare(sequence);
	take_steps(&race);

	struct tree seen = view(sequence);
	struct tree written = { &(struct entry){ "the sandbox's lines", .content = race.written }, 1 };
	expect_kept('s', written, nothing(seen), seen, seen);
	expect_one_name_each(seen);
	if (!race.may_be_torn)
		expect_whole_files(&race, seen, "in the sandbox", false);

	bool all_done = act(sequence, "--sync-out", NULL);
	struct tree after = host(sequence);
	expect_whole_files(&race, after, "on the host", race.may_be_torn && !all_done);
	expect_kept('s', written, nothing(seen), after, all_done ? after : view(sequence));
	for (size_t dir = 0; dir < DIRS; dir++)
		for (size_t number = 0; number < FILES; number++)
			expect_settled(&race.files[dir][number], path_in(dir, number), seen, after,
				       race.killed && sequence->on_kernel);
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
