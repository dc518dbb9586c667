#include "config/argv.h"

#include "base/text.h"
#include "config/options.h"

struct parser {
	const char *const *next;
	VEC(const struct option *) used;
};

static void parser_free(struct parser *parser)
{
	free(parser->used.items);
}

static bool has_action(const struct parser *parser)
{
	vec_each(option, &parser->used)
		if ((*option)->group == GROUP_ACTIONS)
			return true;
	for (const char *const *word = parser->next; *word && !streq(*word, "--"); word++) {
		const struct option *option = text_after(*word, "--") ? option_by_flag(*word + 2) : NULL;
		if (option && option->group == GROUP_ACTIONS)
			return true;
	}
	return false;
}

/* Beside an action, a word such as "commit" is no guess at another, but the start of an option. */
static int fail_unknown(const struct parser *parser, const char *word, const char *name, struct error *err)
{
	if (text_is_one_of(name, ARGV("name-only", "name-status")))
		return fail(
			err,
			"unknown option %s; --check-diff alone lists the names, and --json gives them to a program",
			word);
	if (text_is_one_of(word, ARGV("-p", "-u")) && has_action(parser))
		return fail(err, "unknown option %s; did you mean --patch?", word);
	const char *meant = has_action(parser) && option_guess_flag(name) ? option_complete_flag(name) : NULL;
	meant = meant ? meant : option_suggest_flag(name);
	if (meant)
		return fail(err, "unknown option %s; did you mean --%s?", word, meant);
	return fail(err, "unknown option %s; a command and its options go after --, and --help lists ours", word);
}

/* A value may start with a dash, but one of our own flags there means that the value was forgotten. */
static const char *next_value(struct parser *parser, bool any_text)
{
	const char *word = *parser->next;
	const char *name = word ? text_after(word, "--") : NULL;
	if (!word || (name && (!*name || (!any_text && option_by_flag(name)))))
		return NULL;
	return *parser->next++;
}

static int read_values(struct parser *parser, struct setting *setting, struct error *err)
{
	const struct option *option = setting->option;
	if (option->arity == ARG_NONE && setting->value)
		return fail(err, "--%s takes no value; drop the '=%s'", option->flag, setting->value);
	const char *next = *parser->next;
	if (option->arity == ARG_OPTIONAL && !setting->value && option->words && next &&
	    text_index(option->words, next) >= 0)
		return fail(err, "'%s' would be taken for a project; write --%s=%s, or ./%s for a directory", next,
			    option->flag, next, next);
	if (option->arity >= ARG_ONE && !setting->value)
		setting->value = next_value(parser, false);
	if (option->arity == ARG_TWO)
		setting->second = next_value(parser, true);

	bool missing =
		(option->arity >= ARG_ONE && !setting->value) || (option->arity == ARG_TWO && !setting->second);
	if (missing || (setting->value && !*setting->value))
		return fail(err, "--%s needs a value; write --%s%c%s", option->flag, option->flag,
			    option->arity == ARG_OPTIONAL ? '=' : ' ', option->operand);
	return 0;
}

static bool shapes_sandbox(const struct option *option)
{
	return option->group != GROUP_OUTPUT &&
	       !text_is_one_of(option->flag,
			       ARGV("enter", "name", "timeout", "setenv", "git-user-name", "git-user-email",
				    "no-log", "log-limit", "backend", "no-profile"));
}

static bool needs_restart(const struct option *option)
{
	return option->group != GROUP_OUTPUT && option->group != GROUP_ACTIONS &&
	       !text_is_one_of(option->flag, ARGV("allow-domain", "allow-host-port", "publish", "profile",
						  "mount-ro", "save", "name", "backend"));
}

static void remember_option(struct policy *policy, const struct setting *setting)
{
	const char *flag = setting->option->flag;
	if (!policy->restart_flag && needs_restart(setting->option))
		policy->restart_flag = flag;
	if (text_is_one_of(flag, ARGV("resume", "enter", "from", "chat")))
		return;
	strv_take(&policy->typed_options,
		  xasprintf("--%s%s%s", flag, setting->value ? "=" : "", setting->value ? setting->value : ""));
	if (setting->second)
		strv_add(&policy->typed_options, setting->second);
}

