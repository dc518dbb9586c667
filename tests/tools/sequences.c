/*
 * sequences KIND FIRST-SEED COUNT   Holds agentwrap to "no work is lost", over seeded random edits.
 *
 *   edits     syncs, whole and partial, and their undoing, with the host's own edits mixed in
 *   cuts      one action of each sequence is killed, or finds the disk full, at a few of its system calls
 *   sweeps    the same, at every one of them in turn
 *
 * For those two, each four seeds from 0 cut --sync-out, its undo, --sync-in and its undo; and the fours take turns
 * at the manners of tests/tools/interrupt: kill, fail, fill.
 *
 * It works in the directory "sequence" in the working directory, and leaves a failed one there. AGENTWRAP names the
 * binary and ENGINE the engine; STATE_PARENT, if set, is where the state goes, such as another file system.
 */
#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ARGV(...) ((const char *const[]){ __VA_ARGS__, NULL })

enum { TOKEN_LEN = 17, NOT_REACHED = 99, OWN_FAILURE = 125, KILLED = 128 + 9 };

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

#define each_entry(entry, tree) \
	for (const struct entry *entry = (tree).entries; entry < (tree).entries + (tree).len; entry++)

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): each sequence has a process of its own, and frees nothing */
struct sequence {
	const char *agentwrap;
	const char *backend;
	const char *trees;
	const char *interrupt;
	unsigned long seed;
	unsigned short random[3];
	unsigned edits;
};

struct child {
	pid_t pid;
	int in;
	FILE *out;
};

__attribute__((format(printf, 1, 2))) static char *text(const char *format, ...)
{
	char *result;
	va_list args;
	va_start(args, format);
	if (vasprintf(&result, format, args) < 0)
		abort();
	va_end(args);
	return result;
}

static size_t roll(struct sequence *sequence, size_t sides)
{
	return (size_t)nrand48(sequence->random) % sides;
}

static struct child start(const char *const *argv)
{
	int in[2];
	int out[2];
	if (!argv[0])
		abort();
	for (const char *const *word = argv; *word; word++)
		fprintf(stderr, "%s%c", **word == '/' ? strrchr(*word, '/') + 1 : *word, word[1] ? ' ' : '\n');
	pid_t pid = pipe2(in, O_CLOEXEC) < 0 || pipe2(out, O_CLOEXEC) < 0 ? -1 : fork();
	if (pid < 0)
		err(1, "fork");
	if (pid == 0) {
		dup2(in[0], STDIN_FILENO);
		dup2(out[1], STDOUT_FILENO);
		execvp(argv[0], (char *const *)argv);
		err(1, "%s", argv[0]);
	}
	close(in[0]);
	close(out[1]);
	return (struct child){ pid, in[1], fdopen(out[0], "r") };
}

