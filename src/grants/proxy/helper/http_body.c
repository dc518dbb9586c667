#include "grants/proxy/helper/http_body.h"

#include <ctype.h>
#include <stdbool.h>
#include <sys/param.h>

static bool take_size(struct body *body, unsigned char byte)
{
	enum { DIGIT_BITS = 4, SIZE_BITS = 56 };
	if (isxdigit(byte) && !(body->left >> SIZE_BITS)) {
		body->left = body->left << DIGIT_BITS | (isdigit(byte) ? byte - '0' : tolower(byte) - 'a' + 10);
		body->state = BODY_CHUNK_SIZE;
		return true;
	}
	if (byte != '\r' || body->state != BODY_CHUNK_SIZE)
		return false;
	body->state = body->left ? BODY_CHUNK_DATA : BODY_OVER;
	body->due = body->left ? "\n" : "\n\r\n";
	return true;
}

static size_t take_data(struct body *body, size_t len)
{
	size_t taken = (size_t)MIN(body->left, len);
	body->left -= taken;
	if (!body->left)
		*body = body->state == BODY_COUNTED ? (struct body){ BODY_OVER }
						    : (struct body){ BODY_CHUNKS, 0, "\r\n" };
	return taken;
}

static size_t take(struct body *body, const char *data, size_t len)
{
	bool framing = body->due && *body->due;
	if (framing || body->state == BODY_CHUNKS || body->state == BODY_CHUNK_SIZE) {
		if (framing ? *body->due++ == *data : take_size(body, (unsigned char)*data))
			return 1;
		*body = (struct body){ BODY_MALFORMED };
	}
	if (body->state == BODY_COUNTED || body->state == BODY_CHUNK_DATA)
		return take_data(body, len);
	return body->state == BODY_ENDLESS ? len : 0;
}

size_t body_scan(struct body *body, const char *data, size_t len)
{
	size_t done = 0;
	for (size_t taken = 1; taken && done < len; done += taken)
		taken = take(body, data + done, len - done);
	return done;
}
