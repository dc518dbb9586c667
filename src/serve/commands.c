#include "serve/commands.h"

#include <errno.h>
#include <sys/param.h>

#include "base/sys/fd.h"
#include "base/utf8.h"
#include "cmd/ui/json.h"
#include "run/cgroup.h"
#include "serve/mcp/arguments.h"

/* The kernel's, for one word. */
enum { WORD_LIMIT = 128 << 10, WORD_COUNT_LIMIT = 10000 };

const char *const stream_keys[2] = { "stdout", "stderr" };

static int read_list(const json_t *list, struct strv *argv, struct error *err)
{
	if (!json_array_size(list) || json_array_size(list) > WORD_COUNT_LIMIT)
		return fail_as(err, EINVAL, "command must have from 1 to %d words", WORD_COUNT_LIMIT);
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *word = json_array_get(list, i);
		if (!json_is_string(word) || strlen(json_string_value(word)) != json_string_length(word))
			return fail_as(err, EINVAL, "each word of command must be a string, without a NUL");
		strv_add(argv, json_string_value(word));
	}
	return 0;
}

static int read_words(const struct task *task, enum language language, const json_t *arguments, const char *key,
		      struct strv *argv, struct error *err)
{
	const char *text = NULL;
	if (language == LANGUAGE_SHELL && json_is_array(argument_find(arguments, key)))
		return read_list(argument_find(arguments, key), argv, err);
	if (argument_text(arguments, key, true, &text, err) < 0)
		return -1;
	if (strlen(text) >= WORD_LIMIT)
		return fail_as(err, EFBIG, "%s is longer than %d KiB; write it to a file, and run that", key,
			       WORD_LIMIT >> 10);
	strv_add_all(argv, language == LANGUAGE_PYTHON
				   ? ARGV("python3", "-u", "-c", text)
				   : ARGV(task->ref.served->plan.shell.items[0], "-c", "--", text));
	return 0;
}

int command_start(struct task *task, enum language language, const json_t *arguments, const char *other,
		  struct error *err)
{
	const char *key = language == LANGUAGE_PYTHON ? "code" : "command";
	AUTO(strv) argv = { 0 };
	const json_t *text = NULL;
	double seconds = 0;
	if (arguments_check(arguments, ARGV(key, "stdin", "timeout", other), err) < 0 ||
	    read_words(task, language, arguments, key, &argv, err) < 0 ||
	    argument_string(arguments, "stdin", false, &text, err) < 0 ||
	    argument_number(arguments, "timeout", 0.001, 1e9, &seconds, err) < 0)
		return -1;
	int64_t most = task->ref.served->request.settings.timeout;
	task->timeout = seconds > 0 ? MIN((int64_t)(seconds * 1000 + 0.5), most) : most;

	AUTO_FD int input = text ? memory_file(json_string_value(text), json_string_length(text)) : -1;
	if (text && input < 0)
		return fail(err, "the server cannot hold stdin: %s", strerror(errno));
	return task_start(task, &argv, false, input, err);
}

static bool ran_out_of_memory(const struct task *task)
{
	long killed =
		task->code ? run_cgroup_count_killed(&task->ref.pool->max_policy.site, task->ref.served->supervisor)
			   : 0;
	return killed && atomic_exchange(&task->ref.served->killed, killed) < killed;
}

json_t *command_outcome(struct task *task)
{
	int code = task->ending == TASK_TIMED_OUT ? EXIT_TIMED_OUT : task->code;
	return json_pack("{si so sb sb sb sb}", "exit_code", code, "timeout", json_thousandths(task->timeout),
			 "timed_out", task->ending == TASK_TIMED_OUT, "truncated",
			 task->ending == TASK_TOO_MUCH_OUTPUT, "out_of_memory", ran_out_of_memory(task),
			 "restarted", atomic_exchange(&task->ref.served->was_restarted, false));
}

/* The start of a stream, and its end, which is where a failure shows. */
struct excerpt {
	struct buf head;
	struct buf tail;
	size_t dropped;
};

static void excerpt_free(struct excerpt *excerpt)
{
	buf_free(&excerpt->head);
	buf_free(&excerpt->tail);
}

static void drop_to(struct excerpt *excerpt, size_t len)
{
	struct buf *tail = &excerpt->tail;
	size_t surplus = tail->len - len;
	for (int i = 0; i < 3 && surplus < tail->len && (tail->data[surplus] & 0xc0) == 0x80; i++)
		surplus++;
	memmove(tail->data, tail->data + surplus, tail->len - surplus);
	buf_truncate(tail, tail->len - surplus);
	excerpt->dropped += surplus;
}

static void excerpt_add(struct excerpt *excerpt, const char *data, size_t len, size_t half)
{
	size_t first = MIN(len, half - excerpt->head.len);
	buf_add(&excerpt->head, data, first);
	buf_add(&excerpt->tail, data + first, len - first);
	if (excerpt->tail.len > 4 * half)
		drop_to(excerpt, half);
}

static void excerpt_to_json(struct excerpt *excerpt, size_t half, json_t *outcome, const char *key)
{
	struct buf *head = &excerpt->head;
	if (excerpt->tail.len > half)
		drop_to(excerpt, half);
	if (excerpt->dropped) {
		size_t whole = utf8_whole_length(head->data, head->len);
		excerpt->dropped += head->len - whole;
		buf_truncate(head, whole);
		buf_printf(head, "\n[%zu bytes left out]\n", excerpt->dropped);
		json_object_set_new(outcome, "truncated", json_true());
	}
	buf_add(head, buf_text(&excerpt->tail), excerpt->tail.len);
	json_set_bytes(outcome, key, head->data, head->len);
}

json_t *command_collect(struct task *task, size_t limit)
{
	AUTO(excerpt) out = { 0 };
	AUTO(excerpt) errors = { 0 };
	char chunk[65536];
	int stream;
	for (size_t got; (got = task_read(task, chunk, sizeof(chunk), &stream));)
		excerpt_add(stream ? &errors : &out, chunk, got, limit / 2);
	json_t *outcome = command_outcome(task);
	excerpt_to_json(&out, limit / 2, outcome, stream_keys[0]);
	excerpt_to_json(&errors, limit / 2, outcome, stream_keys[1]);
	return outcome;
}
