#include "grants/proxy/helper/connector.h"

#include <errno.h>
#include <pthread.h>

#include "base/escape.h"
#include "base/strv.h"
#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "grants/helper/confine.h"
#include "grants/net/connect.h"
#include "grants/net/thread.h"
#include "grants/proxy/helper/allowlist.h"
#include "grants/proxy/helper/ipc.h"
#include "grants/proxy/helper/sockio.h"
#include "sandbox/helper_ipc.h"

enum { TOLD_LIMIT = 100, UPSTREAM_SECONDS = 120, FIRST_REDIRECT = 300 };

enum { START_MILLISECONDS = 20000 };

struct gate {
	const struct grants *grants;
	int64_t start_ends;
	const struct upstreams *upstreams;
	char *plain_login;
	char *tunnel_login;
	int link;

	pthread_mutex_t lock; /* over told */
	struct strv told;
};

struct errand {
	struct gate *gate;
	struct request request;
	struct verdict verdict;
	int socket;
};

/* Passes the reason for a refusal on to the user, once. */
static void tell(struct errand *errand)
{
	struct gate *gate = errand->gate;
	const char *line = errand->verdict.reason;
	pthread_mutex_lock(&gate->lock);
	if (gate->told.len <= TOLD_LIMIT && !strv_has(&gate->told, line)) {
		if (gate->told.len < TOLD_LIMIT)
			helper_ipc_warn(gate->link, "%s", line);
		else
			helper_ipc_warn(gate->link, "refused more than %d hosts; the rest are not named",
					TOLD_LIMIT);
		strv_add(&gate->told, line);
	}
	pthread_mutex_unlock(&gate->lock);
}

/* needed is the host that lacks a rule: the one asked for, or the address that it leads to. */
static void forbid(struct errand *errand, const char *why, const char *needed)
{
	const struct request *request = &errand->request;
	AUTO_FREE char *asked = allowlist_suggest(request->host, request->port);
	AUTO_FREE char *value = allowlist_suggest(needed, request->port);
	AUTO_FREE char *word = escape_shell(value);
	verdict_refuse(&errand->verdict, HTTP_FORBIDDEN,
		       "refused a connection to %s%s; allow it with --allow-domain %s", asked, why, word);
}

/* The addresses that are left are the very ones to connect to, so a second answer from the DNS changes nothing. */
static bool screen(struct errand *errand, struct addresses *addresses)
{
	AUTO_FREE char *first = address_text(addresses->items);
	allowlist_screen(&errand->gate->grants->domains, addresses, errand->request.port);
	if (!addresses->len)
		forbid(errand, ", which leads to a local address", first);
	return addresses->len;
}

static int send_line(struct errand *errand, const char *origin, const char *login)
{
	const struct request *request = &errand->request;
	AUTO_FREE char *line =
		xasprintf("%s %s%s HTTP/1.%d\r\n%s", request->method, origin, request->path, !request->old, login);
	return sockio_send(errand->verdict.server, line, strlen(line), sockio_deadline(DIAL_SECONDS));
}

static void go_directly(struct errand *errand)
{
	const struct request *request = &errand->request;
	AUTO(addresses) addresses = { 0 };
	AUTO(error) err = { 0 };
	if (dial_lookup(request->host, &addresses, &err) < 0) {
		verdict_refuse(&errand->verdict, HTTP_BAD_GATEWAY, "%s", err.text);
		return;
	}
	if (!screen(errand, &addresses))
		return;
	errand->verdict.server = dial(&addresses, request->port);
	if (errand->verdict.server < 0 || (request->method && send_line(errand, "", "") < 0))
		verdict_refuse(&errand->verdict, HTTP_BAD_GATEWAY, "cannot reach port %u of %s: %s", request->port,
			       request->host, strerror(errno));
}

/* Only the status is passed on, since a proxy's error page may quote the credentials. */
static int open_tunnel(struct errand *errand, const char *authority, struct error *err)
{
	int server = errand->verdict.server;
	int64_t deadline = sockio_deadline(UPSTREAM_SECONDS);
	AUTO_FREE char *words = xasprintf("CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", authority, authority,
					  errand->gate->tunnel_login);
	AUTO(buf) head = { 0 };
	if (sockio_send(server, words, strlen(words), deadline) < 0 ||
	    sockio_read_head(server, &head, deadline) < 0)
		return fail_errno(err, "no answer for %s", authority);

	int status = http_status_of(head.data, head.len);
	if (status < 0)
		return fail(err, "it does not speak HTTP");
	if (status == HTTP_PROXY_LOGIN)
		return fail(err, "it wants another user and password");
	return status >= HTTP_OK && status < FIRST_REDIRECT ? 0
							    : fail(err, "it answers %d for %s", status, authority);
}

