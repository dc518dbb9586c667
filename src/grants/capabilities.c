#include <cap-ng.h>

#include "base/text.h"
#include "grants/grant.h"

/* The kernel checks for any other capability in the host's user namespace, where the sandbox has none. */
static bool works_in_userns(const char *name)
{
	return text_index(ARGV("chown", "dac_override", "dac_read_search", "fowner", "fsetid", "kill", "setgid",
			       "setuid", "setpcap", "setfcap", "ipc_owner", "sys_chroot", "sys_ptrace", "sys_admin",
			       "net_bind_service", "net_broadcast", "net_admin", "net_raw"),
			  name) >= 0;
}

int grant_capabilities(struct grant_context *context, struct error *err)
{
	bool host_network = context->facts->policy->network.value == NETWORK_HOST;
	vec_each(rule, &context->grants->capabilities) {
		context->plan->capabilities |= CAPABILITY(capng_name_to_capability(rule->name));
		plan_note_grant(context->plan, "capability", rule->origin, "%s", rule->name);
		if (!works_in_userns(rule->name))
			report_warning(context->report, "%s: %s gives no power within a sandbox's namespaces",
				       rule->origin.label, rule->name);
		else if (host_network && text_after(rule->name, "net_"))
			report_warning(context->report,
				       "%s: %s gives no power over the host's network; use --allow-net=isolated",
				       rule->origin.label, rule->name);
	}
	return 0;
}
