/* --init: writes a Containerfile for an agent. */
#include <errno.h>
#include <string.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/process.h"
#include "cmd/actions.h"
#include "cmd/ui/json.h"
#include "config/embedded.h"
#include "config/profile.h"
#include "plan/host/kernel.h"
#include "run/image/fetch.h"
#include "sync/files/content.h"

#define DEFAULT_BASE "docker.io/library/node:22-bookworm-slim"

/* The digest is that of the list for all architectures, where there is one. */
static char *pin(const char *base, struct error *err)
{
	AUTO_FREE char *skopeo = kernel_find_program("skopeo", err);
	AUTO_FREE char *name = xasprintf("docker://%s", base);
	AUTO(capture) capture = { 0 };
	int code = !skopeo ? -1
			   : process_capture(
				     ARGV(skopeo, "--command-timeout=20s", "inspect", "--raw",
					  source_is_on_loopback(base) ? "--tls-verify=false" : "--retry-times=0",
					  name),
				     NULL, -1, &capture, err);
	if (code > 0)
		error_set(err, "its registry cannot be reached, or does not have it");
	return code ? NULL : xasprintf("%s@" DIGEST_PREFIX "%s", base, content_digest(&capture.out).hex);
}

static char *choose_base(const struct context *context, struct error *err)
{
	const struct name_rule *image = &context->policy->image;
	AUTO_FREE char *typed = xasprintf(
		"docker://%s", image->name && image->origin.rank == RANK_COMMAND_LINE ? image->name : DEFAULT_BASE);
	AUTO(source) source = { 0 };
	AUTO(error) offline = { 0 };
	if (source_parse(&source, typed, err) < 0)
		return NULL;
	char *pinned = strchr(source.text, '@') ? xstrdup(source.text) : pin(source.text, &offline);
	if (pinned)
		return pinned;
	report_warning(context->report, "%s is not pinned by its digest, so a later build may differ: %s",
		       source.text, offline.text);
	return take_ptr(&source.text);
}

static char *install_command(const struct context *context, const char *name, struct error *err)
{
	AUTO_FREE char *dir = profiles_dir(context->user->state);
	AUTO(policy) alone = { .home = context->user->home, .cwd = context->user->cwd };
	AUTO(name_rules) profiles = { 0 };
	vec_push(&profiles, (struct name_rule){ xstrdup(name), { RANK_COMMAND_LINE, "--agent" } });
	if (policy_read_profiles(&alone, &profiles, dir, err) < 0)
		return NULL;
	const struct agent *agent = agents_find(&alone.sections.agents, name);
	if (agent && agent->install)
		return xstrdup(agent->install);
	error_set(err,
		  "profile %s does not say how to install its agent; add a line 'install = COMMAND' under [agent]",
		  name);
	return NULL;
}

/* The first, by name, of the shipped profiles that say how to install their agent. */
static const char *default_agent(void)
{
	const struct shipped_file *profile = shipped_profiles;
	while (profile[1].name && !strstr((const char *)profile->text, "\ninstall ="))
		profile++;
	return profile->name;
}

int cmd_init(struct context *context, struct error *err)
{
	const struct policy *policy = context->policy;
	const char *agent = policy->agent.name ? policy->agent.name : default_agent();
	if (policy->projects.len > 1)
		return fail_usage(err, "--init writes into one directory; drop '%s'", policy->projects.items[1]);
	AUTO_FREE char *path = path_join(policy->projects.len ? policy->projects.items[0] : ".", "Containerfile");
	if (file_exists(AT_FDCWD, path))
		return fail(err, "%s exists, and is left as it is; move it away to get a new one", path);
	AUTO_FREE char *install = install_command(context, agent, err);
	AUTO_FREE char *base = install ? choose_base(context, err) : NULL;
	if (!base)
		return -1;

	AUTO_FREE char *text = xasprintf(
		"# A root for %s. Run it with: agentwrap --image ./Containerfile -- %s\n"
		"FROM %s\n\n"
		"# Add the tools that the project needs.\n"
		"RUN apt-get update \\\n"
		" && apt-get install -y --no-install-recommends ca-certificates git openssh-client ripgrep \\\n"
		" && rm -rf /var/lib/apt/lists/*\n\n"
		"RUN %s\n",
		agent, agent, base, install);
	AUTO_FD int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (file < 0 || write_all(file, text, strlen(text)) < 0)
		return fail_errno(err, "cannot write %s", path);
	AUTO_FREE char *word = escape_shell(path);
	report_note(context->report, "wrote %s; add your tools, then run: agentwrap --image %s -- %s", path, word,
		    agent);
	if (policy->json)
		json_print(&context->view, json_pack("{so so sb}", "path", json_text(path), "base", json_text(base),
						     "pinned", strchr(base, '@') != NULL));
	return 0;
}