static int read_option(struct policy *policy, struct parser *parser, const char *word, struct error *err)
{
	if (streq(word, "-h"))
		word = "--help";
	const char *start = word + strspn(word, "-");
	const char *equals = strchrnul(start, '=');
	AUTO_FREE char *name = xstrndup(start, (size_t)(equals - start));
	const struct option *option = start - word == 2 ? option_by_flag(name) : NULL;
	if (!option)
		return fail_unknown(parser, word, name, err);

	struct setting setting = { .option = option,
				   .value = *equals ? equals + 1 : NULL,
				   .on = true,
				   .origin = policy_origin(policy, RANK_COMMAND_LINE, "--%s", option->flag) };
	vec_push(&parser->used, option);
	if (!policy->shaping_flag && shapes_sandbox(option))
		policy->shaping_flag = option->flag;
	if (read_values(parser, &setting, err) < 0)
		return -1;
	remember_option(policy, &setting);
	return option->apply(policy, &setting, err) < 0 ? fail_context(err, "--%s", option->flag) : 0;
}

/* The flag of the one action that takes the option; or NULL. */
static const char *sole_action(const struct option *option)
{
	for (size_t i = 0; i < option_count; i++)
		if (options[i].group == GROUP_ACTIONS && option->actions == 1U << options[i].detail)
			return options[i].flag;
	return NULL;
}

static int refuse_option(const struct policy *policy, const struct option *option, struct error *err)
{
	const char *action = sole_action(option);
	error_set(err, "--%s does not go with %s%s", option->flag, policy->action_flag ? "--" : "a run",
		  policy->action_flag ? policy->action_flag : "");
	return action ? fail_advice(err, "use --%s --%s", action, option->flag)
		      : fail_advice(err, "see --help=all");
}

/* Whoever names two sandboxes or two reviews means both, and the last alone would pass for that. */
static int check_repeats(const struct policy *policy, const struct parser *parser, struct error *err)
{
	for (const char *const *flag = ARGV("name", "against", "reviewed"); *flag; flag++) {
		size_t count = 0;
		vec_each(used, &parser->used)
			count += streq((*used)->flag, *flag);
		if (count > 1)
			return fail(err, "--%s takes one --%s; %s", policy->action_flag, *flag,
				    policy->action == ACTION_CHECK_DIFF && streq(*flag, "name")
					    ? "to compare two sandboxes, name the second with --against"
					    : "run it once for each");
	}
	return 0;
}

static int check_combination(const struct policy *policy, const struct parser *parser, struct error *err)
{
	const struct action_info *action = action_of(policy);
	if (policy->action == ACTION_HELP)
		return 0;
	size_t bit = policy->action_flag ? option_by_flag(policy->action_flag)->detail : ACTION_RUN;
	vec_each(used, &parser->used)
		if ((*used)->actions && !((*used)->actions & 1U << bit))
			return refuse_option(policy, *used, err);
	if (policy->action_flag && check_repeats(policy, parser, err) < 0)
		return -1;

	if (!action->runs_command && policy->command.len)
		return fail(err, "--%s runs no command; drop %s", policy->action_flag,
			    action->takes_paths ? "the -- before a path" : "what follows --");
	if ((policy->chat || action->operands == TAKES_NOTHING) && policy->projects.len)
		return fail(err, "--%s takes no project; drop '%s'", policy->chat ? "chat" : action->name,
			    policy->projects.items[0]);
	if (!action->runs_command && !action->serves && policy->box.name && (policy->projects.len || policy->name))
		return fail(err, "--%s takes a box or a project's sandbox; drop one of them", policy->action_flag);
	if (policy->resume && (policy->enter || policy->chat || policy->label))
		return fail(err, "--resume goes on where the latest run ended; drop --%s",
			    policy->enter  ? "enter"
			    : policy->chat ? "chat"
					   : "from");
	if (policy->enter && policy->dry_run)
		return fail(err, "--enter does not go with --dry-run; --list shows what is running");
	if (action->runs_command && policy->json && !policy->dry_run)
		return fail(err, "a run's output is the command's own; use --json with --dry-run or an action");
	return 0;
}

static int read_words(struct policy *policy, struct parser *parser, struct error *err)
{
	for (const char *word; (word = *parser->next++);) {
		if (streq(word, "--")) {
			strv_add_all(&policy->command, parser->next);
			strv_add_all(&policy->typed_command, parser->next);
			break;
		}
		if (!*word)
			return fail(err, "a project's path is empty; name a directory, or leave it out");
		if (*word != '-')
			strv_add(&policy->projects, word);
		else if (read_option(policy, parser, word, err) < 0)
			return -1;
	}
	if (policy->enter && !policy->action_flag)
		policy->action = ACTION_ENTER;
	if (policy->resume && !policy->action_flag)
		policy->action = ACTION_RESUME;
	return check_combination(policy, parser, err);
}

int policy_read_argv(struct policy *policy, const char *const *words, struct error *err)
{
	AUTO(parser) parser = { .next = words };
	if (read_words(policy, &parser, err) == 0)
		return 0;
	err->usage = true;
	return -1;
}
