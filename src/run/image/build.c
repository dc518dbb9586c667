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

static const struct origin for_build = { RANK_BUILT_IN, "buildah" };

/* What a container's root has, and what making one takes. */
static const int powers[] = { CAP_SYS_ADMIN,    CAP_SYS_CHROOT,       CAP_SETPCAP,     CAP_SETFCAP, CAP_CHOWN,
			      CAP_DAC_OVERRIDE, CAP_FOWNER,           CAP_FSETID,      CAP_KILL,    CAP_SETUID,
			      CAP_SETGID,       CAP_NET_BIND_SERVICE, CAP_AUDIT_WRITE, CAP_MKNOD };

static void show(struct plan *plan, const char *source, const char *dest)
{
	AUTO(resolved) found = { 0 };
	if (source && resolve(source, &found) == 0)
		plan_add(plan, STEP_RO, dest, found.real, for_build)->mode = found.type;
}

/* The registries' settings and logins, where containers-auth.json(5) has them, and the way through a proxy. */
static void lend_access(struct plan *plan, const struct user *user)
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
		show(plan, source, dest);
	}
	show(plan, docker, "/tmp/.docker/config.json");
	show(plan, getenv("REGISTRY_AUTH_FILE") ? getenv("REGISTRY_AUTH_FILE") : runtime,
	     "/run/containers/0/auth.json");
	for (const char *const *name =
		     ARGV("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY");
	     *name; name++) {
		const char *value = getenv(*name);
		if (value)
			plan_set_variable(plan, *name, value, for_build.label);
	}
}

static int plan_build_jail(struct jail *jail, const struct tool_dirs *shop, const char *context, struct error *err)
{
	struct plan *plan = &jail->plan;
	const struct user *user = shop->user;
	if (tool_plan(jail, shop, "buildah", NETWORK_HOST, context, err) < 0)
		return -1;
	plan->as_root = plan->nested = true;
	for (size_t i = 0; i < ARRAY_LEN(powers); i++)
		plan->capabilities |= CAPABILITY(powers[i]);
	if (user->uid == 0)
		plan_add(plan, STEP_PROC, SPARE_PROC_COVER "/proc", NULL, for_build);
	vec_each(step, &plan->steps)
		if (streq(step->dest, "/dev")) {
			step->kind = STEP_TMPFS;
			step->without_nodev = true;
		}
	plan_add(plan, STEP_TMPFS, "/sys", NULL, for_build)->mode = 0755;
	plan_add(plan, STEP_TMPFS, "/var/lib", NULL, for_build)->mode = 0755;
	plan_add(plan, STEP_FILE, APT_CONFIG, superuser_apt_config, for_build);
	if (context && path_within(user->real_state, context)) {
		AUTO_FREE char *state = path_join(TOOL_INPUT, path_below(user->real_state, context));
		plan_add(plan, STEP_MASK, state, NULL, for_build);
	}
	lend_access(plan, user);
	return 0;
}

int build_image(const struct tool_dirs *shop, const char *containerfile, const char *destination, struct error *err)
{
	AUTO(containerfile) recipe = { 0 };
	AUTO(buf) text = { 0 };
	AUTO(jail) jail = JAIL_INIT;
	AUTO_FREE char *context = path_parent(containerfile);
	if (context_read_recipe(containerfile, &recipe, &text, err) < 0)
		return -1;
	if (plan_build_jail(&jail, shop, recipe.reads_all || recipe.inputs.len ? context : NULL, err) < 0)
		return -1;
	if (!plan_has_place(&jail.plan, TOOL_INPUT))
		plan_add(&jail.plan, STEP_TMPFS, TOOL_INPUT, NULL, for_build)->mode = 0755;
	plan_add_file(&jail.plan, "/run/Containerfile", &text, for_build);
	replace_text(&jail.plan.cwd, xstrdup(TOOL_INPUT));

	static const char storage[] = "--root=" TOOL_WORK "/storage";
	static const char apt[] = "--volume=" APT_CONFIG ":/" APT_PARTS "/" APT_PART ":ro,nosuid,nodev";
	bool is_local = recipe.bases.len;
	vec_each(base, &recipe.bases)
		is_local = is_local && source_is_on_loopback(*base);
	return tool_run_jailed(&jail, shop->report,
			       ARGV(storage, "--runroot=/run/storage", "--storage-driver=vfs", "build",
				    "--isolation=chroot", "--cap-drop=CAP_SYS_CHROOT", "--disable-compression", apt,
				    is_local ? "--tls-verify=false" : "--tls-verify=true",
				    "--file=/run/Containerfile", "--tag", destination, "."),
			       err);
}

void build_tidy(int root)
{
	AUTO_FD int parts = dir_walk(root, APT_PARTS, false);
	if (parts >= 0 && unlinkat(parts, APT_PART, 0) == 0 && unlinkat(root, APT_PARTS, AT_REMOVEDIR) == 0)
		unlinkat(root, "etc/apt", AT_REMOVEDIR);
}
