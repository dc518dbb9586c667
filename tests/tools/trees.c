/*
 * trees VERB...   Edits and describes the working directory, on the host or in a sandbox.
 *
 *   edit:SIDE:SEED:COUNT   makes random edits; each line written is a token, <SIDE...>, that occurs nowhere else
 *   show                   prints PATH MODE MTIME STAMP CONTENT for each entry, between tabs, then an empty line
 *   glance                 the same, without the entries that cannot be read, as just after an edit on the host
 *   pry                    lets what follows read the caller's files whatever their modes
 *   wait                   reads a byte from stdin
 */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { PATH_SIZE = 4096, PATH_DEPTH = 4, TEXT_SIZE = 8192, TOKEN_SIZE = 18, PAST_TEXT_LIMIT = 9 << 20 };

struct editor {
	char side;
	unsigned long seed;
	unsigned tokens;
	unsigned short random[3];
};

static size_t roll(struct editor *editor, size_t sides)
{
	return (size_t)nrand48(editor->random) % sides;
}

static int is_entry(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static void free_entries(struct dirent **entries, int count)
{
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
}

static mode_t mode_of(const char *path)
{
	struct stat status;
	return lstat(path, &status) < 0 ? 0 : status.st_mode;
}

/* There are few names, so that edits keep meeting each other. */
static const char *pick_name(struct editor *editor)
{
	static const char *const plain[] = { "a", "b", "c", "d", "a.b", "e" };
	static const char *const odd[] = { "-rf", "new\nline", "\033[2J", "\xff\xfe",
					   "a b", "*",         "a\\",     "caf\xc3\xa9" };
	return roll(editor, 8) ? plain[roll(editor, COUNT(plain))] : odd[roll(editor, COUNT(odd))];
}

/* A path that leads through no symlink; most likely one that exists, or one that need not. */
static void pick_path(struct editor *editor, bool existing, char path[PATH_SIZE])
{
	size_t len = (size_t)snprintf(path, PATH_SIZE, ".");
	for (int depth = 0; depth < PATH_DEPTH; depth++) {
		struct dirent **entries = NULL;
		int count = scandir(path, &entries, is_entry, alphasort);
		bool old = count > 0 && (existing || roll(editor, 2));
		const char *name = old ? entries[roll(editor, (size_t)count)]->d_name : pick_name(editor);
		len += (size_t)snprintf(path + len, PATH_SIZE - len, "/%s", name);
		free_entries(entries, count);
		if (!S_ISDIR(mode_of(path)) || roll(editor, 4) == 0)
			return;
	}
}

static void put_token(struct editor *editor, int file, off_t at)
{
	char token[TOKEN_SIZE + 1];
	snprintf(token, sizeof(token), "<%c%010lx%04x>\n", editor->side, editor->seed & 0xffffffffffUL,
		 editor->tokens++ & 0xffffU);
	if (pwrite(file, token, TOKEN_SIZE, at) != TOKEN_SIZE)
		err(1, "write");
}

static int open_file(const char *path, int flags)
{
	mode_t mode = mode_of(path);
	return mode && !S_ISREG(mode) ? -1 : open(path, O_RDWR | flags, 0644);
}

static void remove_tree(const char *path)
{
	if (!S_ISDIR(mode_of(path))) {
		unlink(path);
		return;
	}
	struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_entry, alphasort);
	for (int i = 0; i < count; i++) {
		char below[PATH_SIZE];
		snprintf(below, sizeof(below), "%s/%s", path, entries[i]->d_name);
		remove_tree(below);
	}
	free_entries(entries, count);
	rmdir(path);
}

/* An edit that the modes or the type of its path forbid is passed over. */
static void write_file(struct editor *editor, const char *path)
{
	int file = open_file(path, O_CREAT | O_TRUNC);
	for (off_t line = 0, lines = (off_t)roll(editor, 12); file >= 0 && line < lines; line++)
		put_token(editor, file, line * TOKEN_SIZE);
	close(file);
}

static void write_sparse(struct editor *editor, const char *path)
{
	int file = open_file(path, O_CREAT | O_TRUNC);
	if (file >= 0)
		put_token(editor, file, roll(editor, 4) ? TOKEN_SIZE << 12 : PAST_TEXT_LIMIT);
	close(file);
}

static void append(struct editor *editor, const char *path)
{
	int file = open_file(path, 0);
	if (file >= 0)
		put_token(editor, file, lseek(file, 0, SEEK_END));
	close(file);
}

static void change_line(struct editor *editor, const char *path)
{
	struct stat status;
	int file = open_file(path, 0);
	if (file >= 0 && fstat(file, &status) == 0 && status.st_size >= TOKEN_SIZE) {
		put_token(editor, file, (off_t)roll(editor, (size_t)status.st_size / TOKEN_SIZE) * TOKEN_SIZE);
		if (roll(editor, 2))
			futimens(file, (struct timespec[]){ status.st_atim, status.st_mtim });
	}
	close(file);
}

