/* --doctor: runs the checks in order, and weighs each fault by whether agentwrap works in spite of it. */
#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/process.h"
#include "base/text.h"
#include "cmd/doctor/probes.h"
#include "cmd/ui/json.h"
#include "config/agents.h"
#include "config/config_file.h"
#include "config/profile.h"
#include "config/providers.h"
#include "plan/host/kernel.h"

enum grade {
	GRADE_OK,
	GRADE_SKIPPED, /* it builds on a check that did not pass */
	GRADE_WARNING, /* agentwrap works, safely, without it */
	GRADE_FAILED,
};

struct finding {
	char *name;
	enum grade grade;
	char *detail;
	const char *effect; /* what goes without it; or NULL */
	char *fix;          /* or NULL */
};

NAMED_VEC(findings, struct finding);

static const char *const grade_words[] = { "ok", "skipped", "warning", "failed" };

/* The advice in err is the fix. Without an effect, the fault is fatal. */
static void findings_add_fault(struct findings *findings, const char *name, const char *effect,
			       const struct error *err)
{
	const char *advice = strstr(err->text, "; ");
	vec_push(findings,
		 (struct finding){ xstrdup(name), effect ? GRADE_WARNING : GRADE_FAILED,
				   advice ? xstrndup(err->text, (size_t)(advice - err->text)) : xstrdup(err->text),
				   effect, advice ? xstrdup(advice + 2) : NULL });
}

static size_t findings_count(const struct findings *findings, enum grade grade)
{
	size_t count = 0;
	vec_each(finding, findings)
		count += finding->grade == grade;
	return count;
}

static void findings_free(struct findings *findings)
{
	vec_each(finding, findings) {
		free(finding->name);
		free(finding->detail);
		free(finding->fix);
	}
	free(findings->items);
}

static void print_aside(const struct view *view, const char *label, const char *text)
{
	if (!text)
		return;
	view_printf(view, STYLE_PLAIN, "%8s%s: %s", "", label, text);
	view_end_line(view);
}

/* With quiet, what passed is left out. */
static void render_findings(const struct view *view, const struct findings *findings, bool quiet)
{
	static const enum style styles[] = { STYLE_GREEN, STYLE_FAINT, STYLE_YELLOW, STYLE_RED };
	vec_each(finding, findings) {
		if (quiet && finding->grade < GRADE_WARNING)
			continue;
		view_printf(view, styles[finding->grade], "%-7s", grade_words[finding->grade]);
		view_printf(view, STYLE_PLAIN, " %-17s %s", finding->name, finding->detail);
		view_end_line(view);
		print_aside(view, "so", finding->effect);
		print_aside(view, "fix", finding->fix);
	}

	size_t failed = findings_count(findings, GRADE_FAILED);
	size_t warnings = findings_count(findings, GRADE_WARNING);
	if (failed)
		fprintf(view->out, "\n%zu check%s failed; agentwrap will not work until that is fixed.\n", failed,
			plural(failed));
	else if (warnings)
		fprintf(view->out, "\nagentwrap works here, with %zu warning%s.\n", warnings, plural(warnings));
	else if (!quiet)
		fputs("\nagentwrap works here.\n", view->out);
}

static void render_findings_json(const struct view *view, const struct findings *findings)
{
	json_t *checks = json_array();
	vec_each(finding, findings)
		json_array_append_new(
			checks, json_pack("{ss ss so so so}", "name", finding->name, "status",
					  grade_words[finding->grade], "detail", json_text(finding->detail),
					  "effect", json_text(finding->effect), "fix", json_text(finding->fix)));
	json_print(view, json_pack("{sb ss so}", "ok", !findings_count(findings, GRADE_FAILED), "version", VERSION,
				   "checks", checks));
}

static void check_profile(struct findings *findings, const struct policy *policy, const char *name, const char *dir)
{
	AUTO(policy) alone = { .home = policy->home, .cwd = policy->cwd };
	AUTO(error) err = { 0 };
	if (policy_read_profile(&alone, name, dir, &err) < 0 || sections_check(&alone.sections, &err) < 0)
		findings_add_fault(findings, "profile", "a run with that profile does not start", &err);
}

