#include "serve/stream.h"

#include <sys/param.h>

#include "base/utf8.h"
#include "cmd/ui/json.h"

enum { CHUNK_SIZE = 32768 };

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

struct MHD_Response *stream_respond(struct task *task, struct MHD_Connection *connection)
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
