#include "base/text.h"

#include <ctype.h>
#include <strings.h>
#include <sys/param.h>

#include "base/alloc.h"

bool same_text(const char *a, const char *b)
{
	return a && b ? streq(a, b) : a == b;
}

const char *text_after(const char *text, const char *prefix)
{
	size_t len = strlen(prefix);
	return strncmp(text, prefix, len) == 0 ? text + len : NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t len = strlen(text);
	size_t tail = strlen(suffix);
	return len >= tail && streq(text + len - tail, suffix);
}

char *text_trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	for (size_t len = strlen(text); len && isspace((unsigned char)text[len - 1]); len--)
		text[len - 1] = '\0';
	return text;
}

char *text_lower(const char *text)
{
	char *copy = xstrdup(text);
	for (char *at = copy; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return copy;
}

int text_index(const char *const *words, const char *word)
{
	for (int i = 0; words[i]; i++)
		if (strcasecmp(words[i], word) == 0)
			return i;
	return -1;
}

bool text_is_one_of(const char *word, const char *const *words)
{
	for (; *words; words++)
		if (streq(word, *words))
			return true;
	return false;
}

const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static size_t edit_distance(const char *a, const char *b)
{
	size_t width = strlen(b);
	AUTO_FREE size_t *row = xcalloc(width + 1, sizeof(*row));
	for (size_t j = 0; j <= width; j++)
		row[j] = j;

	for (; *a; a++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= width; j++) {
			size_t replaced = diagonal + (tolower((unsigned char)*a) != b[j - 1]);
			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[width];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t len = strlen(suggestion->word);
	size_t distance = edit_distance(suggestion->word, candidate);
	size_t tolerance = 1 + MIN(len, strlen(candidate)) / 3;

	/* A part of a name, such as "diff", points at it too, though less surely than a slip of the finger. */
	if (len >= 3 && strstr(candidate, suggestion->word))
		distance = MIN(distance, 2);
	if (distance > tolerance || (suggestion->best && distance >= suggestion->distance))
		return;
	suggestion->best = candidate;
	suggestion->distance = distance;
}
