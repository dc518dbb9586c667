#include "serve/tools.h"

#include <errno.h>
#include <poll.h>

#include "base/encoding.h"
#include "base/sys/fd.h"
#include "base/text.h"
#include "base/utf8.h"
#include "serve/commands.h"
#include "serve/files.h"
#include "serve/mcp/arguments.h"
#include "serve/mcp/stdio.h"

/* A result has to fit a model's context. */
enum { STREAM_LIMIT = 64 << 10, FILE_LIMIT = 1 << 20, LINE_LIMIT = 16 << 20, MOST_CALLS = 64 };

struct tool_call {
	struct task task;
	const json_t *arguments;

	/* The result. The text, if empty, is made from the structure. */
	struct buf text;
	json_t *structure;
	bool is_error;
};

static void tool_call_free(struct tool_call *call)
{
	task_free(&call->task);
	buf_free(&call->text);
	json_decref(call->structure);
}

static void begin_line(struct buf *text)
{
	if (text->len && text->data[text->len - 1] != '\n')
		buf_puts(text, "\n");
}

static void format_outcome(const json_t *outcome, struct buf *text)
{
	static const char *const notes[][2] = {
		{ "timed_out", "[the time was up, so it was killed]" },
		{ "truncated", "[not all output is shown]" },
		{ "out_of_memory", "[a process was killed for want of memory]" },
		{ "restarted",
		  "[since the last command the sandbox was restarted, which ended its processes and emptied /tmp]" },
	};
	for (size_t i = 0; i < ARRAY_LEN(stream_keys); i++) {
		const json_t *stream = json_object_get(outcome, stream_keys[i]);
		if (i && json_string_length(stream))
			buf_puts(text, "[stderr]\n");
		buf_add(text, json_string_value(stream), json_string_length(stream));
		begin_line(text);
	}
	for (size_t i = 0; i < ARRAY_LEN(notes); i++)
		if (json_is_true(json_object_get(outcome, notes[i][0])))
			buf_printf(text, "%s\n", notes[i][1]);
	buf_printf(text, "[exit code %d]", (int)json_integer_value(json_object_get(outcome, "exit_code")));
}

static int run_in(enum language language, struct tool_call *call, struct error *err)
{
	if (command_start(&call->task, language, call->arguments, "sandbox", err) < 0)
		return -1;
	call->structure = command_collect(&call->task, STREAM_LIMIT);
	call->is_error = json_integer_value(json_object_get(call->structure, "exit_code"));
	format_outcome(call->structure, &call->text);
	return 0;
}

static int run(struct tool_call *call, struct error *err)
{
	return run_in(LANGUAGE_SHELL, call, err);
}

static int run_python(struct tool_call *call, struct error *err)
{
	return run_in(LANGUAGE_PYTHON, call, err);
}

static int read_back(int file, struct buf *text, struct error *err)
{
	return lseek(file, 0, SEEK_SET) < 0 || read_all(file, FILE_LIMIT, text) < 0
		       ? fail_errno(err, "cannot read the reply")
		       : 0;
}

static int read_encoding(const json_t *arguments, bool *is_base64, struct error *err)
{
	const char *encoding = "utf-8";
	if (argument_text(arguments, "encoding", false, &encoding, err) < 0)
		return -1;
	int index = text_index(ARGV("base64", "utf-8", "utf8"), encoding);
	*is_base64 = index == 0;
	return index < 0 ? fail(err, "encoding must be utf-8 or base64") : 0;
}

static int read_file(struct tool_call *call, struct error *err)
{
	const char *path = NULL;
	bool is_base64;
	AUTO_FD int file = memory_file("", 0);
	AUTO(buf) data = { 0 };
	if (arguments_check(call->arguments, ARGV("path", "encoding", "sandbox"), err) < 0 ||
	    argument_text(call->arguments, "path", true, &path, err) < 0 ||
	    read_encoding(call->arguments, &is_base64, err) < 0 ||
	    files_read(&call->task, path, file, FILE_LIMIT, err) < 0 || read_back(file, &data, err) < 0)
		return -1;
	if (is_base64) {
		AUTO_FREE char *encoded = base64_encode(data.data, data.len);
		buf_puts(&call->text, encoded);
		return 0;
	}
	utf8_repair_bytes(data.data, data.len, &call->text);
	return call->text.len == data.len ? 0
					  : fail(err, "%s is not UTF-8; read it with the encoding base64", path);
}

static int write_file(struct tool_call *call, struct error *err)
{
	const char *path = NULL;
	const json_t *content = NULL;
	bool is_base64;
	AUTO(buf) data = { 0 };
	if (arguments_check(call->arguments, ARGV("path", "content", "encoding", "sandbox"), err) < 0 ||
	    argument_text(call->arguments, "path", true, &path, err) < 0 ||
	    argument_string(call->arguments, "content", true, &content, err) < 0 ||
	    read_encoding(call->arguments, &is_base64, err) < 0)
		return -1;
	const char *text = json_string_value(content);
	if (!is_base64)
		buf_add(&data, text, json_string_length(content));
	else if (strlen(text) != json_string_length(content) || !base64_decode(text, &data))
		return fail(err, "content is not base64");
	AUTO_FD int input = memory_file(data.data, data.len);
	if (input < 0)
		return fail_errno(err, "the server cannot hold the content");
	buf_printf(&call->text, "wrote %zu byte%s to %s", data.len, plural(data.len), path);
	return files_write(&call->task, path, input, err);
}

