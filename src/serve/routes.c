#include "serve/routes.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cmd/ui/json.h"
#include "run/init/file_rpc.h"
#include "serve/files.h"
#include "serve/mcp/arguments.h"

enum { STREAM_LIMIT = 1 << 20, CHUNK_SIZE = 32768 };

/* ASCII, so that nothing which a sandbox wrote reaches a terminal as a control sequence. */
#define JSON_FLAGS (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

static struct MHD_Response *with_type(struct MHD_Response *response, const char *type)
{
	if (response)
		MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	return response;
}

struct MHD_Response *respond_json(json_t *value)
{
	char *text = value ? json_dumps(value, JSON_FLAGS) : NULL;
	json_decref(value);
	if (!text)
		return NULL;
	size_t len = strlen(text);
	text[len] = '\n';
	return with_type(MHD_create_response_from_buffer(len + 1, text, MHD_RESPMEM_MUST_FREE), "application/json");
}

static struct MHD_Response *respond_file(int *file, const char *type)
{
	struct stat status;
	struct MHD_Response *response =
		fstat(*file, &status) < 0 ? NULL : MHD_create_response_from_fd64((uint64_t)status.st_size, *file);
	if (response)
		take_fd(file);
	return with_type(response, type);
}

int spool_open(const struct pool *pool, struct error *err)
{
	AUTO_FREE char *path = path_join(pool->context->user->real_state, ".spool-XXXXXX");
	int file = mkostemp(path, O_CLOEXEC);
	if (file < 0)
		return fail_as(err, ENOSPC, "the server cannot make a file in its state directory: %s",
			       strerror(errno));
	unlink(path);
	return file;
}

/* An empty body has no arguments. */
static json_t *read_arguments(const struct request *request, struct error *err)
{
	json_error_t mistake;
	size_t skip = utf8_mark_length(buf_text(&request->body));
	if (!request->body.len)
		return json_object();
	json_t *value = json_loadb(request->body.data + skip, request->body.len - skip,
				   JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &mistake);
	if (!value)
		(void)fail_as(err, EINVAL, "the body is not JSON: line %d: %s", mistake.line, mistake.text);
	return value;
}

/* A client that hangs up cancels its call. */
static int begin(const struct request *request, struct task *task, struct error *err)
{
	task->cancel = MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	task->cancel_events = POLLRDHUP;
	return pool_get(request->pool, request->id, &task->ref, err);
}

static struct MHD_Response *health(struct request *request, struct error *err)
{
	return respond_json(json_pack("{ss ss sI sI}", "status", "ok", "version", VERSION, "sandboxes",
				      (json_int_t)pool_count(request->pool), "max_sandboxes",
				      (json_int_t)request->pool->context->policy->serving.most));
}

static struct MHD_Response *list(struct request *request, struct error *err)
{
	return respond_json(json_pack("{so}", "sandboxes", pool_list(request->pool)));
}

static struct MHD_Response *create(struct request *request, struct error *err)
{
	AUTO(pool_ref) ref = { 0 };
	json_auto_t *arguments = read_arguments(request, err);
	if (!arguments || pool_create(request->pool, arguments, &ref, err) < 0)
		return NULL;
	request->status = MHD_HTTP_CREATED;
	return respond_json(pool_describe(&ref));
}

static struct MHD_Response *describe(struct request *request, struct error *err)
{
	AUTO(task) task = TASK_INIT;
	return begin(request, &task, err) < 0 ? NULL : respond_json(pool_describe(&task.ref));
}

static struct MHD_Response *destroy(struct request *request, struct error *err)
{
	AUTO(task) task = TASK_INIT;
	const char *word = MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, "discard");
	int discard = word ? text_index(ARGV("false", "true"), word) : 0;
	if (discard < 0)
		(void)fail_as(err, EINVAL, "discard must be true or false");
	return discard < 0 || begin(request, &task, err) < 0 ? NULL
							     : respond_json(pool_destroy(&task.ref, discard, err));
}

