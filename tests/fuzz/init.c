/*
 * What a hostile init sends to a supervisor, or a false supervisor to a client. The first line is "TYPE VALUE
 * DESCRIPTORS LENGTH". The rest is the message's text, and also, parted by "|", the contents of the descriptors.
 */
#include <sys/param.h>
#include <sys/socket.h>

#include "fuzz.h"
#include "run/attach.h"
#include "sandbox/message.h"

struct sample {
	struct message message;
	struct buf packet;
	struct buf files[PACKET_MAX_FDS];
	size_t count;
};

static void sample_free(struct sample *sample)
{
	buf_free(&sample->packet);
	for (size_t i = 0; i < PACKET_MAX_FDS; i++)
		buf_free(&sample->files[i]);
}

static void compose(struct sample *sample, const struct buf *input)
{
	char *at = input->data;
	sample->message.type = (uint32_t)strtoul(at, &at, 10);
	sample->message.value = (int32_t)strtol(at, &at, 10);
	sample->count = strtoul(at, &at, 10) % (PACKET_MAX_FDS + 1);
	size_t len = strtoul(at, &at, 10) % (2UL * MESSAGE_TEXT_LIMIT);
	const char *end = input->data + input->len;
	const char *rest = MIN(at + 1, end);

	buf_add(&sample->packet, &sample->message, sizeof(sample->message));
	buf_add(&sample->packet, rest, (size_t)(end - rest));
	buf_printf(&sample->packet, "%*s", (int)len, "");
	buf_truncate(&sample->packet, len);
	for (size_t i = 0; rest < end; rest++) {
		if (*rest == '|' && i + 1 < PACKET_MAX_FDS)
			i++;
		else
			buf_add(&sample->files[i], rest, 1);
	}
}

/* Returns the socket on which it waits, followed by READY, and whose peer has gone. */
static int post(const struct sample *sample)
{
	int pair[2];
	AUTO(envelope) sent = ENVELOPE_INIT;
	for (size_t i = 0; i < sample->count; i++)
		sent.fds[i] = memory_file(sample->files[i].data, sample->files[i].len);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) < 0 ||
	    packet_send(pair[0], sample->packet.data, sample->packet.len, sent.fds, sample->count) < 0)
		abort();
	if (sample->packet.len)
		message_send(pair[0], (struct message){ .type = MESSAGE_READY }, NULL, 0);
	close(pair[0]);
	return pair[1];
}

static bool is_whole(const struct sample *sample)
{
	return sample->packet.len >= sizeof(struct message) && sample->message.type < MESSAGE_TYPES;
}

static void try_supervisor(const struct sample *sample)
{
	AUTO_FD int socket = post(sample);
	AUTO(envelope) envelope = ENVELOPE_INIT;
	AUTO(error) err = { 0 };
	memset(envelope.text, 'x', sizeof(envelope.text));
	int received = message_receive(socket, &envelope, &err);
	succeeded(received, &err);
	if (!is_whole(sample)) {
		assert(received == (sample->packet.len ? -1 : 0));
		return;
	}

	AUTO_FREE char *text = xstrndup(sample->packet.data + sizeof(struct message), MESSAGE_TEXT_LIMIT - 1);
	assert(memcmp(&envelope.message, &sample->message, sizeof(struct message)) == 0 &&
	       streq(envelope.text, text));
	assert(sample->message.type == MESSAGE_FAILED ? same_text(err.text, text) : received == 1);
	for (size_t i = 0; i < PACKET_MAX_FDS; i++)
		assert((envelope.fds[i] >= 0) == (i < sample->count));
}

/* The last string may come without its end. */
static void check_list(const struct strv *list, const struct buf *file)
{
	AUTO(buf) packed = { 0 };
	strv_pack(list, '\0', &packed);
	assert(same_bytes(&packed, file->data, file->len + (file->len && file->data[file->len - 1])));
}

static void try_client(const struct sample *sample)
{
	AUTO_FD int socket = post(sample);
	AUTO(plan) plan = { 0 };
	AUTO(error) err = { 0 };
	if (!succeeded(attach_request(socket, &plan, &err), &err))
		return;
	assert(is_whole(sample) && sample->message.type == MESSAGE_REPLY && sample->count == PACKET_MAX_FDS);
	assert(streq(plan.cwd, buf_text(&sample->files[0])) && plan.shell.len);

	AUTO(strv) variables = { 0 };
	vec_each(variable, &plan.environment)
		strv_add(&variables, variable->text);
	check_list(&variables, &sample->files[1]);
	check_list(&plan.shell, &sample->files[2]);
	check_list(&plan.launcher, &sample->files[3]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	AUTO(buf) input = { 0 };
	AUTO(sample) sample = { 0 };
	input_records(data, len, &input);
	compose(&sample, &input);
	int before = count_descriptors();
	try_supervisor(&sample);
	try_client(&sample);
	assert(count_descriptors() == before);
	return 0;
}
