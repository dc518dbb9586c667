/* One question of --interactive, answered by a line on standard input. */
#pragma once

#include "base/sys/report.h"
#include "cmd/ui/view.h"

enum answer {
	ANSWER_YES = 'y',
	ANSWER_NO = 'n',
	ANSWER_ALL = 'a',
	ANSWER_NONE = 'd',
	ANSWER_QUIT = 'q',
	ANSWER_SPLIT = 's',
	ANSWER_OPEN = 'o',
	ANSWER_SHOW = 'p',
};

struct question {
	const struct view *view;
	struct report *report;
	const char *verb;   /* "Apply" */
	const char *object; /* "this hunk (1/3)" */
	const char *rest;   /* what ANSWER_ALL and ANSWER_NONE also cover, as in "of this file"; or NULL */
	bool can_split;
	bool can_open;
};

/* Asks until it gets an answer that is on offer. The end of input is ANSWER_QUIT. */
enum answer question_ask(const struct question *question);

/* Returns the place of the word that was typed, whole or by its first letter. The end of input picks the last. */
int question_pick(const struct view *view, const char *text, const char *const *words);

static inline bool answer_accepts(enum answer answer)
{
	return answer == ANSWER_YES || answer == ANSWER_ALL;
}

/* Whether it holds for the following questions too. */
static inline bool answer_stands(enum answer answer)
{
	return answer == ANSWER_ALL || answer == ANSWER_NONE || answer == ANSWER_QUIT;
}