static int reach_upstream(struct errand *errand, const struct upstream *upstream, struct error *err)
{
	const struct request *request = &errand->request;
	AUTO(addresses) addresses = { 0 };
	if (dial_lookup(upstream->host, &addresses, err) < 0)
		return -1;

	if ((errand->verdict.server = dial(&addresses, upstream->port)) < 0)
		return fail_errno(err, "cannot reach port %u of %s", upstream->port, upstream->host);

	/* A proxy on this machine would reach its loopback. Behind any other, lookups may only time out. */
	AUTO(addresses) targets = { 0 };
	AUTO(error) unknown = { 0 };
	if (dial_stayed_here(errand->verdict.server) && dial_lookup(request->host, &targets, &unknown) == 0)
		vec_each(target, &targets)
			if (!screen(errand, &(struct addresses){ target, 1 }))
				return 0;

	AUTO_FREE char *authority =
		host_with_port(request->host, request->method && request->port == 80 ? 0 : request->port);
	if (!request->method)
		return open_tunnel(errand, authority, err);
	errand->verdict.with_login = upstream->login_len;
	AUTO_FREE char *origin = xasprintf("http://%s", authority);
	return send_line(errand, origin, errand->gate->plain_login) < 0 ? fail_errno(err, "cannot send to it") : 0;
}

static void judge(struct errand *errand)
{
	const struct request *request = &errand->request;
	if (!allowlist_allows(&errand->gate->grants->domains, request->host, request->port)) {
		forbid(errand, "", request->host);
		return;
	}
	AUTO(error) err = { 0 };
	const struct upstream *upstream =
		upstreams_choose(errand->gate->upstreams, request->host, request->port, request->method);
	if (!upstream) {
		go_directly(errand);
	} else if (reach_upstream(errand, upstream, &err) < 0) {
		verdict_refuse(&errand->verdict, HTTP_BAD_GATEWAY,
			       "the host's proxy failed: %s; check %s on the host", err.text, upstream->variable);
	}
}

static void errand_free(struct errand *errand)
{
	request_free(&errand->request);
	verdict_free(&errand->verdict);
	close_fd(&errand->socket);
	free(errand);
}

static bool is_expected(const struct errand *errand)
{
	const struct gate *gate = errand->gate;
	const struct request *request = &errand->request;
	return errand->verdict.status == HTTP_FORBIDDEN &&
	       (allowlist_allows(&gate->grants->ignored, request->host, request->port) ||
		(clock_timeout(gate->start_ends) &&
		 allowlist_allows(&gate->grants->ignored_at_start, request->host, request->port)));
}

static void *attend(void *argument)
{
	struct errand *errand = argument;
	judge(errand);
	if (errand->verdict.reason && !is_expected(errand))
		tell(errand);
	connector_request_answer(errand->socket, &errand->verdict);
	errand_free(errand);
	return NULL;
}

static int serve(struct gate *gate, int channel, struct error *err)
{
	for (;;) {
		struct errand *errand = xcalloc(1, sizeof(*errand));
		*errand = (struct errand){ gate, .verdict = { HTTP_OK, .server = -1 } };
		errand->socket = connector_request_receive(channel, &errand->request);
		if (errand->socket < 0) {
			errand_free(errand);
			return fail(err, "the proxy has died; start the run again to get it back");
		}
		if (thread_start(attend, errand) < 0)
			errand_free(errand);
	}
}

int proxy_connector_serve(const struct grants *grants, const struct upstreams *upstreams, int channel, int link,
			  struct error *err)
{
	/* Never freed: threads may use it until the process exits. */
	struct gate *gate = xcalloc(1, sizeof(*gate));
	*gate = (struct gate){ grants,
			       clock_milliseconds() + START_MILLISECONDS,
			       upstreams,
			       upstream_authorization(&upstreams->plain),
			       upstream_authorization(&upstreams->tunnel),
			       link,
			       PTHREAD_MUTEX_INITIALIZER };
	if (net_confine(FILTER_DIALER, err) < 0)
		return -1;
	connector_signal_ready(channel);
	return serve(gate, channel, err);
}
