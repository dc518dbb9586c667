#include "sandbox/jail.h"

#include <string.h>

#include "base/path.h"
#include "plan/filesystem.h"
#include "plan/host/kernel.h"
#include "plan/host/mounts.h"
#include "plan/host/tools.h"

int jail_plan(struct jail *jail, const struct user *user, const char *name, enum network network, struct error *err)
{
	if (!(jail->program = kernel_find_program(name, err)))
		return -1;
	AUTO(policy) policy = { .home = user->home, .cwd = "/", .network = { network, { RANK_BUILT_IN, name } } };
	struct strv no_projects = { 0 };
	AUTO(facts) facts = { .user = user, .policy = &policy, .projects = &no_projects };
	strv_add(&policy.command, jail->program);
	if (gather_mounts(&facts, &(struct report){ .verbosity = VERBOSITY_QUIET }, err) < 0)
		return -1;
	gather_command(&facts);
	jail->plan.network = policy.network;
	jail->plan.cwd = xstrdup("/tmp");
	return plan_filesystem(&jail->plan, &facts, err);
}

int jail_start(struct jail *jail, struct error *err)
{
	plan_order(&jail->plan);
	return instance_start(&jail->instance, &jail->plan, &(struct overlays){ 0 }, err);
}

int jail_spawn(struct jail *jail, const char *const *args, const int streams[3], struct error *err)
{
	struct message started;
	strv_free(&jail->plan.argv);
	strv_add(&jail->plan.argv, jail->program);
	strv_add_all(&jail->plan.argv, args);
	struct launch launch = { &jail->plan.argv, 0, { streams[0], streams[1], streams[2] } };
	if (instance_spawn(&jail->instance, &jail->plan, &launch, &started, err) < 0)
		return -1;
	if (started.type != MESSAGE_STARTED)
		return fail(err, "cannot run %s in a sandbox: %s; install %s system-wide", jail->program,
			    strerror(started.value), path_name(jail->program));
	return 0;
}

int jail_wait(struct jail *jail, struct error *err)
{
	AUTO(envelope) ended = ENVELOPE_INIT;
	return message_expect(jail->instance.socket, MESSAGE_EXITED, &ended, err) < 0 ? -1
										      : ended.message.value & 0xff;
}

void jail_free(struct jail *jail)
{
	instance_free(&jail->instance);
	plan_free(&jail->plan);
	free(jail->program);
}
