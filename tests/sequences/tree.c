/* Reads the listings of tests/tools/trees, and compares them. */
#include "sequence.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): each sequence has a process of its own, and frees nothing */
void add_entry(struct tree *tree, struct entry entry)
{
	tree->entries = reallocarray(tree->entries, tree->len + 1, sizeof(entry));
	if (!tree->entries)
		abort();
	tree->entries[tree->len++] = entry;
}

struct tree read_tree(struct child child)
{
	struct tree tree = { calloc(1, sizeof(struct entry)), 0 };
	for (;;) {
		char *line = read_line(child);
		if (!line)
			errx(1, "no listing; exit status %d", finish(child));
		if (!*line)
			return tree;
		struct entry entry = { .path = strsep(&line, "\t") };
		entry.mode = (mode_t)strtoul(strsep(&line, "\t"), NULL, 8);
		entry.mtime = strsep(&line, "\t");
		entry.stamp = strsep(&line, "\t");
		entry.content = line;
		add_entry(&tree, entry);
	}
}

struct tree tree_from(struct child child)
{
	struct tree tree = read_tree(child);
	succeed(child);
	return tree;
}

const struct entry *find(struct tree tree, const char *path)
{
	static const struct entry none = { "", 0, "", "", "" };
	each_entry(entry, tree) if (strcmp(entry->path, path) == 0) return entry;
	return &none;
}

bool alike(const struct entry *a, const struct entry *b)
{
	return a->mode == b->mode && strcmp(a->content, b->content) == 0;
}

/* A new time alone is no change, so the times need not agree where the entry is like the one in other. */
const struct entry *difference(struct tree got, struct tree wanted, struct tree other)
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

_Noreturn void fail_at(const char *claim, const char *path, struct tree got, struct tree wanted)
{
	const struct entry *a = find(got, path);
	const struct entry *b = find(wanted, path);
	errx(1, "not true: %s\n%s\n  got    %o %s %s\n  wanted %o %s %s", claim, path, a->mode, a->mtime,
	     a->content, b->mode, b->mtime, b->content);
}

void expect_but_times(const char *claim, struct tree got, struct tree wanted, struct tree other)
{
	const struct entry *entry = difference(got, wanted, other);
	if (entry)
		fail_at(claim, entry->path, got, wanted);
}

struct tree nothing(struct tree tree)
{
	return (struct tree){ tree.entries, 0 };
}

void expect(const char *claim, struct tree got, struct tree wanted)
{
	expect_but_times(claim, got, wanted, nothing(wanted));
}

bool differ(struct tree a, struct tree b)
{
	return difference(a, b, b) != NULL;
}

bool has_token(struct tree tree, const char *token)
{
	each_entry(entry, tree) if (memmem(entry->content, strlen(entry->content), token, TOKEN_LEN)) return true;
	return false;
}

/* Each token of one side that written has, and exempt has not, is in one of two trees. */
void expect_kept(char side, struct tree written, struct tree exempt, struct tree first, struct tree second)
{
	each_entry(entry, written) for (const char *token = entry->content; (token = strchr(token, '<'));
					token++) if (token[1] == side && !has_token(exempt, token) &&
						     !has_token(first, token) && !has_token(second, token))
		errx(1, "lost: %.*s from %s", TOKEN_LEN, token, entry->path);
}

bool lies_within(const char *path, const char *dir)
{
	size_t len = strlen(dir);
	return strncmp(path, dir, len) == 0 && (!path[len] || path[len] == '/');
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
