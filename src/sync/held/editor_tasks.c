#include "sync/held/editor_tasks.h"

#include "base/text.h"

/* The place of the setting's task, for the caller to free; or NULL. The tasks are the file's top, or "tasks". */
static char *task_of(const struct key_value *setting)
{
	const char *end = strchr(setting->place, ']');
	bool is_in_tasks = *setting->place == '[' || text_after(setting->key, "tasks.");
	return end && is_in_tasks ? xstrndup(setting->place, (size_t)(end + 1 - setting->place)) : NULL;
}

static void add_task(struct strv *tasks, const struct key_value *setting)
{
	AUTO_FREE char *task = task_of(setting);
	if (task && !strv_has(tasks, task))
		strv_add(tasks, task);
}

static void add_labelled(const struct settings *settings, const char *label, struct strv *tasks)
{
	vec_each(setting, settings)
		if (streq(setting->value, label) && text_ends_with(setting->key, "label"))
			add_task(tasks, setting);
}

void editor_tasks_list_unasked(const struct held_row *row, const struct settings *settings, struct strv *unasked)
{
	vec_each(glob, &row->starts)
		vec_each(setting, settings)
			if (held_glob_matches(*glob, setting))
				add_task(unasked, setting);
	for (size_t i = 0; i < unasked->len; i++)
		vec_each(setting, settings)
			if (text_after(setting->place, unasked->items[i]) && strstr(setting->key, "dependsOn"))
				add_labelled(settings, setting->value, unasked);
}

bool editor_tasks_is_manual(const struct strv *unasked, const struct key_value *setting)
{
	AUTO_FREE char *task = task_of(setting);
	return task && !strv_has(unasked, task);
}
