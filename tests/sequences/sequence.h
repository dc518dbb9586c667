/* What the parts of tests/tools/sequences share. Each sequence has a process of its own, which exits at a failure.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/types.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ARGV(...) ((const char *const[]){ __VA_ARGS__, NULL })

enum { TOKEN_LEN = 17, MOST_PROCESSES = 64, CLEARLY_LATER_MICROSECONDS = 40000 };

/* As trees prints one. */
struct entry {
	const char *path;
	mode_t mode;
	const char *mtime;
	const char *stamp;
	const char *content;
};

struct tree {
	struct entry *entries;
	size_t len;
};

#define each_entry(name, tree) \
	for (const struct entry *name = (tree).entries; name < (tree).entries + (tree).len; name++)

struct sequence {
	const char *agentwrap;
	const char *backend;
	const char *trees;
	const char *interrupt;
	const char *editor;
	bool on_kernel;
	unsigned long seed;
	unsigned short random[3];
	unsigned edits;
};

struct child {
	pid_t pid;
	int in;
	FILE *out;
};

/* A run's processes, as pidfds. */
struct processes {
	int fds[MOST_PROCESSES];
	size_t len;
};

/* children.c */
__attribute__((format(printf, 1, 2))) char *text(const char *format, ...);
size_t roll(struct sequence *sequence, size_t sides);
struct child start(const char *const *argv);
int finish(struct child child);
void succeed(struct child child);
/* Without its newline; NULL once the child has closed its output. */
char *read_line(struct child child);
struct processes processes_of(struct child run);
/* Kills one of the processes, or all, and expects every one to end. Returns the next line of the run's, if any. */
char *kill_run(struct sequence *sequence, struct child run, struct processes processes);
/* Ends an idle run, by a kill or at the end of its input. */
void end_run(struct sequence *sequence, struct child run, bool by_kill);
void kill_descendants(void);

/* tree.c */
struct tree read_tree(struct child child);
struct tree tree_from(struct child child);
void add_entry(struct tree *tree, struct entry entry);
/* An entry with mode 0 if there is none. */
const struct entry *find(struct tree tree, const char *path);
bool alike(const struct entry *a, const struct entry *b);
bool lies_within(const char *path, const char *dir);
const struct entry *difference(struct tree got, struct tree wanted, struct tree other);
bool differ(struct tree a, struct tree b);
struct tree nothing(struct tree tree);
bool has_token(struct tree tree, const char *token);
_Noreturn void fail_at(const char *claim, const char *path, struct tree got, struct tree wanted);
void expect(const char *claim, struct tree got, struct tree wanted);
void expect_but_times(const char *claim, struct tree got, struct tree wanted, struct tree other);
void expect_kept(char side, struct tree written, struct tree exempt, struct tree first, struct tree second);

/* actions.c */
#define AGENTWRAP(sequence) (sequence)->agentwrap, (sequence)->backend
#define RUN(sequence, program, ...) \
	start(ARGV(AGENTWRAP(sequence), "--quiet", "--no-log", "--mount-ro", program, "--", program, __VA_ARGS__))
#define INSIDE(sequence, ...) RUN(sequence, (sequence)->trees, __VA_ARGS__)

const char *edits(struct sequence *sequence, char side, size_t most);
struct tree host(struct sequence *sequence);
struct tree view(struct sequence *sequence);
struct tree edit_host(struct sequence *sequence, size_t most);
struct tree edit_inside(struct sequence *sequence);
void let_clock_tick(void);
void await_bases(const struct sequence *sequence);
void populate(struct sequence *sequence);
const char *pick_filter(struct sequence *sequence);
bool act(struct sequence *sequence, const char *action, const char *option);
void act_fully(struct sequence *sequence, const char *action, const char *option);
void expect_in_sync(struct sequence *sequence);

/* edits.c, cuts.c, live.c, races.c and saves.c: each plays in an empty project, but for host_edits_last. */
void play_edits(struct sequence *sequence);
void host_edits_last(struct sequence *sequence, struct tree before);
void play_cuts(struct sequence *sequence, bool everywhere);
void expect_one_or_other(struct tree got, struct tree a, struct tree b);
void play_live(struct sequence *sequence);
void play_races(struct sequence *sequence);
void play_saves(struct sequence *sequence);
