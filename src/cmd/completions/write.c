/*
 * Runs during the build: copies one shell's template from stdin to stdout, with the option table in place of a
 * mark.
 *
 * A row tells the template what each value is in a few words, its source: a kind from the list below, or "choice"
 * followed by the words to choose from, or "text" if there is nothing to offer.
 */
#include <ctype.h>
#include <stdio.h>

#include "base/strv.h"
#include "base/text.h"
#include "config/options.h"

#define MARK "# The option table goes here.\n"

/* By the name that the help gives to a value. Every template knows every kind. */
static const struct {
	const char *operand;
	const char *kind;
} kinds[] = {
	{ "SRC[:DEST]", "paths" }, { "SRC", "path" },      { "DEST", "path" },    { "PATH", "path" },
	{ "FILE", "path" },        { "ITEM", "path" },     { "PATTERN", "path" }, { "DIR", "directory" },
	{ "VAR", "variable" },     { "GLOB", "variable" }, { "HOST", "host" },    { "PROFILE", "profile" },
	{ "AGENT", "agent" },      { "DOCS", "docs" },     { "IMAGE", "path" },   { "LOG", "path" },
};

struct row {
	const struct option *option;
	struct strv operands; /* one for each value */
	struct strv sources;  /* likewise */
};

static void row_free(struct row *row)
{
	strv_free(&row->operands);
	strv_free(&row->sources);
}

static char *choice_of(const char *const *words)
{
	struct buf source = { 0 };
	buf_puts(&source, "choice");
	for (; *words; words++)
		buf_printf(&source, " %s", *words);
	return buf_take(&source);
}

static char *source_of(const struct option *option, const char *operand)
{
	if (option->words)
		return choice_of(option->words);
	if (islower((unsigned char)*operand)) {
		AUTO(strv) words = { 0 };
		strv_split(&words, operand, strlen(operand), '|');
		return choice_of((const char *const *)words.items);
	}
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		if (streq(kinds[i].operand, operand))
			return xstrdup(kinds[i].kind);
	return xstrdup("text");
}

static void read_row(struct row *row, const struct option *option)
{
	row->option = option;
	if (option->arity == ARG_TWO)
		strv_split(&row->operands, option->operand, strlen(option->operand), ' ');
	else if (option->arity != ARG_NONE)
		strv_add(&row->operands, option->operand);
	for (size_t i = 0; i < row->operands.len; i++)
		strv_take(&row->sources, source_of(option, row->operands.items[i]));
}

/* The values that have to follow the flag. */
static size_t needed_values(const struct row *row)
{
	return row->option->arity == ARG_OPTIONAL ? 0 : row->sources.len;
}

/* A bit for each action that takes the option. Two options go together if they share a bit. */
static unsigned actions_of(const struct option *option)
{
	if (option->group == GROUP_ACTIONS)
		return 1U << option->detail;
	return option->actions ? option->actions : ~0U;
}

/* The source of the words that are neither flags nor values, where the option changes it; else "". */
static const char *rest_of(const struct option *option)
{
	if (option->group != GROUP_ACTIONS)
		return "";
	static const char *const sources[] = {
		[TAKES_PROJECTS] = "", [TAKES_NOTHING] = "text", [TAKES_DOCS] = "docs"
	};
	return sources[action_table[option->detail].operands];
}

static void add_escaped(struct buf *out, const char *text, const char *special)
{
	for (; *text; text++)
		buf_printf(out, "%s%c", strchr(special, *text) ? "\\" : "", *text);
}

/* As one more word, in a form that all three shells read alike: fish has escapes within single quotes. */
static void print_word(const char *text)
{
	printf(" '");
	for (; *text; text++)
		if (*text == '\'' || *text == '\\')
			printf("'\\%c'", *text);
		else
			putchar(*text);
	putchar('\'');
}

static void print_sources(const struct row *row)
{
	for (size_t i = 0; i < row->sources.len; i++)
		print_word(row->sources.items[i]);
}

/* A call of a function that the template defines: FLAG ACTIONS NEEDED HELP REST [SOURCE...] */
static void print_call(const struct row *row)
{
	printf("__agentwrap_option %s %u %zu", row->option->flag, actions_of(row->option), needed_values(row));
	print_word(row->option->help);
	print_word(rest_of(row->option));
	print_sources(row);
	putchar('\n');
}

static void add_rivals(struct buf *spec, const struct option *option)
{
	const char *before = "(";
	for (size_t i = 0; i < option_count; i++) {
		if (options[i].flag && !(actions_of(&options[i]) & actions_of(option))) {
			buf_printf(spec, "%s--%s", before, options[i].flag);
			before = " ";
		}
	}
	if (*before == ' ')
		buf_puts(spec, *rest_of(option) ? " *)" : ")");
}

/* An argument of zsh's _arguments: (RIVALS)*--FLAG=[HELP]:OPERAND:ACTION */
static void print_spec(const struct row *row)
{
	const struct option *option = row->option;
	bool optional = option->arity == ARG_OPTIONAL;
	bool repeats = needed_values(row) && !option->words && option->group != GROUP_ACTIONS;
	AUTO(buf) spec = { 0 };

	add_rivals(&spec, option);
	buf_printf(&spec, "%s--%s%s[", repeats ? "*" : "", option->flag,
		   optional ? "=-" : (row->sources.len ? "=" : ""));
	add_escaped(&spec, option->help, "[]\\");
	buf_puts(&spec, "]");
	for (size_t i = 0; i < row->sources.len; i++) {
		buf_puts(&spec, optional ? "::" : ":");
		add_escaped(&spec, row->operands.items[i], ":");
		buf_puts(&spec, ": __agentwrap_value ");
		add_escaped(&spec, row->sources.items[i], ":");
	}
	if (streq(rest_of(option), "docs"))
		buf_puts(&spec, ":*:DOCS: __agentwrap_value docs");
	print_word(buf_text(&spec));
	putchar('\n');
}

static void print_table(void (*print_row)(const struct row *row))
{
	for (size_t i = 0; i < option_count; i++) {
		if (!options[i].flag)
			continue;
		AUTO(row) row = { 0 };
		read_row(&row, &options[i]);
		print_row(&row);
	}
}

int main(int argc, char **argv)
{
	if (argc != 2 || text_index(ARGV("bash", "zsh", "fish"), argv[1]) < 0) {
		(void)fputs("usage: write-completions bash|zsh|fish <TEMPLATE\n", stderr);
		return 2;
	}

	AUTO_FREE char *line = NULL;
	unsigned marks = 0;
	for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
		if (streq(line + strspn(line, "\t "), MARK)) {
			print_table(streq(argv[1], "zsh") ? print_spec : print_call);
			marks++;
		} else {
			printf("%s", line);
		}
	}

	if (ferror(stdin) || fflush(stdout) != 0 || ferror(stdout))
		perror("cannot write the completions");
	else if (marks != 1)
		(void)fputs("the template needs this line, once: " MARK, stderr);
	else
		return 0;
	return 1;
}
