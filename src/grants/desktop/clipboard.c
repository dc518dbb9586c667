/* --allow-clipboard: copying through the terminal, and pasting images from the desktop without its display. */
#include <errno.h>
#include <sys/stat.h>

#include "config/libexec.h"
#include "grants/desktop/image_types.h"
#include "grants/grant.h"
#include "grants/helper_settings.h"
#include "plan/environment.h"
#include "plan/own_program.h"

#define PROGRAM CLIPBOARD_DIR "/paste"
#define STAND_INS CLIPBOARD_DIR "/bin"

static bool is_set(const char *name)
{
	const char *value = getenv(name);
	return value && *value;
}

static void clipboard_settings_free(struct clipboard_settings *settings)
{
	strv_free(&settings->list);
	strv_free(&settings->read);
	strv_free(&settings->variables);
}

/* Leaves the commands empty if there is no desktop, and fails if there is one but no program to ask it with. */
static int find_commands(const struct grant_context *context, struct clipboard_settings *settings,
			 struct error *err)
{
	AUTO(error) spare = { 0 };
	bool has_wayland = is_set("WAYLAND_DISPLAY");
	AUTO_FREE char *wl_paste =
		has_wayland ? grant_find_program(context, "wl-paste", "wl-clipboard", err) : NULL;
	if (wl_paste) {
		strv_add_all(&settings->list, ARGV(wl_paste, "--list-types"));
		strv_add_all(&settings->read, ARGV(wl_paste, "--no-newline", "--type"));
		return 0;
	}
	AUTO_FREE char *xclip = is_set("DISPLAY")
					? grant_find_program(context, "xclip", "xclip", has_wayland ? &spare : err)
					: NULL;
	if (!xclip)
		return err->text ? -1 : 0;
	error_free(err);
	strv_add_all(&settings->read, ARGV(xclip, "-selection", "clipboard", "-out", "-target"));
	strv_extend(&settings->list, &settings->read);
	strv_add(&settings->list, "TARGETS");
	return 0;
}

static void plan_helper(struct plan *plan, struct clipboard_settings *settings, struct origin origin)
{
	/* wl-paste runs cat, and a sandbox may be able to write to a directory of the user's PATH. */
	strv_add(&settings->variables, "PATH=/usr/bin:/bin:/run/current-system/sw/bin");
	for (const char *const *name = ARGV("DISPLAY", "XAUTHORITY", "HOME", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR");
	     *name; name++)
		if (is_set(*name))
			strv_take(&settings->variables, xasprintf("%s=%s", *name, getenv(*name)));

	struct helper helper = { "the clipboard's helper", origin, .program = "agentwrap-clipboard" };
	serialize_clipboard(&helper.settings, settings);
	for (size_t i = 0; i <= TYPE_LIST; i++)
		vec_push(&helper.listeners, (struct listener){ AF_UNIX, image_socket_path(i) });
	vec_push(&plan->helpers, helper);
}

static int plan_stand_ins(struct grant_context *context, struct origin origin, struct error *err)
{
	struct plan *plan = context->plan;
	AUTO_FREE char *found = libexec_find("agentwrap-paste", err);
	if (!found)
		return fail_context(err, "%s", origin.label);
	AUTO_FREE char *program = realpath(found, NULL);
	if (!program)
		return fail_errno(err, "%s: cannot reach %s", origin.label, found);
	plan_add(plan, STEP_RO, PROGRAM, program, origin)->mode = S_IFREG;
	plan_own_program(plan, STAND_INS "/xclip", PROGRAM, context->facts->root, origin);
	plan_own_program(plan, STAND_INS "/wl-paste", PROGRAM, context->facts->root, origin);
	vec_push(&plan->prefixes, (struct variable){ xstrdup("PATH=" STAND_INS), origin.label });

	/* With any other value, some programs look for a display instead of running one of the two. */
	if (!plan_variable(plan, "XDG_SESSION_TYPE"))
		plan_set_variable(plan, "XDG_SESSION_TYPE", "wayland", origin.label);
	return 0;
}

int grant_clipboard(struct grant_context *context, struct error *err)
{
	const struct grants *grants = context->grants;
	struct origin origin = grants->clipboard.origin;
	struct plan *plan = context->plan;
	if (!grants->clipboard.value)
		return 0;
	plan->may_copy = true;

	/* With the user's display the real programs work, and must not be covered. */
	bool has_display = plan_variable(plan, "WAYLAND_DISPLAY") ||
			   (grants->x11.value == X11_REAL && plan_variable(plan, "DISPLAY"));
	AUTO(clipboard_settings) settings = { 0 };
	AUTO(error) missing = { 0 };
	if (!has_display && find_commands(context, &settings, &missing) < 0)
		report_warning(context->report, "%s: images cannot be pasted, since %s", origin.label,
			       missing.text);
	if (!settings.read.len) {
		plan_note_grant(plan, "clipboard", origin, "copying through the terminal");
		return 0;
	}
	plan_note_grant(plan, "clipboard", origin, "copying through the terminal, and pasting images by %s",
			settings.read.items[0]);
	plan_helper(plan, &settings, origin);
	return plan_stand_ins(context, origin, err);
}