static int finish(struct child child)
{
	int status;
	close(child.in);
	for (int byte; (byte = getc(child.out)) != EOF;)
		fputc(byte, stderr);
	fclose(child.out);
	waitpid(child.pid, &status, 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void succeed(struct child child)
{
	int status = finish(child);
	if (status != 0)
		errx(1, "exit status %d", status);
}

static struct tree read_tree(struct child child)
{
	struct tree tree = { calloc(1, sizeof(struct entry)), 0 };
	for (;;) {
		char *line = NULL;
		if (getline(&line, &(size_t){ 0 }, child.out) <= 0)
			errx(1, "no listing; exit status %d", finish(child));
		if (*line == '\n') {
			free(line);
			return tree;
		}
		tree.entries = reallocarray(tree.entries, tree.len + 1, sizeof(struct entry));
		if (!tree.entries)
			abort();
		struct entry *entry = &tree.entries[tree.len++];
		entry->path = strsep(&line, "\t");
		entry->mode = (mode_t)strtoul(strsep(&line, "\t"), NULL, 8);
		entry->mtime = strsep(&line, "\t");
		entry->stamp = strsep(&line, "\t");
		entry->content = strsep(&line, "\n");
	}
}

static struct tree tree_from(struct child child)
{
	struct tree tree = read_tree(child);
	succeed(child);
	return tree;
}

#define AGENTWRAP(sequence) (sequence)->agentwrap, (sequence)->backend
#define INSIDE(sequence, ...)                                                                         \
	start(ARGV(AGENTWRAP(sequence), "--quiet", "--no-log", "--mount-ro", (sequence)->trees, "--", \
		   (sequence)->trees, __VA_ARGS__))

static const char *edits(struct sequence *sequence, char side, size_t most)
{
	return text("edit:%c:%lu:%zu", side, sequence->seed * 100 + sequence->edits++, 1 + roll(sequence, most));
}

static struct tree host(struct sequence *sequence)
{
	return tree_from(start(ARGV(sequence->trees, "pry", "show")));
}

static struct tree view(struct sequence *sequence)
{
	return tree_from(INSIDE(sequence, "show"));
}

static struct tree edit_host(struct sequence *sequence, size_t most)
{
	return tree_from(start(ARGV(sequence->trees, edits(sequence, 'h', most), "pry", "show")));
}

static struct tree edit_inside(struct sequence *sequence)
{
	return tree_from(INSIDE(sequence, edits(sequence, 's', 16), "show"));
}

static struct tree edit_in_runs(struct sequence *sequence)
{
	while (roll(sequence, 3) == 0)
		edit_inside(sequence);
	return edit_inside(sequence);
}

/* Returns whether all was done. */
static bool act(struct sequence *sequence, const char *action, const char *option)
{
	int status = finish(start(ARGV(AGENTWRAP(sequence), action, option)));
	if (status != 0 && status != 1)
		errx(1, "exit status %d", status);
	return status == 0;
}

static void act_fully(struct sequence *sequence, const char *action, const char *option)
{
	if (!act(sequence, action, option))
		errx(1, "not all was done");
}

static const struct entry *find(struct tree tree, const char *path)
{
	static const struct entry none = { "", 0, "", "", "" };
	each_entry(entry, tree) if (strcmp(entry->path, path) == 0) return entry;
	return &none;
}

static bool alike(const struct entry *a, const struct entry *b)
{
	return a->mode == b->mode && strcmp(a->content, b->content) == 0;
}

/* A new time alone is no change, so the times need not agree where the entry is like the one in other. */
static const struct entry *difference(struct tree got, struct tree wanted, struct tree other)
{
	each_entry(entry, wanted)
	{
		const struct entry *found = find(got, entry->path);
		if (!alike(entry, found) ||
		    (strcmp(entry->mtime, found->mtime) != 0 && !alike(entry, find(other, entry->path))))
			return entry;
	}
	each_entry(entry, got) if (!find(wanted, entry->path)->mode) return entry;
	return NULL;
}

static _Noreturn void fail_at(const char *claim, const char *path, struct tree got, struct tree wanted)
{
	const struct entry *a = find(got, path);
	const struct entry *b = find(wanted, path);
	errx(1, "not true: %s\n%s\n  got    %o %s %s\n  wanted %o %s %s", claim, path, a->mode, a->mtime,
	     a->content, b->mode, b->mtime, b->content);
}

static void expect_but_times(const char *claim, struct tree got, struct tree wanted, struct tree other)
{
	const struct entry *entry = difference(got, wanted, other);
	if (entry)
		fail_at(claim, entry->path, got, wanted);
}

static struct tree nothing(struct tree tree)
{
	return (struct tree){ tree.entries, 0 };
}

static void expect(const char *claim, struct tree got, struct tree wanted)
{
	expect_but_times(claim, got, wanted, nothing(wanted));
}

static bool differ(struct tree a, struct tree b)
{
	return difference(a, b, b) != NULL;
}

static void expect_in_sync(struct sequence *sequence)
{
	act_fully(sequence, "--check-diff", "--exit-code");
	expect("with nothing pending the sandbox is the project", view(sequence), host(sequence));
}

static bool has_token(struct tree tree, const char *token)
{
	each_entry(entry, tree) if (memmem(entry->content, strlen(entry->content), token, TOKEN_LEN)) return true;
	return false;
}

/* Each token of one side that written has, and exempt has not, is in one of two trees. */
static void expect_kept(char side, struct tree written, struct tree exempt, struct tree first, struct tree second)
{
	each_entry(entry, written) for (const char *token = entry->content; (token = strchr(token, '<'));
					token++) if (token[1] == side && !has_token(exempt, token) &&
						     !has_token(first, token) && !has_token(second, token))
		errx(1, "lost: %.*s from %s", TOKEN_LEN, token, entry->path);
}

static const char *pick_filter(struct sequence *sequence)
{
	static const char *const patterns[] = { "a",    "b",      "c",     "/a",    "/d",
						"/*/a", "/*/*/*", "[a-c]", "[de]/", "/*/[b-e]" };
	const char *option = roll(sequence, 2) ? "only" : "exclude";
	return text("--sync-%s=%s", option, patterns[roll(sequence, COUNT(patterns))]);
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

static void expect_one_or_other(struct tree got, struct tree a, struct tree b)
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

static bool lies_within(const char *path, const char *dir)
{
	size_t len = strlen(dir);
	return strncmp(path, dir, len) == 0 && (!path[len] || path[len] == '/');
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
	bool during;
};

/* Until a run has listed a directory, a change in it leaves open whether the host deleted a file or moved it all.
 */
static bool is_doubtful(const struct three_ways *ways, const char *path)
{
	const struct entry *base = find(ways->base, path);
	if (!ways->during || !alike(find(ways->result, path), base))
		return false;
	const char *top = text("%.*s", (int)strcspn(path, "/"), path);
	return (!base->mode && S_ISREG(find(ways->ours, path)->mode)) ||
	       touched_near(top, ways->base, ways->theirs) || touched_near(top, ways->theirs, ways->base);
}

static void expect_weighed(const struct three_ways *ways, const char *path)
{
	const struct entry *base = find(ways->base, path);
	const struct entry *ours = find(ways->ours, path);
	const struct entry *theirs = find(ways->theirs, path);
	const struct entry *result = find(ways->result, path);
	if (!touched_near(path, ways->base, ways->theirs) && !touched_near(path, ways->theirs, ways->base)) {
		if (!alike(result, ours) && !is_doubtful(ways, path))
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

/* The host edits once the sandbox has, while the run goes on or after it. */
static void host_edits_last(struct sequence *sequence, struct tree before)
{
	struct three_ways ways = { .base = before };
	struct child run = INSIDE(sequence, edits(sequence, 's', 16), "show", "wait");
	ways.during = roll(sequence, 2);
	ways.ours = read_tree(run);
	if (ways.during)
		ways.theirs = edit_host(sequence, 10);
	succeed(run);
	if (!ways.during)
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
	struct tree unseen = { calloc(edited.len + 1, sizeof(struct entry)), 0 };
	if (!unseen.entries)
		abort();
	each_entry(entry, edited) if (!alike(entry, find(shown, entry->path)) &&
				      !alike(entry, find(before, entry->path)) &&
				      !alike(entry, find(seen, entry->path))) unseen.entries[unseen.len++] = *entry;
	each_entry(entry, unseen) for (const char *token = entry->content; (token = strchr(token, '<'));
				       token++) if (!has_token(before, token) && !has_token(shown, token) &&
						    !has_token(after, token))
		errx(1, "lost: %.*s from %s", TOKEN_LEN, token, entry->path);
	expect_kept('s', seen, before, after, view(sequence));
	resolve(sequence, before, seen);
}

static void play_edits(struct sequence *sequence)
{
	void (*const rounds[])(struct sequence *, struct tree) = {
		whole_syncs,     partial_syncs,   undo_after_a_run,   undo_after_host_edits,
		host_edits_last, host_edits_last, host_edits_between, partial_syncs,
	};
	rounds[sequence->seed % COUNT(rounds)](sequence, host(sequence));
	if (roll(sequence, 3) == 0)
		rounds[roll(sequence, COUNT(rounds))](sequence, host(sequence));
}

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

static void play_cuts(struct sequence *sequence, bool everywhere)
{
	static const char *const manners[] = { "kill", "fail", "fill" };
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

static void play(struct sequence *sequence, const char *kind)
{
	unsigned long long mixed = sequence->seed * 0x9e3779b97f4a7c15U >> 16;
	memcpy(sequence->random, &mixed, sizeof(sequence->random));
	if (mkdir("sequence", 0755) < 0 || mkdir("sequence/app", 0755) < 0 || chdir("sequence/app") < 0 ||
	    !freopen("../log", "w", stderr))
		err(1, "sequence");
	setvbuf(stderr, NULL, _IOLBF, 0);
	succeed(start(ARGV(sequence->trees, edits(sequence, 'h', 30), edits(sequence, 'h', 30))));
	/* Where file times are coarse, these edits must not seem to fall in the first run. */
	usleep(10000);
	if (strcmp(kind, "edits") == 0)
		play_edits(sequence);
	else
		play_cuts(sequence, strcmp(kind, "sweeps") == 0);
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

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
		errx(2, "usage: AGENTWRAP=BINARY ENGINE=fuse|kernel sequences edits|cuts|sweeps FIRST-SEED COUNT");
	tools = dirname(tools);
	sequence.backend = text("--backend=%s", engine);
	sequence.trees = text("%s/trees", tools);
	sequence.interrupt = text("%s/interrupt", tools);
	const char *home = text("%s/sequence", get_current_dir_name());
	const char *state = text("%s/sequence-state", parent ? parent : home);
	setenv("HOME", home, 1);
	setenv("AGENTWRAP_HOME", state, 1);

	sequence.seed = strtoul(argv[2], NULL, 10);
	for (long left = strtol(argv[3], NULL, 10); left > 0; left--, sequence.seed++) {
		int status;
		clear(state);
		pid_t pid = fork();
		if (pid == 0) {
			play(&sequence, argv[1]);
			exit(0);
		}
		if (waitpid(pid, &status, 0) != pid || status != 0) {
			in_child(ARGV("tail", "-n", "60", "sequence/log"));
			errx(1, "seed %lu failed", sequence.seed);
		}
	}
	clear(state);
	printf("%s sequences held\n", argv[3]);
	return 0;
}
