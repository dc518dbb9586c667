#include "serve/files.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cmd/ui/json.h"
#include "config/expand.h"
#include "plan/environment.h"
#include "run/init/file_rpc.h"
#include "sandbox/message.h"

enum { LISTING_LIMIT = 32 << 20, WRITE_MILLISECONDS = 300000 };

static int append_reply(int out, const char *data, size_t len, struct error *err)
{
	return write_all(out, data, len) < 0
		       ? fail_as(err, ENOSPC, "the server cannot hold the reply: %s", strerror(errno))
		       : 0;
}

static int explain_failure(const struct task *task, const char *verb, const char *path, struct error *err)
{
	if (task->ending != TASK_EXITED || task->code > 128)
		return fail(err, "cannot %s %s: %s", verb, path,
			    task->ending == TASK_TIMED_OUT ? "the time is up" : "the call was killed");
	if (task->code == EFBIG && streq(verb, FILE_RPC_LIST))
		return fail_as(err, EFBIG, "%s has more than %d entries; use a command, such as find", path,
			       FILE_RPC_ENTRY_LIMIT);
	return fail_as(err, task->code, "cannot %s %s: %s", verb, path,
		       task->code == ENXIO ? "it is not a regular file" : strerror(task->code));
}

static int run_file_call(struct task *task, const char *verb, const char *path, int input, int out, size_t limit,
			 struct error *err)
{
	if (!*path || strlen(path) >= PATH_MAX)
		return fail_as(err, EINVAL, "path must have from 1 to %d bytes", PATH_MAX - 1);
	task->timeout = MAX(task->timeout, task->ref.served->request.settings.timeout);
	const struct variable *home = plan_variable(&task->ref.served->plan, "HOME");
	AUTO_FREE char *full = expand_home(path, home ? home->text + strlen("HOME=") : "/");
	if (task_start(task, &(struct strv){ (char *[]){ (char *)verb, full, NULL }, 2 }, true, input, err) < 0)
		return -1;
	char chunk[65536];
	int stream;
	for (size_t got; (got = task_read(task, chunk, sizeof(chunk), &stream)) && task->total <= limit;)
		if (append_reply(out, chunk, got, err) < 0)
			return -1;
	if (task->total > limit || (task->code == EFBIG && streq(verb, FILE_RPC_READ)))
		return fail_as(err, EFBIG,
			       "%s is larger than %zu KiB; take it in parts with a command, such as split or sed",
			       path, limit >> 10);
	return task->ending != TASK_EXITED || task->code ? explain_failure(task, verb, path, err) : 0;
}

int files_read(struct task *task, const char *path, int out, size_t limit, struct error *err)
{
	return run_file_call(task, FILE_RPC_READ, path, -1, out, limit, err);
}

/* Once it has begun, to stop would leave the file cut short. */
int files_write(struct task *task, const char *path, int input, struct error *err)
{
	task->cancel = -1;
	task->timeout = WRITE_MILLISECONDS;
	return run_file_call(task, FILE_RPC_WRITE, path, input, -1, 0, err);
}

static json_t *read_entry(const char *record)
{
	char *end;
	unsigned long mode = strtoul(record, &end, 10);
	long long size = strtoll(end, &end, 10);
	json_t *entry = json_object();
	json_set_path(entry, "name", end + (*end == ' '));
	json_object_update_new(entry, json_pack("{ss sI}", "type",
						S_ISREG(mode)   ? "file"
						: S_ISDIR(mode) ? "dir"
						: S_ISLNK(mode) ? "symlink"
								: "other",
						"size", (json_int_t)size));
	return entry;
}

json_t *files_list(struct task *task, const char *path, struct error *err)
{
	AUTO_FD int out = memory_file("", 0);
	AUTO(buf) packed = { 0 };
	if (run_file_call(task, FILE_RPC_LIST, path, -1, out, LISTING_LIMIT, err) < 0)
		return NULL;
	if (lseek(out, 0, SEEK_SET) < 0 || read_all(out, LISTING_LIMIT, &packed) < 0) {
		error_set(err, "the server cannot hold the reply: %s", strerror(errno));
		return NULL;
	}
	json_t *entries = json_array();
	for (size_t at = 0; at < packed.len && json_array_size(entries) < FILE_RPC_ENTRY_LIMIT;
	     at += strlen(packed.data + at) + 1)
		json_array_append_new(entries, read_entry(packed.data + at));
	return entries;
}

static int read_review(const struct task *task, int from, int out, size_t limit, struct error *err)
{
	char chunk[65536];
	for (size_t total = 0;;) {
		struct pollfd watched[] = { { from, POLLIN }, { task->cancel, task->cancel_events } };
		if (poll(watched, ARRAY_LEN(watched), -1) < 0 || watched[1].revents)
			return fail(err, "the call was cancelled");
		ssize_t got = read(from, chunk, sizeof(chunk));
		if (got <= 0)
			return 0;
		if ((total += (size_t)got) > limit)
			return fail_as(
				err, EFBIG,
				"the changes take more than %zu KiB to show; look at parts of them with a command",
				limit >> 10);
		if (append_reply(out, chunk, (size_t)got, err) < 0)
			return -1;
	}
}

int files_review(struct task *task, enum work work, int out, size_t limit, struct error *err)
{
	enum mode mode = task->ref.served->request.settings.mode;
	if (mode == MODE_WRITE || mode == MODE_DISCARD)
		return fail_as(err, EINVAL, "a sandbox in the mode %s keeps no changes to show", mode_words[mode]);
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail(err, "the server cannot create a pipe: %s; raise its ulimit -n", strerror(errno));
	AUTO_FD int from = ends[0];
	AUTO_FD int reply = served_sandbox_start_worker(task->ref.served, work, ends[1], err);
	close(ends[1]);
	if (reply < 0 || read_review(task, from, out, limit, err) < 0)
		return -1;
	AUTO(envelope) outcome = ENVELOPE_INIT;
	int received = message_receive(reply, &outcome, err);
	return received ? MIN(received, 0)
			: fail(err, "the changes took too long to show; look at parts of them with a command");
}