static void check_agent(struct findings *findings, const struct policy *policy, const struct agent *agent)
{
	AUTO_FREE char *program = process_find(agent_program(agent));
	if (!program)
		return;
	AUTO_FREE char *place = path_abbreviate(program, policy->home);
	AUTO_FREE char *login = agent_login(policy, agent);
	struct finding finding = { xasprintf("agent-%s", agent->name), login ? GRADE_OK : GRADE_WARNING,
				   xasprintf("%s, %s%s; %s profile %s", place,
					     login ? "logged in by " : "not logged in", login ? login : "",
					     agent->shipped ? "the shipped" : "your", agent->name) };
	if (!login) {
		finding.effect = "it asks for a login, unless its own settings hold a key";
		finding.fix = xasprintf("log in on the host%s%s", agent->login_help ? ", or " : "",
					agent->login_help ? agent->login_help : "");
	}
	vec_push(findings, finding);
}

static void check_agents(struct findings *findings, const struct context *context)
{
	AUTO(policy) policy = { .home = context->user->home, .cwd = context->user->cwd };
	AUTO_FREE char *dir = profiles_dir(context->user->state);
	AUTO(strv) own = { 0 };
	AUTO(strv) broken = { 0 };
	profiles_list_own(dir, &own);
	vec_each(name, &own)
		check_profile(findings, &policy, *name, dir);
	agents_load(&policy, dir, true, &broken);
	vec_each(agent, &policy.known)
		if (agent == agents_find(&policy.known, agent->name))
			check_agent(findings, &policy, agent);
}

/* The effect of a fault that has no fallback. */
#define FATAL NULL

/* Records a pass with its detail, or else the fault in err, whose advice is the fix. Returns whether it passed. */
static bool record(struct findings *findings, const char *name, const char *effect, struct buf *detail,
		   struct error *err)
{
	if (err->text)
		findings_add_fault(findings, name, effect, err);
	else
		vec_push(findings, (struct finding){ xstrdup(name), GRADE_OK, buf_take(detail) });
	return !err->text;
}

static bool skip(struct findings *findings, const char *name)
{
	vec_push(findings, (struct finding){ .name = xstrdup(name),
					     .grade = GRADE_SKIPPED,
					     .detail = xstrdup("it needs a check above to pass") });
	return false;
}

static bool check(struct findings *findings, const char *name, probe *attempt, const char *effect)
{
	AUTO(buf) detail = { 0 };
	AUTO(error) err = { 0 };
	attempt(&detail, &err);
	return record(findings, name, effect, &detail, &err);
}

/* Returns whether a sandbox can be built. */
static bool check_kernel(struct findings *findings)
{
	bool able = check(findings, "user-namespaces", probe_user_namespace, FATAL);
	able = able ? check(findings, "namespaces", probe_other_namespaces, FATAL) : skip(findings, "namespaces");
	able = able ? check(findings, "proc", probe_proc, FATAL) : skip(findings, "proc");

	bool filters = check(findings, "seccomp", probe_seccomp, FATAL);
	if (filters)
		check(findings, "rename-listener", probe_rename_listener,
		      "on the kernel engine, renaming a directory of the project fails with EXDEV: mv copes, git mv does not");
	else
		skip(findings, "rename-listener");
	check(findings, "landlock-scopes", probe_landlock_scopes,
	      "with --allow-net, the host's abstract sockets, such as X11's, are in reach");
	check(findings, "landlock-sockets", probe_landlock_sockets,
	      "a socket in a directory that you mount read-only can be connected to");
	return able && filters;
}

