/* --list=profiles. */
#include "cmd/actions.h"
#include "config/profile.h"

static void show_profile(const struct context *context, const char *name, const char *dir, bool own, json_t *list)
{
	AUTO(policy) alone = { .home = context->user->home, .cwd = context->user->cwd };
	AUTO(error) mistake = { 0 };
	if (policy_read_profile(&alone, name, dir, &mistake) == 0)
		sections_check(&alone.sections, &mistake);
	bool is_agent = agents_find(&alone.sections.agents, name) != NULL;
	AUTO_FREE char *summary = profile_summary(name, dir);
	AUTO_FREE char *path = own ? xasprintf("%s/%s.ini", dir, name) : NULL;
	if (list) {
		json_array_append_new(list, json_pack("{so sb so so so}", "name", json_text(name), "agent",
						      is_agent, "path", json_text(path), "summary",
						      json_text(summary), "error", json_text(mistake.text)));
		return;
	}
	view_printf(&context->view, STYLE_BOLD, "%-12s", name);
	view_printf(&context->view, STYLE_PLAIN, " %-5s %-7s ", is_agent ? "agent" : "-",
		    own ? "yours" : "shipped");
	view_printf(&context->view, mistake.text ? STYLE_RED : STYLE_PLAIN, "%s",
		    mistake.text ? mistake.text : summary);
	view_end_line(&context->view);
}

int cmd_list_profiles(struct context *context, struct error *err)
{
	AUTO_FREE char *dir = profiles_dir(context->user->state);
	AUTO(strv) names = { 0 };
	AUTO(strv) own = { 0 };
	profiles_list(dir, &names);
	profiles_list_own(dir, &own);
	json_t *list = context->policy->json ? json_array() : NULL;
	vec_each(name, &names)
		show_profile(context, *name, dir, strv_has(&own, *name), list);
	if (list)
		json_print(&context->view, json_pack("{so}", "profiles", list));
	return 0;
}
