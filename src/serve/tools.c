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

struct use {
	struct loan loan;
	struct task task;
	const json_t *arguments;

	/* The result. The text, if empty, is made from the structure. */
	struct buf text;
	json_t *structure;
	bool is_error;
};

static void use_free(struct use *use)
{
	task_free(&use->task);
	loan_free(&use->loan);
	buf_free(&use->text);
	json_decref(use->structure);
}

static void begin_line(struct buf *text)
{
	if (text->len && text->data[text->len - 1] != '\n')
		buf_puts(text, "\n");
}

static void tell_outcome(const json_t *outcome, struct buf *text)
{
	static const char *const notes[][2] = {
		{ "timed_out", "[the time was up, so it was killed]" },
		{ "truncated", "[not all output is shown]" },
		{ "out_of_memory", "[a process was killed for want of memory]" },
		{ "restarted",
		  "[since the last command the sandbox was restarted, which ended its processes and emptied /tmp and the home]" },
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

static int run_in(enum language language, struct use *use, struct error *err)
{
	if (command_start(&use->task, language, use->arguments, "sandbox", err) < 0)
		return -1;
	use->structure = command_collect(&use->task, use->loan.pool, STREAM_LIMIT);
	use->is_error = json_integer_value(json_object_get(use->structure, "exit_code"));
	tell_outcome(use->structure, &use->text);
	return 0;
}

static int run(struct use *use, struct error *err)
{
	return run_in(LANGUAGE_SHELL, use, err);
}

static int run_python(struct use *use, struct error *err)
{
	return run_in(LANGUAGE_PYTHON, use, err);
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

static int read_file(struct use *use, struct error *err)
{
	const char *path = NULL;
	bool is_base64;
	AUTO_FD int file = memory_file("", 0);
	AUTO(buf) data = { 0 };
	if (arguments_check(use->arguments, ARGV("path", "encoding", "sandbox"), err) < 0 ||
	    argument_text(use->arguments, "path", true, &path, err) < 0 ||
	    read_encoding(use->arguments, &is_base64, err) < 0 ||
	    files_read(&use->task, path, file, FILE_LIMIT, err) < 0 || read_back(file, &data, err) < 0)
		return -1;
	if (is_base64) {
		AUTO_FREE char *encoded = base64_encode(data.data, data.len);
		buf_puts(&use->text, encoded);
		return 0;
	}
	utf8_repair_bytes(data.data, data.len, &use->text);
	return use->text.len == data.len ? 0 : fail(err, "%s is not UTF-8; read it with the encoding base64", path);
}

static int write_file(struct use *use, struct error *err)
{
	const char *path = NULL;
	const json_t *content = NULL;
	bool is_base64;
	AUTO(buf) data = { 0 };
	if (arguments_check(use->arguments, ARGV("path", "content", "encoding", "sandbox"), err) < 0 ||
	    argument_text(use->arguments, "path", true, &path, err) < 0 ||
	    argument_string(use->arguments, "content", true, &content, err) < 0 ||
	    read_encoding(use->arguments, &is_base64, err) < 0)
		return -1;
	const char *text = json_string_value(content);
	if (!is_base64)
		buf_add(&data, text, json_string_length(content));
	else if (strlen(text) != json_string_length(content) || !base64_decode(text, &data))
		return fail(err, "content is not base64");
	AUTO_FD int input = memory_file(data.data, data.len);
	if (input < 0)
		return fail_errno(err, "the server cannot hold the content");
	buf_printf(&use->text, "wrote %zu byte%s to %s", data.len, plural(data.len), path);
	return files_write(&use->task, path, input, err);
}

static int list_files(struct use *use, struct error *err)
{
	enum { MOST_SHOWN = 2000 };
	const char *path = ".";
	if (arguments_check(use->arguments, ARGV("path", "sandbox"), err) < 0 ||
	    argument_text(use->arguments, "path", false, &path, err) < 0)
		return -1;
	json_auto_t *entries = files_list(&use->task, path, err);
	if (!entries)
		return -1;
	size_t count = json_array_size(entries);
	while (json_array_size(entries) > MOST_SHOWN)
		json_array_remove(entries, json_array_size(entries) - 1);
	use->structure = json_pack("{sO sb}", "entries", entries, "truncated", count > MOST_SHOWN);
	return 0;
}

static int diff(struct use *use, struct error *err)
{
	AUTO_FD int file = memory_file("", 0);
	if (arguments_check(use->arguments, ARGV("sandbox"), err) < 0 ||
	    files_review(&use->task, WORK_PATCH, file, FILE_LIMIT, err) < 0 || read_back(file, &use->text, err) < 0)
		return -1;
	if (!use->text.len)
		buf_puts(&use->text, "No changes.");
	AUTO(buf) valid = { 0 };
	utf8_repair_bytes(use->text.data, use->text.len, &valid);
	if (valid.len != use->text.len)
		buf_puts(&use->text,
			 "# Bytes that are not UTF-8 show as U+FFFD, so this patch is only to be read.\n");
	return 0;
}

static int destroy_sandbox(struct use *use, struct error *err)
{
	bool discard = false;
	if (arguments_check(use->arguments, ARGV("sandbox", "discard"), err) < 0 ||
	    argument_flag(use->arguments, "discard", &discard, err) < 0)
		return -1;
	use->structure = pool_destroy(&use->loan, discard, err);
	return use->structure ? 0 : -1;
}

static int describe(struct use *use, struct error *err)
{
	use->structure = pool_describe(&use->loan);
	return 0;
}

static const struct tool {
	const char *name;
	int (*perform)(struct use *use, struct error *err);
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

static int find_sandbox(struct pool *pool, const struct tool *tool, struct use *use, struct error *err)
{
	const char *id = NULL;
	if (tool->perform == describe)
		return pool_create(pool, use->arguments, &use->loan, err);
	/* An empty id stands for none, except where none would not do. */
	bool required = tool->perform == destroy_sandbox;
	if (argument_text(use->arguments, "sandbox", required, &id, err) < 0 ||
	    pool_borrow(pool, id && (*id || required) ? id : NULL, &use->loan, err) < 0)
		return -1;
	use->task.lease = use->loan.lease;
	return 0;
}

static json_t *call(void *pool, const char *name, const json_t *arguments, int cancel)
{
	const struct tool *tool = tools;
	while (!streq(tool->name, name))
		if (++tool == tools + ARRAY_LEN(tools))
			return NULL;
	AUTO(use) use = { .task = TASK_INIT, .arguments = arguments };
	AUTO(error) err = { 0 };
	use.task.cancel = cancel;
	use.task.cancel_events = POLLIN;
	if (find_sandbox(pool, tool, &use, &err) < 0 || tool->perform(&use, &err) < 0)
		return mcp_result(err.text, strlen(err.text), true);
	/* Nobody would learn its id. */
	if (tool->perform == describe && fd_is_ready(cancel, 0))
		json_decref(pool_destroy(&use.loan, true, &err));

	AUTO_FREE char *dump = use.structure && !use.text.len ? json_dumps(use.structure, JSON_COMPACT) : NULL;
	json_t *result = dump ? mcp_result(dump, strlen(dump), false)
			      : mcp_result(buf_text(&use.text), use.text.len, use.is_error);
	if (use.structure)
		json_object_set(result, "structuredContent", use.structure);
	return result;
}

int tools_serve(struct pool *pool, int stop, struct error *err)
{
	json_auto_t *described = json_loads((const char *)shipped_tools->text, 0, NULL);
	enum mode mode = pool->ceiling.terms.mode;
	AUTO_FREE char *project = utf8_repair(mode == MODE_NONE ? "" : pool->project);
	AUTO_FREE char *instructions = xasprintf(
		"These tools work in a Linux sandbox, %s network. %s%s%s",
		pool->ceiling.terms.network ? "with the user's choice of" : "without a",
		*project ? "It shows the project " : "It starts in an empty directory", project,
		mode == MODE_REVIEW  ? ". Changes stay in the sandbox until the user reviews and applies them."
		: mode == MODE_WRITE ? ". Changes go straight to the user's files."
		: mode == MODE_READ  ? ", read-only."
				     : ". Nothing that is written outlasts this server.");
	struct mcp_server server = { "agentwrap", instructions, described, call, pool, LINE_LIMIT, MOST_CALLS };
	return mcp_serve(&server, stop, err);
}
