/*
 * churn SEED COUNT [KINDS]: makes COUNT random changes below the working directory, and prints each with its
 * result, and now and then the whole tree. Two trees that began equal must print the same. KINDS holds the letters
 * of the changes to choose from.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAMES = 3, DEPTH = 3, PATH_SIZE = 4096, TRIES = 4 };

struct churn {
	uint64_t random;
	char path[2 * DEPTH];
	char other[2 * DEPTH];
	char text[32];
};

static unsigned below(struct churn *churn, unsigned limit)
{
	churn->random = churn->random * 6364136223846793005U + 1442695040888963407U;
	return (unsigned)(churn->random >> 33) % limit;
}

static mode_t type_of(const char *path)
{
	struct stat status;
	return lstat(path, &status) < 0 ? 0 : status.st_mode & S_IFMT;
}

/* A path whose parent exists, and with existing, mostly one that does itself. */
static void choose(struct churn *churn, char *path, bool existing)
{
	for (int try = 0; try < TRIES && (!try || (existing && !type_of(path))); try++)
		for (size_t level = 0; level < DEPTH; level++) {
			path[2 * level] = (char)('a' + below(churn, NAMES));
			path[2 * level + 1] = '\0';
			if (level + 1 == DEPTH || !below(churn, 3) || type_of(path) != S_IFDIR)
				break;
			path[2 * level + 1] = '/';
		}
}

/* Programs such as mv and diff go by this. The kernel's overlay does not keep it for hard links to a copy. */
static bool same_file(const char *a, const char *b)
{
	struct stat first;
	struct stat second;
	return strcmp(a, b) != 0 && lstat(a, &first) == 0 && lstat(b, &second) == 0 &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino && first.st_nlink == 1 &&
	       !S_ISDIR(first.st_mode);
}

static int write_text(const char *path, int flags, const char *text)
{
	int file = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC | flags, 0644);
	return file < 0 || dprintf(file, "%s", text) < 0 ? -1 : close(file);
}

static int replace(const struct churn *churn)
{
	if (type_of(churn->path) == S_IFDIR)
		return 0;
	return write_text("new", O_EXCL, churn->text) < 0 ? -1 : rename("new", churn->path);
}

/* fuse-overlayfs exchanges a file with a directory, but may refuse the same the other way round. */
static int exchange(const char *a, const char *b)
{
	bool turned = type_of(a) == S_IFDIR;
	return renameat2(AT_FDCWD, turned ? b : a, AT_FDCWD, turned ? a : b, RENAME_EXCHANGE);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

static void show_entry(const char *path, const struct stat *status)
{
	char content[PATH_SIZE] = "";
	int file = S_ISREG(status->st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (S_ISREG(status->st_mode) &&
	    (file < 0 || read(file, content, sizeof(content) - 1) < 0 || close(file) < 0))
		printf("  %s cannot be read\n", path);
	if (S_ISLNK(status->st_mode) && readlink(path, content, sizeof(content) - 1) < 0)
		printf("  %s cannot be read\n", path);
	printf("  %s %o %s\n", path, status->st_mode, content);
}

static void show(const char *path, bool by_listing);

static void show_child(const char *dir, const char *name, bool by_listing)
{
	char path[PATH_SIZE];
	if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
	    snprintf(path, sizeof(path), "%s/%s", dir, name) < PATH_SIZE)
		show(path, by_listing);
}

/* An overlay finds names in one way for a listing and in another for a lookup. */
static void show(const char *path, bool by_listing)
{
	struct stat status;
	if (lstat(path, &status) < 0) {
		if (by_listing || errno != ENOENT)
			printf("  %s: %s\n", path, strerror(errno));
		return;
	}
	if (strcmp(path, ".") != 0)
		show_entry(path, &status);
	if (!S_ISDIR(status.st_mode))
		return;
	for (int i = 0; !by_listing && i < NAMES; i++)
		show_child(path, (char[]){ (char)('a' + i), '\0' }, false);

	struct dirent **entries = NULL;
	int count = by_listing ? scandir(path, &entries, NULL, alphasort) : 0;
	if (count < 0)
		printf("  %s/: %s\n", path, strerror(errno));
	for (int i = 0; i < count; i++) {
		show_child(path, entries[i]->d_name, true);
		free(entries[i]);
	}
	free(entries);
}

static int change(const struct churn *churn, char kind)
{
	switch (kind) {
	case 'w':
		return write_text(churn->other, O_TRUNC, churn->text);
	case 'a':
		return write_text(churn->path, O_APPEND, churn->text);
	case 'r':
		return replace(churn);
	case 'm':
		return rename(churn->path, churn->other);
	case 'n':
		return renameat2(AT_FDCWD, churn->path, AT_FDCWD, churn->other, RENAME_NOREPLACE);
	case 'x':
		return exchange(churn->path, churn->other);
	case 'u':
		return remove(churn->path);
	case 'U':
		return nftw(churn->path, remove_one, 16, FTW_DEPTH | FTW_PHYS);
	case 'd':
		return mkdir(churn->other, 0755);
	case 's':
		return symlink(churn->text, churn->other);
	case 'h':
		return type_of(churn->path) == S_IFREG ? link(churn->path, churn->other) : 0;
	default:
		show(".", kind == 'L');
		return 0;
	}
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	struct churn churn = { .random = strtoull(argv[1], NULL, 10) };
	const char *kinds = argc > 3 ? argv[3] : "wwarrmmmmnxuuUdddshlL";
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
		char kind = kinds[below(&churn, (unsigned)strlen(kinds))];
		choose(&churn, churn.path, true);
		choose(&churn, churn.other, kind == 'x');
		snprintf(churn.text, sizeof(churn.text), "%u.", below(&churn, 1000));
		int failure = change(&churn, kind) < 0 ? errno : 0;
		printf("%c %s %s: %s%s\n", kind, churn.path, churn.other, strerror(failure),
		       same_file(churn.path, churn.other) ? ", one file" : "");
	}
	show(".", below(&churn, 2));
	show(".", true);
	return 0;
}