/* Saves by rename as an editor does, with a line added or with the same bytes. */
static void save_anew(struct editor *editor, const char *path)
{
	char text[TEXT_SIZE];
	int old = open_file(path, 0);
	ssize_t len = old < 0 ? -1 : read(old, text, sizeof(text));
	close(old);
	int file = len < 0 || len == TEXT_SIZE ? -1 : open_file("draft", O_CREAT | O_EXCL);
	if (file < 0)
		return;
	off_t start = roll(editor, 3) ? TOKEN_SIZE : 0;
	if (start)
		put_token(editor, file, 0);
	if (pwrite(file, text, (size_t)len, start) != len)
		err(1, "write");
	close(file);
	if (rename("draft", path) < 0)
		unlink("draft");
}

static void delete (struct editor *editor, const char *path)
{
	remove_tree(path);
}

/* Links lead to names that no link has, since fuse-overlayfs cannot list a directory that hides a loop of them. */
static bool may_be_link(const char *path)
{
	const char *name = strrchr(path, '/') + 1;
	return strcmp(name, "d") != 0 && strcmp(name, "e") != 0;
}

static void move(struct editor *editor, const char *path)
{
	char target[PATH_SIZE];
	pick_path(editor, false, target);
	if ((!S_ISLNK(mode_of(path)) || may_be_link(target)) && rename(path, target) < 0)
		return;
}

static void make_directory(struct editor *editor, const char *path)
{
	if (mkdir(path, 0755) < 0)
		return;
	for (size_t left = roll(editor, 4); left; left--) {
		char below[PATH_SIZE];
		snprintf(below, sizeof(below), "%s/%s", path, pick_name(editor));
		(roll(editor, 4) ? write_file : make_directory)(editor, below);
	}
}

static void make_link(struct editor *editor, const char *path)
{
	static const char *const targets[] = { "d", "e", "../d", "no\nwhere\xff" };
	if (may_be_link(path) && symlink(targets[roll(editor, COUNT(targets))], path) < 0)
		return;
}

static void make_fifo(struct editor *editor, const char *path)
{
	mkfifo(path, 0644);
}

static void replace(struct editor *editor, const char *path)
{
	void (*const makers[])(struct editor *, const char *) = { write_file,     make_directory, make_directory,
								  make_directory, make_link,      make_fifo };
	remove_tree(path);
	makers[roll(editor, COUNT(makers))](editor, path);
}

static void change_mode(struct editor *editor, const char *path)
{
	static const mode_t modes[] = { 0, 0555, 0700, 0755, 0755, 0750, 0777, 01777 };
	mode_t mode = modes[roll(editor, COUNT(modes))];
	if (!S_ISLNK(mode_of(path)))
		chmod(path, S_ISDIR(mode_of(path)) || roll(editor, 2) ? mode : mode & 0666);
}

static void touch(struct editor *editor, const char *path)
{
	struct timespec time = { (time_t)roll(editor, 2000000000), (long)roll(editor, 1000000000) };
	utimensat(AT_FDCWD, path, (struct timespec[]){ time, time }, AT_SYMLINK_NOFOLLOW);
}

static bool holds_fifo(const char *path)
{
	struct dirent **entries = NULL;
	int count = S_ISDIR(mode_of(path)) ? scandir(path, &entries, is_entry, alphasort) : 0;
	bool found = count < 0 || S_ISFIFO(mode_of(path));
	for (int i = 0; i < count && !found; i++) {
		char below[PATH_SIZE];
		snprintf(below, sizeof(below), "%s/%s", path, entries[i]->d_name);
		found = holds_fifo(below);
	}
	free_entries(entries, count);
	return found;
}

/* fuse-overlayfs turns a fifo that it has to copy up into an empty file. */
static bool may_copy_fifo(void (*apply)(struct editor *, const char *), const char *path)
{
	return apply == move ? holds_fifo(path)
			     : (apply == change_mode || apply == touch) && S_ISFIFO(mode_of(path));
}

static void edit(char *arguments)
{
	static const struct {
		void (*apply)(struct editor *editor, const char *path);
		bool existing;
		size_t weight;
	} edits[] = {
		{ write_file, false, 8 }, { make_directory, false, 8 }, { make_link, false, 2 },
		{ make_fifo, false, 1 },  { write_sparse, false, 1 },   { append, true, 5 },
		{ change_line, true, 8 }, { save_anew, true, 4 },       { delete, true, 4 },
		{ move, true, 5 },        { replace, true, 5 },         { change_mode, true, 4 },
		{ touch, true, 1 },
	};
	size_t total = 0;
	for (size_t i = 0; i < COUNT(edits); i++)
		total += edits[i].weight;

	struct editor editor = { .side = arguments[0], .seed = strtoul(arguments + 2, &arguments, 10) };
	unsigned long long mixed = editor.seed * 0x9e3779b97f4a7c15U >> 16;
	memcpy(editor.random, &mixed, sizeof(editor.random));
	for (long left = strtol(arguments + 1, NULL, 10); left > 0; left--) {
		size_t kind = 0;
		for (size_t lot = roll(&editor, total); lot >= edits[kind].weight; kind++)
			lot -= edits[kind].weight;
		char path[PATH_SIZE];
		pick_path(&editor, edits[kind].existing, path);
		if (!may_copy_fifo(edits[kind].apply, path))
			edits[kind].apply(&editor, path);
	}
}

