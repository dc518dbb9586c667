/* --list: every sandbox, with what is going on in it and what it holds. */
#include <sys/param.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/words.h"
#include "cmd/project/find.h"
#include "cmd/project/sandbox_status.h"
#include "cmd/ui/review.h"
#include "state/kept.h"
#include "state/lock.h"
#include "state/rootfs_record.h"
#include "state/running.h"
#include "state/sandbox_size.h"

enum { COMMAND_WIDTH = 60 };

struct row {
	const struct sandbox *sandbox;
	enum sandbox_status status;
	long pending;
	uint64_t bytes;
	time_t started;
	struct strv command;
	struct error problem;
};

static void row_free(struct row *row)
{
	strv_free(&row->command);
	error_free(&row->problem);
}

static json_t *row_as_json(const struct row *row)
{
	json_t *command = json_array();
	vec_each(word, &row->command)
		json_array_append_new(command, json_text(*word));
	pid_t pid = row->status == SANDBOX_RUNNING ? sandbox_holder(row->sandbox) : 0;
	json_t *object = json_pack("{so ss so so sI so sI so}", "sandbox", json_text(row->sandbox->name), "state",
				   sandbox_status_words[row->status], "pid", pid ? json_integer(pid) : json_null(),
				   "command", command, "started", (json_int_t)row->started, "pending",
				   row->pending < 0 ? json_null() : json_integer(row->pending), "bytes",
				   (json_int_t)row->bytes, "error", json_text(row->problem.text));
	AUTO(strv) record = { 0 };
	rootfs_record_read(row->sandbox, &record);
	static const char *const keys[] = {
		[ROOTFS_RECORD_BOX] = "box", [ROOTFS_RECORD_DIGEST] = "digest", [ROOTFS_RECORD_SOURCE] = "image"
	};
	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		json_object_set_new(object, keys[i], json_text(*record.items[i] ? record.items[i] : NULL));
	json_object_set_new(object, "kept", kept_as_json(row->sandbox));
	json_set_path(object, "path", row->sandbox->project);
	return object;
}

static void add_cells(struct strv *cells, const struct row *row, const struct user *user)
{
	AUTO_FREE char *project = path_abbreviate(row->sandbox->project, user->real_home);
	AUTO_FREE char *command = words_join(&row->command, " ");
	strv_take(cells, escape_text(project));
	strv_take(cells, escape_text(row->sandbox->name));
	strv_add(cells, sandbox_status_words[row->status]);
	strv_take(cells, row->pending < 0 ? xstrdup("?") : xasprintf("%ld", row->pending));
	strv_take(cells, describe_size(row->bytes));
	strv_take(cells, describe_age(row->started));
	AUTO_FREE char *brief = xasprintf("%.*s%s", COMMAND_WIDTH, *command ? command : "-",
					  strlen(command) > COMMAND_WIDTH ? "..." : "");
	strv_take(cells, escape_text(row->problem.text ? row->problem.text : brief));
}

/* Below the sandbox's own row. */
static void add_kept_cells(struct strv *cells, const struct sandbox *sandbox, const struct user *user)
{
	AUTO(strv) entries = { 0 };
	kept_list(sandbox->dir, &entries);
	vec_each(entry, &entries) {
		AUTO_FREE char *label = kept_label(sandbox, *entry, user->real_home);
		strv_take(cells, xasprintf("+ %s", label));
		strv_take(cells, escape_text(sandbox->name));
		strv_add_all(cells, ARGV("kept", "-", "-", "-", "-"));
	}
}

int cmd_list_sandboxes(struct context *context, struct error *err)
{
	AUTO(sandbox_list) sandboxes = { 0 };
	AUTO(strv) cells = { 0 };
	json_auto_t *list = json_array();
	if (find_sandboxes(context, &sandboxes, err) < 0)
		return -1;
	strv_add_all(&cells, ARGV("PROJECT", "NAME", "STATE", "PENDING", "SIZE", "STARTED", "COMMAND"));

	vec_each(entry, &sandboxes) {
		AUTO(projects) one = { 0 };
		AUTO(row) row = { 0 };
		row.status = sandbox_status_find(context, entry, &one, &row.problem);
		row.sandbox = &one.items->files.sandbox;
		if (row.sandbox->dir < 0)
			continue;
		row.pending = row.problem.text ? -1 : sandbox_status_pending(context, one.items);
		row.bytes = sandbox_size(row.sandbox);
		row.started = running_read_command(row.sandbox, &row.command);
		if (context->policy->json) {
			json_array_append_new(list, row_as_json(&row));
			continue;
		}
		add_cells(&cells, &row, context->user);
		add_kept_cells(&cells, row.sandbox, context->user);
	}
	bool is_narrowed = context->policy->projects.len || context->policy->name;
	return print_list(context, "sandboxes", list, "<<<>><<", &cells,
			  is_narrowed ? "there is no such sandbox" : "there is no sandbox yet");
}