static int list_files(struct tool_call *call, struct error *err)
{
	enum { MOST_SHOWN = 2000 };
	const char *path = ".";
	if (arguments_check(call->arguments, ARGV("path", "sandbox"), err) < 0 ||
	    argument_text(call->arguments, "path", false, &path, err) < 0)
		return -1;
	json_auto_t *entries = files_list(&call->task, path, err);
	if (!entries)
		return -1;
	size_t count = json_array_size(entries);
	while (json_array_size(entries) > MOST_SHOWN)
		json_array_remove(entries, json_array_size(entries) - 1);
	call->structure = json_pack("{sO sb}", "entries", entries, "truncated", count > MOST_SHOWN);
	return 0;
}

static int diff(struct tool_call *call, struct error *err)
{
	AUTO_FD int file = memory_file("", 0);
	if (arguments_check(call->arguments, ARGV("sandbox"), err) < 0 ||
	    files_review(&call->task, WORK_PATCH, file, FILE_LIMIT, err) < 0 ||
	    read_back(file, &call->text, err) < 0)
		return -1;
	if (!call->text.len)
		buf_puts(&call->text, "No changes.");
	AUTO(buf) valid = { 0 };
	utf8_repair_bytes(call->text.data, call->text.len, &valid);
	if (valid.len != call->text.len)
		buf_puts(&call->text,
			 "# Bytes that are not UTF-8 show as U+FFFD, so this patch is only to be read.\n");
	return 0;
}

static int destroy_sandbox(struct tool_call *call, struct error *err)
{
	bool discard = false;
	if (arguments_check(call->arguments, ARGV("sandbox", "discard"), err) < 0 ||
	    argument_flag(call->arguments, "discard", &discard, err) < 0)
		return -1;
	call->structure = pool_destroy(&call->task.ref, discard, err);
	return call->structure ? 0 : -1;
}

static int describe(struct tool_call *call, struct error *err)
{
	call->structure = pool_describe(&call->task.ref);
	return 0;
}

static const struct tool {
	const char *name;
	int (*perform)(struct tool_call *call, struct error *err);
} tools[] = {
	{ "run", run },
	{ "run_python", run_python },
	{ "read_file", read_file },
	{ "write_file", write_file },
	{ "list_files", list_files },
	{ "diff", diff },
	{ "create_sandbox", describe },
	{ "destroy_sandbox", destroy_sandbox },
};

static int find_sandbox(struct pool *pool, const struct tool *tool, struct tool_call *call, struct error *err)
{
	const char *id = NULL;
	if (tool->perform == describe)
		return pool_create(pool, call->arguments, &call->task.ref, err);
	/* An empty id stands for none, except where none would not do. */
	bool required = tool->perform == destroy_sandbox;
	if (argument_text(call->arguments, "sandbox", required, &id, err) < 0)
		return -1;
	return pool_get(pool, id && (*id || required) ? id : NULL, &call->task.ref, err);
}

static json_t *call_tool(void *pool, const char *name, const json_t *arguments, int cancel)
{
	const struct tool *tool = tools;
	while (!streq(tool->name, name))
		if (++tool == tools + ARRAY_LEN(tools))
			return NULL;
	AUTO(tool_call) call = { .task = TASK_INIT, .arguments = arguments };
	AUTO(error) err = { 0 };
	call.task.cancel = cancel;
	call.task.cancel_events = POLLIN;
	if (find_sandbox(pool, tool, &call, &err) < 0 || tool->perform(&call, &err) < 0)
		return mcp_result(err.text, strlen(err.text), true);
	/* Nobody would learn its id. */
	if (tool->perform == describe && fd_is_ready(cancel, 0))
		json_decref(pool_destroy(&call.task.ref, true, &err));

	AUTO_FREE char *dump = call.structure && !call.text.len ? json_dumps(call.structure, JSON_COMPACT) : NULL;
	json_t *result = dump ? mcp_result(dump, strlen(dump), false)
			      : mcp_result(buf_text(&call.text), call.text.len, call.is_error);
	if (call.structure)
		json_object_set(result, "structuredContent", call.structure);
	return result;
}

int tools_serve(struct pool *pool, int stop, struct error *err)
{
	json_auto_t *described = json_loads((const char *)shipped_tools->text, 0, NULL);
	enum mode mode = pool->max_policy.settings.mode;
	AUTO_FREE char *project = utf8_repair(mode == MODE_NONE ? "" : pool->project);
	AUTO_FREE char *instructions = xasprintf(
		"These tools work in a Linux sandbox, %s network. %s%s%s",
		pool->max_policy.settings.network ? "with the user's choice of" : "without a",
		*project ? "It shows the project " : "It starts in an empty directory", project,
		mode == MODE_REVIEW  ? ". Changes stay in the sandbox until the user reviews and applies them."
		: mode == MODE_WRITE ? ". Changes go straight to the user's files."
		: mode == MODE_READ  ? ", read-only."
				     : ". Nothing that is written outlasts this server.");
	struct mcp_server server = {
		"agentwrap", instructions, described, call_tool, pool, LINE_LIMIT, MOST_CALLS
	};
	return mcp_serve(&server, stop, err);
}
