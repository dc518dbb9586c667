/*
 * What a hostile init sends to a supervisor or a guest. The first line is "TYPE VALUE DESCRIPTORS LENGTH". The rest
 * is the message's text, and also, parted by "|", the contents of the descriptors.
 */
#include <sys/param.h>
#include <sys/socket.h>

#include "fuzz.h"
#include "sandbox/attach.h"
#include "sandbox/message.h"

struct mail {
	struct message message;
	struct buf packet;
	struct buf files[PACKET_MAX_FDS];
	size_t count;
};

static void mail_free(struct mail *mail)
{
	buf_free(&mail->packet);
	for (size_t i = 0; i < PACKET_MAX_FDS; i++)
		buf_free(&mail->files[i]);
}

static void compose(struct mail *mail, const struct buf *input)
{
	char *at = input->data;
	mail->message.type = (uint32_t)strtoul(at, &at, 10);
	mail->message.value = (int32_t)strtol(at, &at, 10);
	mail->count = strtoul(at, &at, 10) % (PACKET_MAX_FDS + 1);
	size_t len = strtoul(at, &at, 10) % (2UL * MESSAGE_TEXT_LIMIT);
	const char *end = input->data + input->len;
	const char *rest = MIN(at + 1, end);

	buf_add(&mail->packet, &mail->message, sizeof(mail->message));
	buf_add(&mail->packet, rest, (size_t)(end - rest));
	buf_printf(&mail->packet, "%*s", (int)len, "");
	buf_truncate(&mail->packet, len);
	for (size_t i = 0; rest < end; rest++) {
		if (*rest == '|' && i + 1 < PACKET_MAX_FDS)
			i++;
		else
			buf_add(&mail->files[i], rest, 1);
	}
}

/* Returns the socket on which it waits, and whose peer has gone. */
static int post(const struct mail *mail)
{
	int pair[2];
	AUTO(envelope) sent = ENVELOPE_INIT;
	for (size_t i = 0; i < mail->count; i++)
		sent.fds[i] = memory_file(mail->files[i].data, mail->files[i].len);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) < 0 ||
	    packet_send(pair[0], mail->packet.data, mail->packet.len, sent.fds, mail->count) < 0)
		abort();
	close(pair[0]);
	return pair[1];
}

static bool is_whole(const struct mail *mail)
{
	return mail->packet.len >= sizeof(struct message) && mail->message.type < MESSAGE_TYPES;
}

static void try_supervisor(const struct mail *mail)
{
	AUTO_FD int socket = post(mail);
	AUTO(envelope) envelope = ENVELOPE_INIT;
	AUTO(error) err = { 0 };
	memset(envelope.text, 'x', sizeof(envelope.text));
	int received = message_receive(socket, &envelope, &err);
	succeeded(received, &err);
	if (!is_whole(mail)) {
		assert(received == (mail->packet.len ? -1 : 0));
		return;
	}

	AUTO_FREE char *text = xstrndup(mail->packet.data + sizeof(struct message), MESSAGE_TEXT_LIMIT - 1);
	assert(memcmp(&envelope.message, &mail->message, sizeof(struct message)) == 0 &&
	       streq(envelope.text, text));
	assert(mail->message.type == MESSAGE_FAILED ? same_text(err.text, text) : received == 1);
	for (size_t i = 0; i < PACKET_MAX_FDS; i++)
		assert((envelope.fds[i] >= 0) == (i < mail->count));
}

/* The last string may come without its end. */
static void check_list(const struct strv *list, const struct buf *file)
{
	AUTO(buf) packed = { 0 };
	strv_pack(list, '\0', &packed);
	assert(same_bytes(&packed, file->data, file->len + (file->len && file->data[file->len - 1])));
}

static void try_guest(const struct mail *mail)
{
	AUTO_FD int socket = post(mail);
	AUTO(plan) plan = { 0 };
	AUTO(error) err = { 0 };
	if (!succeeded(attach_connect(socket, &plan, &err), &err))
		return;
	assert(is_whole(mail) && mail->message.type == MESSAGE_WELCOME && mail->count == PACKET_MAX_FDS);
	assert(streq(plan.cwd, buf_text(&mail->files[0])) && plan.shell.len);

	AUTO(strv) variables = { 0 };
	vec_each(variable, &plan.environment)
		strv_add(&variables, variable->text);
	check_list(&variables, &mail->files[1]);
	check_list(&plan.shell, &mail->files[2]);
	check_list(&plan.launcher, &mail->files[3]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	AUTO(buf) input = { 0 };
	AUTO(mail) mail = { 0 };
	input_records(data, len, &input);
	compose(&mail, &input);
	int before = count_descriptors();
	try_supervisor(&mail);
	try_guest(&mail);
	assert(count_descriptors() == before);
	return 0;
}
