#include "plan/command.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "config/embedded.h"
#include "plan/environment.h"

#define PRIVATE "/run/agentwrap"

/* The profile gets neither the command's streams nor a chance to change its words. */
static const char source_then_run[] = "readonly -a AGENTWRAP_WORDS=(\"$@\"); set --; "
				      ". " PRIVATE "/profile </dev/null >&2; "
				      "exec -- \"${AGENTWRAP_WORDS[@]}\"";

static const char source_own_bashrc[] = "[ ! -f ~/.bashrc ] || . ~/.bashrc\n";

/* In the home if that is the sandbox's own; no file is made in a home that is the host's. */
static char *place_for(const struct plan *plan, const struct user *user, const char *name)
{
	AUTO_FREE char *in_home = path_join(user->real_home, name);
	const struct step *parent = plan_parent(plan, in_home);
	return parent && parent->is_home ? take_ptr(&in_home) : path_join(PRIVATE, name);
}

void plan_command(struct plan *plan, const struct facts *facts, const char *history)
{
	struct origin profile = { RANK_BUILT_IN, "sandbox_profile" };
	AUTO_FREE char *bashrc = place_for(plan, facts->user, ".bashrc");
	AUTO_FREE char *contents =
		xasprintf("%s%s%s", shipped_bashrc, facts->root && facts->root->home ? source_own_bashrc : "",
			  facts->shell_profile);
	if (!plan_has_place(plan, bashrc))
		plan_add(plan, STEP_FILE, bashrc, contents, profile);

	AUTO_FREE char *history_place = place_for(plan, facts->user, ".bash_history");
	if (!plan_has_place(plan, history_place))
		plan_add(plan, STEP_RW, history_place, history, (struct origin){ RANK_BUILT_IN, "history" })->mode =
			S_IFREG;
	const struct variable *named = plan_variable(plan, "HISTFILE");
	if (named ? streq(named->origin, "inherited") : path_within(history_place, PRIVATE))
		plan_set_variable(plan, "HISTFILE", history_place, "history");

	strv_add_all(&plan->shell, facts->lacks_bash ? ARGV("sh") : ARGV("bash", "--rcfile", bashrc));
	if (facts->profile_has_code) {
		plan_add(plan, STEP_FILE, PRIVATE "/profile", facts->shell_profile, profile);
		strv_add_all(&plan->launcher, ARGV("bash", "--norc", "-c", source_then_run, "agentwrap"));
	}

	const struct strv *command = &facts->policy->command;
	strv_extend(&plan->argv, command->len ? &plan->launcher : &plan->shell);
	for (size_t i = 0; i < command->len; i++) {
		strv_add(&plan->argv, i ? command->items[i] : facts->program);
		if (i + 1 == facts->policy->program_words)
			strv_extend(&plan->argv, &plan->profile_words);
	}
	plan->cwd = xstrdup(facts->cwd);
}
