/*
 * trees VERB...   Edits and describes the working directory, on the host or in a sandbox.
 *
 *   edit:SIDE:SEED:COUNT   makes random edits; each line written is a token, <SIDE...>, that occurs nowhere else
 *   show                   prints PATH MODE MTIME STAMP CONTENT for each entry, between tabs, then an empty line
 *   glance                 the same, without the entries that cannot be read, as just after an edit on the host
 *   follow                 glances, opening up no entry, once for each "g" on stdin, until another byte comes
 *   rename:SEED            prints two paths, reads a byte, renames the one to the other, and then prints "done"
 *   pry                    lets what follows read the caller's files whatever their modes
 *   humble                 gives up root's capabilities, as a sandbox does
 *   obey                   carries out the verbs on stdin
 *   wait                   reads a byte from stdin
 *
 * With TREES_LIVE in the environment, no edit takes the right to read from the owner, and the temporary
 * names of a sync that is under way are passed over.
 */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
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
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
	       !(getenv("TREES_LIVE") && strstr(entry->d_name, ".agentwrap-"));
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

static void shorten(struct editor *editor, const char *path)
{
	int file = open_file(path, 0);
	off_t lines = file < 0 ? 0 : lseek(file, 0, SEEK_END) / TOKEN_SIZE;
	if (lines > 0 && ftruncate(file, (off_t)roll(editor, (size_t)lines) * TOKEN_SIZE) < 0)
		err(1, "truncate");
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

static void move(struct editor *editor, const char *path)
{
	char target[PATH_SIZE];
	pick_path(editor, false, target);
	if (rename(path, target) < 0)
		return;
}

static void swap(struct editor *editor, const char *path)
{
	char other[PATH_SIZE];
	pick_path(editor, true, other);
	renameat2(AT_FDCWD, path, AT_FDCWD, other, RENAME_EXCHANGE);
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
	static const char *const targets[] = { "a", "b", "d", "./d", "no\nwhere\xff" };
	if (symlink(targets[roll(editor, COUNT(targets))], path) < 0)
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
	mode_t mode = modes[roll(editor, COUNT(modes))] | (getenv("TREES_LIVE") ? S_IRUSR | S_IXUSR : 0);
	if (!S_ISLNK(mode_of(path)))
		chmod(path, S_ISDIR(mode_of(path)) || roll(editor, 2) ? mode : mode & 0666);
}

static void touch(struct editor *editor, const char *path)
{
	struct timespec time = { (time_t)roll(editor, 2000000000), (long)roll(editor, 1000000000) };
	utimensat(AT_FDCWD, path, (struct timespec[]){ time, time }, AT_SYMLINK_NOFOLLOW);
}

static void seed_editor(struct editor *editor)
{
	unsigned long long mixed = editor->seed * 0x9e3779b97f4a7c15U >> 16;
	memcpy(editor->random, &mixed, sizeof(editor->random));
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
		{ touch, true, 1 },       { shorten, true, 2 },         { swap, true, 2 },
	};
	size_t total = 0;
	for (size_t i = 0; i < COUNT(edits); i++)
		total += edits[i].weight;

	struct editor editor = { .side = arguments[0], .seed = strtoul(arguments + 2, &arguments, 10) };
	seed_editor(&editor);
	for (long left = strtol(arguments + 1, NULL, 10); left > 0; left--) {
		size_t kind = 0;
		for (size_t lot = roll(&editor, total); lot >= edits[kind].weight; kind++)
			lot -= edits[kind].weight;
		char path[PATH_SIZE];
		pick_path(&editor, edits[kind].existing, path);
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

static void print_path(const char *path)
{
	for (const char *at = path + strlen("./"); *at; at++)
		print_byte((unsigned char)*at);
}

/* Runs of zeros show as the offset that follows them. */
static void print_file(const char *path, struct sight sight)
{
	static const char zeros[65536];
	char block[sizeof(zeros)];
	int file = open(path, O_RDONLY | O_NONBLOCK);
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
	print_path(path);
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

static void show(struct sight sight)
{
	show_directory(".", sight);
	putchar('\n');
	fflush(stdout);
}

static bool lies_within(const char *path, const char *dir)
{
	size_t len = strlen(dir);
	return strncmp(path, dir, len) == 0 && (!path[len] || path[len] == '/');
}

/* Directories come first, since they are the hardest. Both paths are empty if there is nothing to rename. */
static void announce_rename(const char *seed)
{
	struct editor editor = { .seed = strtoul(seed, NULL, 10) };
	char from[PATH_SIZE];
	char to[PATH_SIZE];
	bool found = false;
	seed_editor(&editor);
	for (int try = 0; try < 50 && !found; try++) {
		pick_path(&editor, true, from);
		pick_path(&editor, false, to);
		found = mode_of(from) && (try > 3 || S_ISDIR(mode_of(from))) && !lies_within(to, from) &&
			!lies_within(from, to) && (!mode_of(to) || S_ISDIR(mode_of(from)) == S_ISDIR(mode_of(to)));
	}
	print_path(found ? from : "./");
	putchar('\n');
	print_path(found ? to : "./");
	putchar('\n');
	fflush(stdout);
	getchar();
	puts(found && rename(from, to) == 0 ? "done" : "failed");
	fflush(stdout);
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

static void be_humble(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	if (syscall(SYS_capset, &header, none) < 0)
		err(1, "capset");
}

static void obey(char *verb, struct sight *sight)
{
	if (strncmp(verb, "edit:", strlen("edit:")) == 0) {
		edit(verb + strlen("edit:"));
	} else if (strcmp(verb, "show") == 0 || strcmp(verb, "glance") == 0) {
		sight->glancing = strcmp(verb, "glance") == 0;
		show(*sight);
	} else if (strcmp(verb, "follow") == 0) {
		while (getchar() == 'g')
			show((struct sight){ .prying = true, .glancing = true });
	} else if (strncmp(verb, "rename:", strlen("rename:")) == 0) {
		announce_rename(verb + strlen("rename:"));
	} else if (strcmp(verb, "pry") == 0) {
		pry();
		sight->prying = true;
	} else if (strcmp(verb, "humble") == 0) {
		be_humble();
	} else if (strcmp(verb, "obey") == 0) {
		for (char line[PATH_SIZE]; scanf("%4095s", line) == 1;)
			obey(line, sight);
	} else if (strcmp(verb, "wait") == 0) {
		getchar();
	} else {
		errx(2, "unknown verb %s", verb);
	}
}

int main(int argc, char **argv)
{
	struct sight sight = { 0 };
	umask(022);
	for (int i = 1; i < argc; i++)
		obey(argv[i], &sight);
	return 0;
}
