#include "sandbox/message.h"

#include <string.h>

int message_send(int socket, struct message message, const int *fds, size_t count)
{
	return packet_send(socket, &message, sizeof(message), fds, count);
}

void message_send_text(int socket, struct message message, const char *text)
{
	AUTO(buf) packet = { 0 };
	buf_add(&packet, &message, sizeof(message));
	buf_add(&packet, text, strnlen(text, MESSAGE_TEXT_LIMIT - 1));
	packet_send(socket, packet.data, packet.len, NULL, 0);
}

void message_send_error(int socket, const struct error *err)
{
	struct message message = { .type = MESSAGE_FAILED, .value = err->advised ? 0 : err->code };
	message_send_text(socket, message, err->text);
}

int message_receive(int socket, struct envelope *envelope, struct error *err)
{
	envelope_free(envelope);
	ssize_t len = packet_receive(socket, envelope, offsetof(struct envelope, fds) - 1, envelope->fds);
	if (len <= 0)
		return len < 0 ? fail_errno(err, "cannot read from the sandbox") : 0;
	if ((size_t)len < sizeof(struct message) || envelope->message.type >= MESSAGE_TYPES)
		return fail_out_of_turn(1, err);

	envelope->text[(size_t)len - sizeof(struct message)] = '\0';
	if (envelope->message.type != MESSAGE_FAILED)
		return 1;
	error_set(err, "%s", envelope->text);
	err->code = envelope->message.value;
	return -1;
}

int fail_out_of_turn(int received, struct error *err)
{
	if (received < 0)
		return -1;
	return fail(err, "the sandbox's init %s; what was written so far is kept, and --doctor checks this machine",
		    received ? "broke the protocol" : "died");
}

int message_expect(int socket, enum message_type type, struct envelope *envelope, struct error *err)
{
	int received = message_receive(socket, envelope, err);
	return received > 0 && envelope->message.type == type ? 0 : fail_out_of_turn(received, err);
}

void envelope_free(struct envelope *envelope)
{
	for (size_t i = 0; i < PACKET_MAX_FDS; i++)
		close_fd(&envelope->fds[i]);
}