/* Sets *backend to what the config asks for, unless the command line has a wish. */
static void check_config(struct findings *findings, const struct context *context, int *backend)
{
	const struct user *user = context->user;
	AUTO(policy) policy = { .home = user->home, .cwd = user->cwd };
	AUTO_FREE char *path = path_join(user->state, "config");
	AUTO_FREE char *label = path_abbreviate(path, user->home);
	AUTO(buf) detail = { 0 };
	AUTO(error) err = { 0 };
	if (policy_read_config(&policy, path, &err) == 0 &&
	    context->policy->backend.origin.rank != RANK_COMMAND_LINE)
		*backend = policy.backend.value;
	buf_printf(&detail, file_exists(AT_FDCWD, path) ? "read %s" : "the first run writes %s", label);
	record(findings, "config", FATAL, &detail, &err);
}

static bool check_state(struct findings *findings, struct context *context)
{
	AUTO(temp_home) temp = { 0 };
	AUTO(buf) detail = { 0 };
	AUTO(error) err = { 0 };
	AUTO_FREE char *label = path_abbreviate(context->user->state, context->user->home);
	probe_state(context, &temp, &err);
	buf_printf(&detail, context->state.dir >= 0 ? "wrote in %s" : "the first run can make %s", label);
	return record(findings, "state", FATAL, &detail, &err);
}

static void record_engine(struct findings *findings, const char *name, const char *effect, bool is_used,
			  const char *hooks, const char *other, struct error *err)
{
	AUTO(buf) detail = { 0 };
	buf_printf(&detail, "wrote through it in a sandbox%s%s%s", hooks ? "; " : "", hooks ? hooks : "",
		   is_used ? "; runs use this one" : "");
	if (err->text && !err->advised && is_used && other)
		error_advise(err, "use --backend=%s, or set backend = %s under [run] in the config", other, other);
	else if (err->text && !err->advised)
		error_advise(
			err,
			"set AGENTWRAP_HOME to a directory on a local file system, such as ext4, XFS or Btrfs");
	record(findings, name, is_used ? FATAL : effect, &detail, err);
}

static void check_engines(struct findings *findings, struct context *context, int backend, bool able)
{
	static const char falls_back[] = "runs use the kernel engine";
	bool has_fuse = check(findings, "fuse", probe_fuse, backend == BACKEND_FUSE ? FATAL : falls_back);
	AUTO(error) fuse = { 0 };
	AUTO(error) kernel = { 0 };
	AUTO_FREE char *hooked = NULL;
	bool fuse_works = able && has_fuse && probe_engine(context, ENGINE_FUSE, &hooked, &fuse) == 0;
	bool kernel_works = able && probe_engine(context, ENGINE_KERNEL, NULL, &kernel) == 0;
	bool uses_fuse = backend == BACKEND_FUSE || (backend == BACKEND_AUTO && hooked);
	if (fuse.text && !hooked && !uses_fuse)
		advise_package(&fuse, "fuse-overlayfs");

	if (able && has_fuse)
		record_engine(findings, "engine-fuse", falls_back, uses_fuse, hooked,
			      kernel_works ? "kernel" : NULL, &fuse);
	else
		skip(findings, "engine-fuse");
	if (able)
		record_engine(findings, "engine-kernel", "only the other engine can be used", !uses_fuse, NULL,
			      fuse_works ? "fuse" : NULL, &kernel);
	else
		skip(findings, "engine-kernel");
}

int cmd_doctor(struct context *context, struct error *err)
{
	AUTO(findings) findings = { 0 };
	int backend = context->policy->backend.value;
	bool able = check_kernel(&findings);
	able &= check_state(&findings, context);
	check_config(&findings, context, &backend);
	check_engines(&findings, context, backend, able);
	check(&findings, "libgit2", probe_libgit2, FATAL);
	check(&findings, "git", probe_git, "commits made in a sandbox cannot be brought over");
	check(&findings, "bash", probe_bash, "a run needs a command after --");
	check(&findings, "inotify", probe_inotify, "what you edit during a run may not show inside it");
	check_agents(&findings, context);

	if (context->policy->json)
		render_findings_json(&context->view, &findings);
	else
		render_findings(&context->view, &findings, context->policy->verbosity == VERBOSITY_QUIET);
	return findings_count(&findings, GRADE_FAILED) ? EXIT_NOT_ALL_DONE : 0;
}
