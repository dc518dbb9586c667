#include "grants/proxy/helper/socks.h"

#include "grants/net/address.h"

enum { METHOD_COUNT = 1, METHODS };
enum { VERSION_AT, COMMAND_AT, TYPE_AT = 3, ADDRESS_AT, PORT_SIZE = 2 };
enum { COMMAND_CONNECT = 1, TYPE_IPV4 = 1, TYPE_NAME = 3, TYPE_IPV6 = 4 };

size_t socks_greeting_length(const char *data, size_t len)
{
	return len < METHODS ? METHODS : METHODS + (uint8_t)data[METHOD_COUNT];
}

int socks_parse_greeting(const char *data, size_t len)
{
	return memchr(data + METHODS, SOCKS_NO_LOGIN, len - METHODS) ? SOCKS_NO_LOGIN : SOCKS_NO_METHOD;
}

size_t socks_request_length(const char *data, size_t len)
{
	switch (len > ADDRESS_AT ? data[TYPE_AT] : 0) {
	case TYPE_IPV4:
		return ADDRESS_AT + sizeof(struct in_addr) + PORT_SIZE;
	case TYPE_IPV6:
		return ADDRESS_AT + sizeof(struct in6_addr) + PORT_SIZE;
	case TYPE_NAME:
		return ADDRESS_AT + 1 + (uint8_t)data[ADDRESS_AT] + PORT_SIZE;
	default:
		return ADDRESS_AT + 1;
	}
}

static char *read_host(int type, const char *data)
{
	struct in6_addr address = address_from_ipv4((struct in_addr){ 0 });
	if (type == TYPE_NAME)
		return host_normalize(data + 1, (uint8_t)*data);
	if (type != TYPE_IPV4 && type != TYPE_IPV6)
		return NULL;
	size_t size = type == TYPE_IPV4 ? sizeof(struct in_addr) : sizeof(address);
	memcpy(address.s6_addr + sizeof(address) - size, data, size);
	return address_text(&address);
}

enum socks_reply socks_parse_request(const char *data, size_t len, struct request *request)
{
	if (data[VERSION_AT] != SOCKS_VERSION)
		return SOCKS_FAILED;
	if (data[COMMAND_AT] != COMMAND_CONNECT)
		return SOCKS_BAD_COMMAND;
	request->host = read_host(data[TYPE_AT], data + ADDRESS_AT);
	request->port = (uint16_t)((uint8_t)data[len - 2] << 8 | (uint8_t)data[len - 1]);
	return request->host && request->port ? SOCKS_SUCCEEDED : SOCKS_BAD_ADDRESS;
}