struct sight {
	bool prying;
	bool glancing;
};

static void unreadable(const char *path, struct sight sight)
{
	if (!sight.glancing)
		err(1, "%s", path);
}

static void print_byte(unsigned char byte)
{
	printf(byte < ' ' || byte > '~' || byte == '\\' ? "\\%03o" : "%c", byte);
}

/* Runs of zeros show as the offset that follows them. */
static void print_file(const char *path, struct sight sight)
{
	static const char zeros[65536];
	char block[sizeof(zeros)];
	int file = open(path, O_RDONLY);
	long long at = 0;
	long long printed = 0;
	ssize_t got;
	for (; (got = read(file, block, sizeof(block))) > 0; at += got) {
		for (ssize_t i = memcmp(block, zeros, (size_t)got) != 0 ? 0 : got; i < got; i++) {
			if (!block[i])
				continue;
			if (printed != at + i)
				printf("@%lld", at + i);
			print_byte((unsigned char)block[i]);
			printed = at + i + 1;
		}
	}
	if (got < 0)
		unreadable(path, sight);
	printf("=%lld", at);
	close(file);
}

static void show_directory(const char *path, struct sight sight);

/* The stamp moves with any change on the host, but for one of a directory's entries. */
static void show_entry(const char *path, struct sight sight)
{
	struct stat status;
	if (lstat(path, &status) < 0) {
		unreadable(path, sight);
		return;
	}
	mode_t mode = status.st_mode;
	long long mtime = status.st_mtim.tv_sec * 1000000000LL + status.st_mtim.tv_nsec;
	long long ctime = status.st_ctim.tv_sec * 1000000000LL + status.st_ctim.tv_nsec;
	for (const char *at = path + strlen("./"); *at; at++)
		print_byte((unsigned char)*at);
	printf("\t%o\t%lld\t%llu.%lld\t", mode, S_ISREG(mode) ? mtime : 0, (unsigned long long)status.st_ino,
	       S_ISDIR(mode) && ctime == mtime ? 0 : ctime);

	mode_t needed = S_ISDIR(mode) ? S_IRUSR | S_IXUSR : S_ISREG(mode) ? S_IRUSR : 0;
	bool closed = !sight.prying && (mode & needed) != needed;
	if (closed && chmod(path, (mode | needed) & ALLPERMS) < 0)
		unreadable(path, sight);
	char target[PATH_SIZE];
	for (ssize_t i = 0, len = S_ISLNK(mode) ? readlink(path, target, sizeof(target)) : 0; i < len; i++)
		print_byte((unsigned char)target[i]);
	if (S_ISREG(mode))
		print_file(path, sight);
	putchar('\n');
	if (S_ISDIR(mode))
		show_directory(path, sight);
	if (closed && chmod(path, mode & ALLPERMS) < 0)
		unreadable(path, sight);
}

static void show_directory(const char *path, struct sight sight)
{
	struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_entry, alphasort);
	if (count < 0)
		unreadable(path, sight);
	for (int i = 0; i < count; i++) {
		char below[PATH_SIZE];
		snprintf(below, sizeof(below), "%s/%s", path, entries[i]->d_name);
		show_entry(below, sight);
	}
	free_entries(entries, count);
}

static void write_map(const char *path, unsigned id)
{
	int file = open(path, O_WRONLY);
	if (file < 0 || dprintf(file, "%u %u 1", id, id) < 0)
		err(1, "%s", path);
	close(file);
}

static void pry(void)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();
	if (uid == 0)
		return;
	int groups = unshare(CLONE_NEWUSER) < 0 ? -1 : open("/proc/self/setgroups", O_WRONLY);
	if (groups < 0 || dprintf(groups, "deny") < 0)
		err(1, "user namespace");
	close(groups);
	write_map("/proc/self/uid_map", uid);
	write_map("/proc/self/gid_map", gid);
}

int main(int argc, char **argv)
{
	struct sight sight = { 0 };
	umask(022);
	for (int i = 1; i < argc; i++) {
		if (strncmp(argv[i], "edit:", strlen("edit:")) == 0) {
			edit(argv[i] + strlen("edit:"));
		} else if (strcmp(argv[i], "show") == 0 || strcmp(argv[i], "glance") == 0) {
			sight.glancing = strcmp(argv[i], "glance") == 0;
			show_directory(".", sight);
			putchar('\n');
			fflush(stdout);
		} else if (strcmp(argv[i], "pry") == 0) {
			pry();
			sight.prying = true;
		} else if (strcmp(argv[i], "wait") == 0) {
			getchar();
		} else {
			errx(2, "unknown verb %s", argv[i]);
		}
	}
	return 0;
}
