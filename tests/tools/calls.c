/*
 * A client of --serve on loopback, for the benchmarks. The token is in AGENTWRAP_API_TOKEN.
 *
 * calls time PORT ROUNDS BODY PROGRAM [ARG...]
 *     Runs BODY in a live sandbox, and forks and executes PROGRAM, in turns. Prints the two medians, in
 * microseconds. calls load PORT CLIENTS SANDBOXES COMMANDS Makes the sandboxes and prints "ready". For each line of
 * its input it then runs that many commands, checks each one's output, and prints the seconds. At the end of the
 * input it destroys them.
 */
#include <arpa/inet.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ID_SIZE = 32, TEXT_SIZE = 4096 };

struct client {
	int socket;
	long first; /* of the numbers that are its share */
	const struct load *load;
	char reply[TEXT_SIZE];
};

struct load {
	long clients;
	long sandboxes;
	long commands;
	char (*ids)[ID_SIZE];
};

static long number(const char *text)
{
	long value = strtol(text, NULL, 10);
	if (value < 1)
		errx(2, "%s is not a count", text);
	return value;
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int dial(const char *port)
{
	struct sockaddr_in address = { AF_INET, htons((uint16_t)number(port)), { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		err(1, "connect");
	return fd;
}

/* Every body ends in a brace and a newline. Returns what follows wanted in it. */
static const char *call(struct client *client, const char *method, const char *id, const char *body,
			const char *wanted)
{
	char request[TEXT_SIZE];
	int len = snprintf(
		request, sizeof(request),
		"%s /v1/sandboxes%s%s%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %zu\r\n\r\n%s",
		method, *id ? "/" : "", id, *body ? "/run" : "", getenv("AGENTWRAP_API_TOKEN"), strlen(body), body);
	if (write(client->socket, request, (size_t)len) != len)
		err(1, "write");
	size_t total = 0;
	do {
		ssize_t got = read(client->socket, client->reply + total, sizeof(client->reply) - total - 1);
		if (got <= 0)
			errx(1, "no reply to %s", request);
		client->reply[total += (size_t)got] = '\0';
	} while (!strstr(client->reply, "}\n"));
	const char *found = strstr(client->reply, wanted);
	if (!found)
		errx(1, "wanted %s in %s", wanted, client->reply);
	return found + strlen(wanted);
}

static void create(struct client *client, char *id)
{
	const char *start = call(client, "POST", "", "", "\"id\":\"");
	snprintf(id, ID_SIZE, "%.*s", (int)strcspn(start, "\""), start);
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void time_both(const char *port, long rounds, const char *body, char **argv)
{
	struct client client = { dial(port) };
	char id[ID_SIZE];
	double *served = calloc(2 * (size_t)rounds, sizeof(double));
	if (!served)
		err(1, "calloc");
	double *bare = served + rounds;
	create(&client, id);
	for (long i = 0; i < rounds; i++) {
		double start = now();
		call(&client, "POST", id, body, "\"exit_code\":0,");
		served[i] = now() - start;
		usleep(1000); /* What the sandbox still does is not to count against the baseline. */
		start = now();
		int status;
		pid_t pid = fork();
		if (pid == 0)
			_exit(execv(argv[0], argv));
		if (waitpid(pid, &status, 0) < 0 || status)
			errx(1, "%s failed", argv[0]);
		bare[i] = now() - start;
		usleep(1000);
	}
	call(&client, "DELETE", id, "", "\"kept\":false");
	qsort(served, (size_t)rounds, sizeof(double), compare);
	qsort(bare, (size_t)rounds, sizeof(double), compare);
	printf("%.0f %.0f\n", served[rounds / 2] * 1e6, bare[rounds / 2] * 1e6);
	free(served);
}

static void *create_share(void *argument)
{
	struct client *client = argument;
	for (long i = client->first; i < client->load->sandboxes; i += client->load->clients)
		create(client, client->load->ids[i]);
	return NULL;
}

/* Clients meet in a sandbox now and then. */
static void *run_share(void *argument)
{
	struct client *client = argument;
	for (long i = client->first; i < client->load->commands; i += client->load->clients) {
		char body[64];
		char wanted[64];
		snprintf(body, sizeof(body), "{\"command\":\"echo %ld\"}", i);
		snprintf(wanted, sizeof(wanted), "\"stdout\":\"%ld\\n\",\"stderr\":\"\"", i);
		call(client, "POST", client->load->ids[random() % client->load->sandboxes], body, wanted);
	}
	return NULL;
}

static void *destroy_share(void *argument)
{
	struct client *client = argument;
	for (long i = client->first; i < client->load->sandboxes; i += client->load->clients)
		call(client, "DELETE", client->load->ids[i], "", "\"kept\":false");
	return NULL;
}

static void share_out(const char *port, const struct load *load, void *(*work)(void *))
{
	struct client *clients = calloc((size_t)load->clients, sizeof(*clients));
	pthread_t *threads = calloc((size_t)load->clients, sizeof(*threads));
	if (!clients || !threads)
		err(1, "calloc");
	for (long i = 0; i < load->clients; i++) {
		clients[i] = (struct client){ dial(port), i, load };
		if (pthread_create(&threads[i], NULL, work, &clients[i]))
			errx(1, "cannot start a thread");
	}
	for (long i = 0; i < load->clients; i++) {
		pthread_join(threads[i], NULL);
		close(clients[i].socket);
	}
	free(clients);
	free(threads);
}

static void put_load(const char *port, struct load load)
{
	load.ids = calloc((size_t)load.sandboxes, ID_SIZE);
	if (!load.ids)
		err(1, "calloc");
	setlinebuf(stdout);
	share_out(port, &load, create_share);
	puts("ready");
	while (getchar() == '\n') {
		double start = now();
		share_out(port, &load, run_share);
		printf("%.2f\n", now() - start);
	}
	share_out(port, &load, destroy_share);
	free(load.ids);
}

int main(int argc, char **argv)
{
	if (argc >= 6 && strcmp(argv[1], "time") == 0)
		time_both(argv[2], number(argv[3]), argv[4], argv + 5);
	else if (argc == 6 && strcmp(argv[1], "load") == 0)
		put_load(argv[2], (struct load){ number(argv[3]), number(argv[4]), number(argv[5]) });
	else
		errx(2,
		     "usage: calls time PORT ROUNDS BODY PROGRAM [ARG...] | load PORT CLIENTS SANDBOXES COMMANDS");
	return 0;
}
