#include "cmd/ui/prompt.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/text.h"

static const struct reply {
	enum answer answer;
	const char *word;
	const char *meaning; /* NULL for what the question proposes */
} replies[] = {
	{ ANSWER_YES, "yes", NULL },
	{ ANSWER_NO, "no", "leave it pending" },
	{ ANSWER_ALL, "all", NULL },
	{ ANSWER_NONE, "done", "leave it pending" },
	{ ANSWER_QUIT, "quit", "leave it and all the rest pending; earlier answers hold" },
	{ ANSWER_SPLIT, "split", "cut the hunk into smaller ones" },
	{ ANSWER_OPEN, "open", "ask about each thing in the directory" },
	{ ANSWER_SHOW, "show", "print it" },
};

static bool is_offered(const struct question *question, enum answer answer)
{
	if (answer == ANSWER_ALL || answer == ANSWER_NONE)
		return question->rest != NULL;
	return answer == ANSWER_SPLIT ? question->can_split : answer != ANSWER_OPEN || question->can_open;
}

/* A byte at a time, so that what follows the last answer is left for the next reader. False at the end. */
static bool read_line(struct buf *line)
{
	enum { LINE_LIMIT = 4096 };
	while (line->len < LINE_LIMIT) {
		char byte;
		ssize_t got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1));
		if (got < 0 && errno == EAGAIN && poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, -1) > 0)
			continue;
		if (got <= 0 || byte == '\n')
			return got > 0 || line->len;
		buf_add(line, &byte, 1);
	}
	/* Nobody types that much: whatever is on standard input, it is not answers. */
	return false;
}

static void prompt(const struct question *question)
{
	AUTO(buf) letters = { 0 };
	for (size_t i = 0; i < ARRAY_LEN(replies); i++)
		if (is_offered(question, replies[i].answer))
			buf_printf(&letters, "%c,", replies[i].answer);
	view_printf(question->view, STYLE_BOLD, "%s %s [%s?]? ", question->verb, question->object, letters.data);
	fflush(question->view->out);
}

static void explain(const struct question *question)
{
	for (const struct reply *reply = replies; reply < replies + ARRAY_LEN(replies); reply++) {
		if (!is_offered(question, reply->answer))
			continue;
		view_printf(question->view, STYLE_YELLOW, "%c - %s: ", reply->answer, reply->word);
		if (reply->meaning)
			view_puts(question->view, STYLE_YELLOW, reply->meaning);
		else
			view_printf(question->view, STYLE_YELLOW, "%c%s it", tolower(*question->verb),
				    question->verb + 1);
		if (reply->answer == ANSWER_ALL || reply->answer == ANSWER_NONE)
			view_printf(question->view, STYLE_YELLOW, ", and the rest %s too", question->rest);
		view_end_line(question->view);
	}
}

static const struct reply *parse_reply(const struct question *question, const char *typed)
{
	for (const struct reply *reply = replies; reply < replies + ARRAY_LEN(replies); reply++) {
		const char letter[] = { (char)reply->answer, '\0' };
		if (is_offered(question, reply->answer) &&
		    (strcasecmp(typed, letter) == 0 || strcasecmp(typed, reply->word) == 0))
			return reply;
	}
	return NULL;
}

enum answer question_ask(const struct question *question)
{
	for (;;) {
		AUTO(buf) line = { 0 };
		prompt(question);
		bool answered = read_line(&line);
		/* Otherwise the terminal has echoed the end of the line. */
		if (!answered || !isatty(STDIN_FILENO))
			view_end_line(question->view);
		if (!answered) {
			fflush(question->view->out);
			report_warning(question->report,
				       "standard input has no more answers, so the rest stays pending");
			return ANSWER_QUIT;
		}
		const struct reply *reply = parse_reply(question, line.len ? text_trim(line.data) : "");
		if (reply)
			return reply->answer;
		explain(question);
	}
}

int question_pick(const struct view *view, const char *text, const char *const *words)
{
	for (;;) {
		AUTO(buf) line = { 0 };
		view_printf(view, STYLE_BOLD, "%s ", text);
		fflush(view->out);
		bool answered = read_line(&line);
		if (!answered || !isatty(STDIN_FILENO))
			view_end_line(view);
		const char *typed = line.len ? text_trim(line.data) : "";
		for (int i = 0; words[i]; i++)
			if (answered ? *typed && strncasecmp(typed, words[i], strlen(typed)) == 0 : !words[i + 1])
				return i;
	}
}
