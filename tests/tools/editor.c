/*
 * editor -   Makes the calls that stdin names, one a line, and answers each with "done" or its error.
 *
 *   read PATH, chmod PATH, rename PATH NEW-PATH
 *   append PATH LINE   adds the line in place
 *   save PATH LINE     adds it as an editor does: reads the file, writes "draft", and renames that over it
 *
 * It prints an empty line first.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TEXT_SIZE = 8192, LINE_SIZE = 256 };

static ssize_t load(const char *path, char text[TEXT_SIZE])
{
	int file = open(path, O_RDONLY);
	if (file < 0)
		return -1;
	ssize_t len = read(file, text, TEXT_SIZE - LINE_SIZE);
	return close(file) < 0 ? -1 : len;
}

/* Writes the text, and the line after it, in one call. */
static int put(const char *path, int flags, char text[TEXT_SIZE], ssize_t len, const char *line)
{
	int file = open(path, O_WRONLY | flags, 0644);
	if (file < 0)
		return -1;
	len += snprintf(text + len, LINE_SIZE, "%s\n", line);
	ssize_t written = write(file, text, (size_t)len);
	return close(file) < 0 || written != len ? -1 : 0;
}

static int obey(const char *verb, const char *path, const char *argument)
{
	char text[TEXT_SIZE];
	if (strcmp(verb, "chmod") == 0)
		return chmod(path, 0755);
	if (strcmp(verb, "rename") == 0)
		return rename(path, argument);
	if (strcmp(verb, "append") == 0)
		return put(path, O_APPEND, text, 0, argument);
	ssize_t len = load(path, text);
	if (len < 0 || strcmp(verb, "read") == 0)
		return len < 0 ? -1 : 0;
	return put("draft", O_CREAT | O_TRUNC, text, len, argument) < 0 ? -1 : rename("draft", path);
}

int main(void)
{
	char line[LINE_SIZE];
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("");
	while (fgets(line, sizeof(line), stdin)) {
		char *rest = line;
		const char *verb = strsep(&rest, " \n");
		const char *path = strsep(&rest, " \n");
		const char *argument = strsep(&rest, "\n");
		if (!path || !argument)
			return 2;
		puts(obey(verb, path, argument) < 0 ? strerror(errno) : "done");
	}
	return 0;
}
