/* --help, from the option table. */
#include "cmd/actions.h"
#include "config/options.h"

enum { USAGE_WIDTH = 27 };

static void print_option(const struct view *view, const struct option *option)
{
	AUTO_FREE char *usage = option->arity == ARG_NONE ? xasprintf("--%s", option->flag)
				: option->arity == ARG_OPTIONAL
					? xasprintf("--%s[=%s]", option->flag, option->operand)
					: xasprintf("--%s %s", option->flag, option->operand);
	if (strlen(usage) > USAGE_WIDTH)
		fprintf(view->out, "  %s\n  %*s %s\n", usage, USAGE_WIDTH, "", option->help);
	else
		fprintf(view->out, "  %-*s %s\n", USAGE_WIDTH, usage, option->help);
}

int cmd_help(struct context *context, struct error *err)
{
	const struct view *view = &context->view;
	bool all = context->policy->help_all;
	fputs("Usage: agentwrap [OPTIONS] [PROJECT...] [-- COMMAND [ARG...]]\n"
	      "       agentwrap ACTION [OPTIONS] [PROJECT...]\n\n"
	      "Runs COMMAND, or bash, on an overlay of each PROJECT, with an empty home and no\n"
	      "network. Its changes stay pending until you apply or discard them.\n",
	      view->out);
	for (enum group group = 0; group < GROUP_COUNT; group++) {
		if (all || group <= GROUP_REVIEW) {
			view_end_line(view);
			view_printf(view, STYLE_BOLD,
				    "%s:", all || group == GROUP_ACTIONS ? group_titles[group] : "Options");
			view_end_line(view);
		}
		for (size_t i = 0; i < option_count; i++)
			if (options[i].flag && options[i].group == group && (all || options[i].common))
				print_option(view, &options[i]);
	}
	fputs(all ? "\nThe manual: man agentwrap\n"
		  : "\nAll options: agentwrap --help=all. The manual: man agentwrap\n",
	      view->out);
	return 0;
}