/* A command's output as it comes: one JSON object to a line, of which the last is the outcome. */
struct stream {
	struct task task;
	struct MHD_Connection *connection;
	struct buf begun[2]; /* a character that a read has cut in two */
	struct buf lines;
	size_t sent;
	bool is_over;
};

static void add_line(struct stream *stream, json_t *value)
{
	AUTO_FREE char *text = json_dumps(value, JSON_FLAGS);
	json_decref(value);
	buf_printf(&stream->lines, "%s\n", text);
}

static void add_output(struct stream *stream, int which, size_t len)
{
	struct buf *begun = &stream->begun[which];
	if (!len)
		return;
	json_t *event = json_object();
	json_set_bytes(event, stream_keys[which], begun->data, len);
	add_line(stream, event);
	memmove(begun->data, begun->data + len, begun->len - len);
	buf_truncate(begun, begun->len - len);
}

static void refill(struct stream *stream)
{
	char chunk[CHUNK_SIZE];
	int which;
	size_t got = task_read(&stream->task, chunk, sizeof(chunk), &which);
	if (got) {
		buf_add(&stream->begun[which], chunk, got);
		add_output(stream, which, utf8_whole_length(stream->begun[which].data, stream->begun[which].len));
		return;
	}
	for (which = 0; which < (int)ARRAY_LEN(stream->begun); which++)
		add_output(stream, which, stream->begun[which].len);
	add_line(stream, command_outcome(&stream->task));
	task_free(&stream->task);
	stream->is_over = true;
}

static ssize_t read_stream(void *subject, uint64_t position, char *data, size_t size)
{
	struct stream *stream = subject;
	if (stream->sent == stream->lines.len) {
		buf_truncate(&stream->lines, stream->sent = 0);
		MHD_set_connection_option(stream->connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
		while (!stream->lines.len && !stream->is_over)
			refill(stream);
		MHD_set_connection_option(stream->connection, MHD_CONNECTION_OPTION_TIMEOUT,
					  (unsigned)IDLE_SECONDS);
	}
	size_t len = MIN(size, stream->lines.len - stream->sent);
	if (!len)
		return MHD_CONTENT_READER_END_OF_STREAM;
	memcpy(data, stream->lines.data + stream->sent, len);
	stream->sent += len;
	return (ssize_t)len;
}

static void free_stream(void *subject)
{
	struct stream *stream = subject;
	task_free(&stream->task);
	buf_free(&stream->begun[0]);
	buf_free(&stream->begun[1]);
	buf_free(&stream->lines);
	free(stream);
}

/* Takes the task, whose command has been started. */
static struct MHD_Response *stream_respond(struct task *task, struct MHD_Connection *connection)
{
	struct stream *stream = xcalloc(1, sizeof(*stream));
	task_delegate_timeout(task);
	*stream = (struct stream){ *task, connection };
	*task = (struct task)TASK_INIT;
	struct MHD_Response *response =
		MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, CHUNK_SIZE, read_stream, stream, free_stream);
	if (!response)
		free_stream(stream);
	return response;
}

static struct MHD_Response *run(struct request *request, struct error *err)
{
	AUTO(task) task = TASK_INIT;
	bool streams = false;
	json_auto_t *arguments = read_arguments(request, err);
	if (!arguments || argument_flag(arguments, "stream", &streams, err) < 0 || begin(request, &task, err) < 0 ||
	    command_start(&task, request->route->language, arguments, "stream", err) < 0)
		return NULL;
	if (streams)
		return with_type(stream_respond(&task, request->connection), "application/x-ndjson");
	return respond_json(command_collect(&task, STREAM_LIMIT));
}

