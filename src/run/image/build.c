#include "run/image/build.h"

#include <linux/capability.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "grants/grant.h"
#include "plan/environment.h"
#include "run/image/context.h"
#include "run/image/source.h"

#define APT_CONFIG "/run/apt.conf"
#define APT_PARTS "etc/apt/apt.conf.d"
#define APT_PART "00agentwrap"

static const struct origin build_origin = { RANK_BUILT_IN, "buildah" };

/* The capabilities of root in a container, and those that it takes to make a container. */
static const int capabilities[] = { CAP_SYS_ADMIN,   CAP_SYS_CHROOT,   CAP_SETPCAP, CAP_SETFCAP,
				    CAP_CHOWN,       CAP_DAC_OVERRIDE, CAP_FOWNER,  CAP_FSETID,
				    CAP_KILL,        CAP_SETUID,       CAP_SETGID,  CAP_NET_BIND_SERVICE,
				    CAP_AUDIT_WRITE, CAP_MKNOD };

static void mount_if_present(struct plan *plan, const char *source, const char *dest)
{
	AUTO(resolved) found = { 0 };
	if (source && resolve(source, &found) == 0)
		plan_add(plan, STEP_RO, dest, found.real, build_origin)->mode = found.type;
}

/* The registries' settings and logins, where containers-auth.json(5) has them, and the way through a proxy. */
static void add_registry_access(struct plan *plan, const struct user *user)
{
	AUTO_FREE char *settings = path_join(user->home, ".config/containers");
	AUTO_FREE char *docker = path_join(user->home, ".docker/config.json");
	AUTO_FREE char *runtime =
		getenv("XDG_RUNTIME_DIR") ? path_join(getenv("XDG_RUNTIME_DIR"), "containers/auth.json") : NULL;
	for (const char *const *name =
		     ARGV("auth.json", "certs.d", "policy.json", "registries.conf", "registries.conf.d");
	     *name; name++) {
		AUTO_FREE char *source = path_join(settings, *name);
		AUTO_FREE char *dest = path_join("/tmp/.config/containers", *name);
		mount_if_present(plan, source, dest);
	}
	mount_if_present(plan, docker, "/tmp/.docker/config.json");
	mount_if_present(plan, getenv("REGISTRY_AUTH_FILE") ? getenv("REGISTRY_AUTH_FILE") : runtime,
			 "/run/containers/0/auth.json");
	for (const char *const *name =
		     ARGV("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY");
	     *name; name++) {
		const char *value = getenv(*name);
		if (value)
			plan_set_variable(plan, *name, value, build_origin.label);
	}
}

static int plan_build_jail(struct jail *jail, const struct tool_context *tools, const char *context,
			   struct error *err)
{
	struct plan *plan = &jail->plan;
	const struct user *user = tools->user;
	if (tool_plan(jail, tools, "buildah", NETWORK_HOST, context, err) < 0)
		return -1;
	plan->as_root = plan->nested = true;
	for (size_t i = 0; i < ARRAY_LEN(capabilities); i++)
		plan->capabilities |= CAPABILITY(capabilities[i]);
	if (user->uid == 0)
		plan_add(plan, STEP_PROC, SPARE_PROC_COVER "/proc", NULL, build_origin);
	vec_each(step, &plan->steps)
		if (streq(step->dest, "/dev")) {
			step->kind = STEP_TMPFS;
			step->without_nodev = true;
		}
	plan_add(plan, STEP_TMPFS, "/sys", NULL, build_origin)->mode = 0755;
	plan_add(plan, STEP_TMPFS, "/var/lib", NULL, build_origin)->mode = 0755;
	plan_add(plan, STEP_FILE, APT_CONFIG, superuser_apt_config, build_origin);
	if (context && path_within(user->real_state, context)) {
		AUTO_FREE char *state = path_join(TOOL_INPUT, path_below(user->real_state, context));
		plan_add(plan, STEP_MASK, state, NULL, build_origin);
	}
	add_registry_access(plan, user);
	return 0;
}

int build_image(const struct tool_context *tools, const char *containerfile, const char *destination,
		struct error *err)
{
	AUTO(containerfile) file = { 0 };
	AUTO(buf) text = { 0 };
	AUTO(jail) jail = JAIL_INIT;
	AUTO_FREE char *context = path_parent(containerfile);
	if (containerfile_load(containerfile, &file, &text, err) < 0)
		return -1;
	if (plan_build_jail(&jail, tools, file.reads_all || file.inputs.len ? context : NULL, err) < 0)
		return -1;
	if (!plan_has_place(&jail.plan, TOOL_INPUT))
		plan_add(&jail.plan, STEP_TMPFS, TOOL_INPUT, NULL, build_origin)->mode = 0755;
	plan_add_file(&jail.plan, "/run/Containerfile", &text, build_origin);
	replace_text(&jail.plan.cwd, xstrdup(TOOL_INPUT));

	static const char storage[] = "--root=" TOOL_WORK "/storage";
	static const char apt[] = "--volume=" APT_CONFIG ":/" APT_PARTS "/" APT_PART ":ro,nosuid,nodev";
	bool is_local = file.bases.len;
	vec_each(base, &file.bases)
		is_local = is_local && source_is_on_loopback(*base);
	return tool_run_jailed(&jail, tools->report,
			       ARGV(storage, "--runroot=/run/storage", "--storage-driver=vfs", "build",
				    "--isolation=chroot", "--cap-drop=CAP_SYS_CHROOT", "--disable-compression", apt,
				    is_local ? "--tls-verify=false" : "--tls-verify=true",
				    "--file=/run/Containerfile", "--tag", destination, "."),
			       err);
}

void build_remove_mount_points(int root)
{
	AUTO_FD int parts = dir_walk(root, APT_PARTS, false);
	if (parts >= 0 && unlinkat(parts, APT_PART, 0) == 0 && unlinkat(root, APT_PARTS, AT_REMOVEDIR) == 0)
		unlinkat(root, "etc/apt", AT_REMOVEDIR);
}
