/*
 * Traffic on the loopback, for tests and benchmarks.
 *
 *	traffic serve PORT         prints its port (0 for any), and serves the modes below
 *	traffic MODE NUMBER PORT [PROXY_PORT]
 *
 * bulk fetches NUMBER megabytes, and prints megabytes a second. requests makes NUMBER connections, one after the
 * other, each for one byte, and prints the median in microseconds. hold opens NUMBER connections, prints how many
 * answered, and keeps them until its input ends.
 */
#include <err.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { BLOCK_SIZE = 256 << 10, MEGABYTE = 1000000 };

struct route {
	int port;
	int proxy_port;
};

static struct sockaddr_in loopback(int port)
{
	return (struct sockaddr_in){ AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) } };
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* A client asks for a number of bytes, and gets them. */
static bool answer(int client, const char *block)
{
	size_t left;
	if (recv(client, &left, sizeof(left), MSG_WAITALL) != sizeof(left))
		return false;
	for (ssize_t sent; left; left -= (size_t)sent)
		if ((sent = send(client, block, MIN(left, BLOCK_SIZE), MSG_NOSIGNAL)) < 0)
			return false;
	return true;
}

static _Noreturn void serve(int port, const char *block)
{
	struct sockaddr_in address = loopback(port);
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	int epoll = epoll_create1(0);
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(listener, SOMAXCONN) < 0 ||
	    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }) < 0)
		err(1, "cannot listen");
	dprintf(STDOUT_FILENO, "%d\n", ntohs(address.sin_port));

	epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &(struct epoll_event){ EPOLLIN, { .fd = listener } });
	for (struct epoll_event event;;) {
		if (epoll_wait(epoll, &event, 1, -1) != 1)
			continue;
		if (event.data.fd == listener) {
			event.data.fd = accept(listener, NULL, NULL);
			epoll_ctl(epoll, EPOLL_CTL_ADD, event.data.fd, &event);
		} else if (!answer(event.data.fd, block)) {
			close(event.data.fd);
		}
	}
}

static bool tunnel(int fd, int port)
{
	char text[BUFSIZ];
	int len = snprintf(text, sizeof(text), "CONNECT 127.0.0.1:%d HTTP/1.1\r\n\r\n", port);
	if (send(fd, text, (size_t)len, MSG_NOSIGNAL) != len)
		return false;
	ssize_t got = read(fd, text, sizeof(text));
	return got > 0 && memmem(text, (size_t)got, " 200 ", strlen(" 200 "));
}

/* Returns the connection, still open; or -1. */
static int fetch(struct route route, size_t left, char *block)
{
	struct sockaddr_in address = loopback(route.proxy_port ? route.proxy_port : route.port);
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
	    (!route.proxy_port || tunnel(fd, route.port)) &&
	    send(fd, &left, sizeof(left), MSG_NOSIGNAL) == sizeof(left))
		for (ssize_t got; left && (got = read(fd, block, BLOCK_SIZE)) > 0;)
			left -= (size_t)got;
	if (!left)
		return fd;
	close(fd);
	return -1;
}

static double seconds_for(struct route route, size_t size, char *block)
{
	double start = now();
	int fd = fetch(route, size, block);
	if (fd < 0)
		errx(1, "the answer did not arrive");
	double taken = now() - start;
	close(fd);
	return taken;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void requests(struct route route, size_t count, char *block)
{
	double *times = calloc(count, sizeof(*times));
	if (!times)
		err(1, "no memory");
	for (size_t i = 0; i < count; i++)
		times[i] = seconds_for(route, 1, block);
	qsort(times, count, sizeof(*times), compare);
	printf("%.0f\n", times[count / 2] * 1e6);
	free(times);
}

static void hold(struct route route, size_t count, char *block)
{
	size_t held = 0;
	for (size_t i = 0; i < count; i++)
		held += fetch(route, 1, block) >= 0;
	dprintf(STDOUT_FILENO, "%zu\n", held);
	while (read(STDIN_FILENO, block, BLOCK_SIZE) > 0)
		continue;
}

int main(int argc, char **argv)
{
	static char block[BLOCK_SIZE];
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	/* Untouched, it would be one page of zeros, which no real data is as quick to copy as. */
	memset(block, 'x', sizeof(block));

	size_t number = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
	if (argc == 3 && strcmp(argv[1], "serve") == 0)
		serve((int)number, block);
	if (argc < 4 || !number)
		errx(2, "usage: traffic serve PORT | traffic bulk|requests|hold NUMBER PORT [PROXY_PORT]");
	struct route route = { (int)strtol(argv[3], NULL, 10), argc > 4 ? (int)strtol(argv[4], NULL, 10) : 0 };
	if (strcmp(argv[1], "bulk") == 0)
		printf("%.0f\n", (double)number / seconds_for(route, number * MEGABYTE, block));
	else
		(strcmp(argv[1], "hold") == 0 ? hold : requests)(route, number, block);
	return 0;
}
