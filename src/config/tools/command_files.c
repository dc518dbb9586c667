#include "config/tools/command_files.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/text.h"
#include "base/words.h"
#include "config/expand.h"

/* The word after one of these, and after its options, is a program. */
static const char *const interpreters[] = {
	".",    "source*", "sh",   "[bd]ash", "[kz]sh",  "fish", "nu",   "pwsh", "python*", "perl",
	"ruby", "php",     "lua*", "node",    "ts-node", "tsx",  "bun*", "deno", "npx",     "uv*",
	"run",  "exec",    "env",  "nice",    "nohup",   "if",   "then", "else", "do",      NULL,
};

static const char *const script_names[] = {
	"*.sh",  "*.bash",  "*.zsh",       "*.fish", "*.nu",  "*.ps1", "*.py",  "*.pl", "*.rb", "*.php",
	"*.lua", "*.[jt]s", "*.[cm][jt]s", "*.awk",  "*.sed", "*.jq",  "*.jar", "*.mk", NULL,
};

static const char *const directory_changers[] = { "cd", "pushd", "-C", "--directory", "--cwd", "--prefix", NULL };

static bool expects_program(const struct command_reading *reading)
{
	return !reading->previous || reading->after_interpreter;
}

/* A name alone counts only if there is such a file, or it is an argument that is plainly a script. */
static void add_file(struct command_reading *reading, const char *dir, const char *word)
{
	enum { DIRECTORY_LIMIT = 16 };
	struct stat status;
	AUTO_FREE char *named = expand_home(word, reading->home);
	AUTO_FREE char *path = path_absolute(dir, named);
	bool exists = stat(path, &status) == 0;
	bool is_script = text_matches_any(word, script_names, 0);
	bool is_entered = reading->previous && text_is_one_of(reading->previous, directory_changers);
	if (exists && S_ISDIR(status.st_mode) && is_entered && reading->dirs.len < DIRECTORY_LIMIT &&
	    !strv_has(&reading->dirs, path))
		strv_add(&reading->dirs, path);
	if (reading->programs_only && !expects_program(reading) && !is_script &&
	    !(exists && (status.st_mode & S_IXUSR)))
		return;
	if (exists ? S_ISREG(status.st_mode) : (is_script && reading->previous) || strchr(word, '/'))
		strv_add(&reading->paths, path);
}

static void add_in_each_directory(struct command_reading *reading, const char *word)
{
	for (size_t i = 0, count = reading->dirs.len; i < count; i++)
		add_file(reading, reading->dirs.items[i], word);
}

static void add_python_module(struct command_reading *reading, const char *name)
{
	AUTO_FREE char *stem = words_fill(name, ARGV(".", "/"));
	for (const char *const *ending = ARGV(".py", "/__init__.py", "/__main__.py"); *ending; ending++) {
		AUTO_FREE char *file = xasprintf("%s%s", stem, *ending);
		add_in_each_directory(reading, file);
	}
}

/* joined: the shell would join the word to what stands before it, such as a "$(...)". */
static void add_word(struct command_reading *reading, const char *word, bool joined)
{
	add_in_each_directory(reading, word);
	if (reading->after_interpreter && same_text(reading->previous, "-m"))
		add_python_module(reading, word);

	/* An expansion before a path stands for the project, as in ${workspaceFolder}/x or {{root}}/x. */
	const char *slash = strchr(word, '/');
	if (!slash || !(*word == '$' || (slash == word ? joined : slash[-1] == '}')))
		return;
	AUTO_FREE char *below = xasprintf(".%s", slash);
	if (text_matches_any(word, ARGV("$HOME/*", "${HOME}/*", "${userHome}/*", "{env:HOME}/*", "${env:HOME}/*"),
			     0))
		add_file(reading, reading->home, below);
	else
		add_in_each_directory(reading, below);
}

static void pass_word(struct command_reading *reading, const char *word)
{
	reading->after_runner &= reading->previous != NULL;
	if (reading->after_runner && *word != '-')
		strv_add(&reading->names, word);
	reading->after_runner |= reading->runners && text_is_one_of(path_name(word), reading->runners);
	if (*word != '-')
		reading->after_interpreter = text_matches_any(path_name(word), interpreters, 0);
	replace_text(&reading->previous, xstrdup(word));
}

static bool is_joined(const char *command, size_t at)
{
	while (at && strchr("\"'", command[at - 1]))
		at--;
	return at && !strchr(" \t\n;|&!(<>=", command[at - 1]);
}

static void read_words(struct command_reading *reading, const char *command)
{
	for (const char *at = command; *at; at += *at != '\0') {
		AUTO_FREE char *word = xstrndup(at, strcspn(at, " \t\r\n\"';|&!()`<>"));
		const char *value = strchr(word, '=');
		if (*word)
			add_word(reading, word, is_joined(command, (size_t)(at - command)));
		if (value && value[1])
			add_word(reading, value + 1, false);
		/* What follows NAME=VALUE or "$DIR" is still the same word of the command. */
		at += strlen(word);
		if (*word && (!value || *word == '-') && !(*word == '$' && *at == '"' && at[1] == '/'))
			pass_word(reading, word);
		if (*at && strchr("\n;|&", *at))
			replace_text(&reading->previous, NULL);
	}
}

/* Names with spaces in them, which read_words() takes apart. */
static void read_quoted(struct command_reading *reading, const char *command)
{
	AUTO(strv) words = { 0 };
	AUTO_FREE char *quoted = words_fill(command, ARGV("\\ ", "' '"));
	words_split(&words, quoted);
	strv_add(&words, command);
	vec_each(word, &words)
		if (strchr(*word, ' '))
			add_word(reading, *word, false);
}

void command_files_read_argument(struct command_reading *reading, const char *argument)
{
	AUTO_FREE char *command = words_fill(argument, ARGV("${/}", "/", "${pathSeparator}", "/", "file://", ""));
	read_quoted(reading, command);
	read_words(reading, command);
}

void command_files_read(struct command_reading *reading, const char *command)
{
	replace_text(&reading->previous, NULL);
	reading->after_interpreter = false;
	command_files_read_argument(reading, command);
}

void command_reading_free(struct command_reading *reading)
{
	strv_free(&reading->dirs);
	strv_free(&reading->paths);
	strv_free(&reading->names);
	free(reading->previous);
}