/* usual is the default, or NULL. */
static const char *read_path(const struct request *request, const char *usual, struct error *err)
{
	const char *path = NULL;
	size_t len = 0;
	MHD_lookup_connection_value_n(request->connection, MHD_GET_ARGUMENT_KIND, "path", strlen("path"), &path,
				      &len);
	if (path ? strlen(path) == len : usual != NULL)
		return path ? path : usual;
	(void)fail_as(err, EINVAL, "name the file with ?path=, without a NUL");
	return NULL;
}

static struct MHD_Response *download(struct request *request, struct error *err)
{
	AUTO(task) task = TASK_INIT;
	const char *path = read_path(request, NULL, err);
	AUTO_FD int file = !path || begin(request, &task, err) < 0 ? -1 : spool_open(request->pool, err);
	if (file < 0 || files_read(&task, path, file, FILE_RPC_FILE_LIMIT, err) < 0)
		return NULL;
	return respond_file(&file, "application/octet-stream");
}

static struct MHD_Response *upload(struct request *request, struct error *err)
{
	AUTO(task) task = TASK_INIT;
	const char *path = read_path(request, NULL, err);
	if (!path || begin(request, &task, err) < 0 || lseek(request->upload, 0, SEEK_SET) < 0 ||
	    files_write(&task, path, request->upload, err) < 0)
		return NULL;
	return respond_json(json_pack("{so sI}", "path", json_text(path), "size", (json_int_t)request->received));
}

static struct MHD_Response *list_files(struct request *request, struct error *err)
{
	AUTO(task) task = TASK_INIT;
	const char *path = read_path(request, ".", err);
	json_t *entries = !path || begin(request, &task, err) < 0 ? NULL : files_list(&task, path, err);
	return entries ? respond_json(json_pack("{so}", "entries", entries)) : NULL;
}

static struct MHD_Response *review(struct request *request, struct error *err)
{
	enum work work = request->route->work;
	const char *type = work == WORK_PATCH ? "text/x-diff" : "application/json";
	AUTO(task) task = TASK_INIT;
	AUTO_FD int file = begin(request, &task, err) < 0 ? -1 : spool_open(request->pool, err);
	return file < 0 || files_review(&task, work, file, TASK_OUTPUT_LIMIT, err) < 0 ? NULL
										       : respond_file(&file, type);
}

static const struct route routes[] = {
	{ "GET", "/v1/health", health },
	{ "GET", "/v1/sandboxes", list },
	{ "POST", "/v1/sandboxes", create },
	{ "GET", "/v1/sandboxes/{id}", describe },
	{ "DELETE", "/v1/sandboxes/{id}", destroy },
	{ "POST", "/v1/sandboxes/{id}/run", run, .language = LANGUAGE_SHELL },
	{ "POST", "/v1/sandboxes/{id}/python", run, .language = LANGUAGE_PYTHON },
	{ "GET", "/v1/sandboxes/{id}/file", download },
	{ "PUT", "/v1/sandboxes/{id}/file", upload, .takes_file = true },
	{ "GET", "/v1/sandboxes/{id}/files", list_files },
	{ "GET", "/v1/sandboxes/{id}/patch", review, .work = WORK_PATCH },
	{ "GET", "/v1/sandboxes/{id}/changes", review, .work = WORK_CHANGES },
};

static bool matches(const char *pattern, const char *url, char **id)
{
	size_t fixed = strcspn(pattern, "{");
	if (!pattern[fixed] || strncmp(pattern, url, fixed) != 0)
		return streq(pattern, url);
	size_t len = strcspn(url + fixed, "/");
	replace_text(id, xstrndup(url + fixed, len));
	return len && streq(pattern + fixed + strlen("{id}"), url + fixed + len);
}

bool routes_find(struct request *request, const char *method, const char *url, struct strv *allowed)
{
	for (const struct route *route = routes; route < routes + ARRAY_LEN(routes); route++) {
		if (!matches(route->pattern, url, &request->id))
			continue;
		if (streq(route->method, method)) {
			request->route = route;
			return true;
		}
		strv_add(allowed, route->method);
	}
	return false;
}
