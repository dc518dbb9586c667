/* --history: prints the timeline of a sandbox. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/inotify.h>

#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "cmd/project/open.h"
#include "cmd/ui/json.h"
#include "state/history.h"
#include "sync/checkpoint/numbered.h"

static const char *field_of(const struct strv *event, const char *prefix)
{
	vec_each(field, event)
		if (text_after(*field, prefix))
			return text_after(*field, prefix);
	return "";
}

static bool is_thinned_out(const struct sandbox *sandbox, const struct strv *event)
{
	const char *number = field_of(event, "checkpoint=");
	AUTO_FREE char *path = path_join(CHECKPOINTS, number);
	return *number && !file_exists(sandbox->dir, path);
}

static void print_json(const struct view *view, const struct sandbox *sandbox, const struct strv *event)
{
	json_t *object = json_pack("{ss}", "sandbox", sandbox->name);
	json_set_path(object, "project", sandbox->project);
	if (*field_of(event, "checkpoint=")) {
		json_object_set_new(object, "changes", json_array());
		json_object_set_new(object, "thinned", json_boolean(is_thinned_out(sandbox, event)));
	}
	vec_each(field, event) {
		const char *equals = strchrnul(*field, '=');
		const char *value = equals + !!*equals;
		AUTO_FREE char *name = xstrndup(*field, (size_t)(equals - *field));
		if (streq(name, "change") && strlen(value) > 2) {
			json_t *change = json_pack("{ss}", "status",
						   *value == 'A'   ? "added"
						   : *value == 'D' ? "deleted"
								   : "modified");
			json_set_path(change, "path", value + 2);
			json_array_append_new(json_object_get(object, "changes"), change);
		} else if (text_is_one_of(name, ARGV("time", "checkpoint", "count", "status"))) {
			json_object_set_new(object, name, json_integer(strtoll(value, NULL, 10)));
		} else {
			json_object_set_new(object, name, json_text(value));
		}
	}
	json_print(view, object);
}

static void print_line(const struct view *view, const struct sandbox *sandbox, const struct strv *event,
		       bool is_named)
{
	const char *kind = field_of(event, "event=");
	time_t time = (time_t)strtoll(field_of(event, "time="), NULL, 10);
	struct tm local = { 0 };
	char when[sizeof("-2147483648-12-31 23:59:59")] = "";
	if (localtime_r(&time, &local))
		(void)strftime(when, sizeof(when), "%Y-%m-%d %H:%M:%S", &local);
	view_printf(view, STYLE_FAINT, "%s  %s%s", when, is_named ? sandbox->label : "", is_named ? "  " : "");
	view_printf(view, text_is_one_of(kind, ARGV("refused", "warning")) ? STYLE_YELLOW : STYLE_BOLD, "%-10s",
		    kind);
	view_printf(view, STYLE_PLAIN, "  %s%s", field_of(event, "text="),
		    is_thinned_out(sandbox, event) ? " (thinned out)" : "");
	view_end_line(view);
}

NAMED_VEC(readers, struct history_reader);

static void readers_free(struct readers *readers)
{
	vec_free(readers, history_reader_free);
}

/* Returns how many there were. */
static long print_new_events(const struct context *context, struct readers *readers, struct error *err)
{
	long count = 0;
	vec_each(reader, readers) {
		AUTO(history_events) events = { 0 };
		if (history_read(reader, &events) < 0)
			return fail_errno(err, "cannot read the history of %s", reader->sandbox->label);
		vec_each(event, &events)
			if (context->policy->json)
				print_json(&context->view, reader->sandbox, event);
			else
				print_line(&context->view, reader->sandbox, event, readers->len > 1);
		count += (long)events.len;
	}
	fflush(context->view.out);
	return count;
}

static bool any_is_left(const struct readers *readers)
{
	vec_each(reader, readers)
		if (file_exists(AT_FDCWD, reader->sandbox->path))
			return true;
	return false;
}

/* It ends when the sandboxes are removed, or whatever reads the output has gone. */
static int follow(const struct context *context, const struct sandbox *first, struct readers *readers,
		  struct error *err)
{
	AUTO_FREE char *dir = history_directory(first);
	AUTO_FD int inotify = inotify_init1(IN_CLOEXEC);
	if (inotify < 0 || dir_make_path(dir) < 0 ||
	    inotify_add_watch(inotify, dir, IN_MODIFY | IN_DELETE | IN_MOVE) < 0)
		return fail_errno(err, "cannot watch %s", dir);
	for (char events[4096]; any_is_left(readers);) {
		struct pollfd watched[] = { { inotify, POLLIN }, { fileno(context->view.out) } };
		if (print_new_events(context, readers, err) < 0)
			return -1;
		if (TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), -1)) < 0 || watched[1].revents ||
		    read(inotify, events, sizeof(events)) < 0)
			break;
	}
	return 0;
}

int cmd_history(struct context *context, struct error *err)
{
	AUTO(projects) projects = { 0 };
	AUTO(readers) readers = { 0 };
	if (projects_look_up(context, &projects, NULL, err) < 0)
		return -1;
	vec_each(project, &projects) {
		if (project->files.sandbox.dir < 0)
			return fail(err, "%s has no sandbox; --list shows those that there are",
				    project->files.sandbox.label);
		vec_push(&readers, (struct history_reader){ &project->files.sandbox, -1 });
	}
	if (context->policy->follow)
		return follow(context, &projects.items->files.sandbox, &readers, err);
	long count = print_new_events(context, &readers, err);
	if (!count)
		report_note(context->report, "%s has no history yet", projects.items->files.sandbox.label);
	return count < 0 ? -1 : 0;
}
