/*
 * endpoint serve|call ADDRESS: a server that prints its address and greets every caller, and its client.
 * ADDRESS is a loopback port (0 for any), a socket's path, or @ and an abstract name.
 */
#include <ctype.h>
#include <err.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

union address {
	struct sockaddr any;
	struct sockaddr_in inet;
	struct sockaddr_un local;
};

static socklen_t parse(const char *text, union address *address)
{
	if (isdigit((unsigned char)*text)) {
		address->inet.sin_family = AF_INET;
		address->inet.sin_port = htons((uint16_t)strtol(text, NULL, 10));
		address->inet.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		return sizeof(address->inet);
	}
	if (strlen(text) >= sizeof(address->local.sun_path))
		errx(2, "the address is too long");
	address->local.sun_family = AF_UNIX;
	memcpy(address->local.sun_path, text, strlen(text) + 1);
	if (*text == '@')
		address->local.sun_path[0] = '\0';
	return sizeof(address->local);
}

static int serve(int fd, union address *address, socklen_t len, const char *text)
{
	if (bind(fd, &address->any, len) < 0 || listen(fd, 8) < 0 || getsockname(fd, &address->any, &len) < 0)
		err(1, "cannot listen");
	if (address->any.sa_family == AF_INET)
		dprintf(STDOUT_FILENO, "%d\n", ntohs(address->inet.sin_port));
	else
		dprintf(STDOUT_FILENO, "%s\n", text);
	for (int caller; (caller = accept(fd, NULL, NULL)) >= 0; close(caller))
		dprintf(caller, "hello\n");
	return 1;
}

int main(int argc, char **argv)
{
	union address address = { .local = { 0 } };
	if (argc != 3)
		errx(2, "usage: endpoint serve|call ADDRESS");
	socklen_t len = parse(argv[2], &address);
	int fd = socket(address.any.sa_family, SOCK_STREAM, 0);
	if (fd < 0)
		err(1, "no socket");
	if (strcmp(argv[1], "serve") == 0)
		return serve(fd, &address, len, argv[2]);

	char greeting[16] = { 0 };
	if (connect(fd, &address.any, len) < 0 || read(fd, greeting, sizeof(greeting) - 1) < 0)
		err(1, "cannot connect");
	return fputs(greeting, stdout) < 0;
}
