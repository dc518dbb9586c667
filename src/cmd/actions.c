/* What each program that carries out actions does before and after one. */
#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "cmd/actions.h"

static bool wants_color(const struct policy *policy)
{
	const char *refusal = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");
	if (policy->color.value != COLOR_AUTO)
		return policy->color.value == COLOR_ALWAYS;
	return isatty(STDOUT_FILENO) && !(refusal && *refusal) && !(terminal && streq(terminal, "dumb"));
}

struct context context_for(const struct policy *policy, const struct user *user, struct report *report)
{
	report->verbosity = policy->verbosity;
	struct context context = { policy, user, report, .view = { stdout, wants_color(policy) },
				   .state = STATE_INIT };
	if (policy->name)
		context.state.name = policy->name;
	return context;
}

void context_free(struct context *context)
{
	state_free(&context->state);
	owner_free(&context->owner);
}

int action_exit_code(int result, struct report *report, struct error *err)
{
	if (result >= 0 && (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
		result = fail_errno(err, "cannot write to standard output");
	if (result >= 0)
		return result;
	report_error(report, err);
	return err->usage ? EXIT_USAGE : EXIT_OWN_FAILURE;
}

int print_list(const struct context *context, const char *key, json_t *list, const char *columns,
	       const struct strv *cells, const char *if_empty)
{
	if (context->policy->json)
		json_print(&context->view, json_pack("{sO}", key, list));
	else if (cells->len > strlen(columns))
		render_table(&context->view, columns, cells);
	else
		report_note(context->report, "%s", if_empty);
	return 0;
}
