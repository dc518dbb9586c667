/*
 * agentwrap-setup: --setup, --update-docs and --list=docs, which prepare what later runs use. agentwrap has checked
 * the command line, and becomes this program. An update starts it once more, confined, to index the pages.
 */
#include "base/escape.h"
#include "base/text.h"
#include "cmd/actions.h"
#include "config/argv.h"
#include "config/load.h"
#include "docs/index/index.h"

static action_function *function_of(enum action action)
{
	switch (action) {
	case ACTION_SETUP:
		return cmd_setup;
	case ACTION_UPDATE_DOCS:
		return cmd_update_docs;
	case ACTION_LIST_DOCS:
		return cmd_list_docs;
	default:
		return NULL;
	}
}

static int dispatch(const char *const *words, struct report *report, struct error *err)
{
	AUTO(user) user = { 0 };
	if (user_probe(&user, err) < 0)
		return -1;
	AUTO(policy) typed = { .home = user.home, .cwd = user.cwd };
	AUTO(policy) policy = { .home = user.home, .cwd = user.cwd };
	if (policy_read_argv(&typed, words, err) < 0)
		return -1;
	action_function *function = function_of(typed.action);
	if (!function)
		return fail_usage(err,
				  "this program is a part of agentwrap; use agentwrap --setup or --update-docs");
	if (policy_read_all(&policy, &typed, words, user.state, err) < 0)
		return -1;
	AUTO(context) context = context_for(&policy, &user, report);
	return function(&context, err);
}

/* The parent quotes a failure in a message of its own. */
static int run_indexer(const char *dir, struct error *err)
{
	if (index_build(dir, err) == 0)
		return 0;
	error_advise_default(err);
	AUTO_FREE char *text = escape_text(err->text);
	fprintf(stderr, "%s\n", text);
	return 1;
}

int main(int argc, char **argv)
{
	struct report report = { 0 };
	AUTO(error) err = { 0 };
	if (argc < 1)
		return EXIT_USAGE;
	if (argc == 3 && streq(argv[1], INDEX_OPTION))
		return run_indexer(argv[2], &err);
	return action_exit_code(dispatch((const char *const *)argv + 1, &report, &err), &report, &err);
}
