/*
 * agentwrap-connector is the half of the proxy that decides. It checks each host, looks it up, connects, and alone
 * knows the credentials for the host's own proxy. It starts the frontend, and reads only that one's requests.
 */
#include <errno.h>
#include <pthread.h>
#include <spawn.h>

#include "base/escape.h"
#include "base/strv.h"
#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "config/live_grants.h"
#include "grants/helper/confine.h"
#include "grants/helper/main.h"
#include "grants/net/connect.h"
#include "grants/net/thread.h"
#include "grants/proxy/helper/access.h"
#include "grants/proxy/helper/ipc.h"
#include "grants/proxy/helper/sockio.h"
#include "grants/proxy/upstream.h"
#include "sandbox/message.h"

enum { NOTED_HOSTS = 250 };
enum { WARNING_LIMIT = 100, UPSTREAM_SECONDS = 120, FIRST_REDIRECT = 300, START_MILLISECONDS = 20000 };

struct connector {
	struct proxy_settings settings;
	struct access access; /* which takes the allowed hosts over from the settings */
	char *frontend;
	int64_t start_ends; /* and with it the silence about ignored_at_start */
	struct upstreams upstreams;

	pthread_mutex_t lock; /* over the lists */
	struct strv warned;
	struct strv reached;
	struct strv refused;
};

/* One request of the frontend's, handled by a thread of its own. */
struct transaction {
	struct connector *connector;
	struct request request;
	struct addresses checked; /* those that the host was found to lead to */
	struct connector_reply reply;
	int socket;
};

/* Passes the reason for a refusal on to the user, once. */
static void warn_once(struct transaction *transaction)
{
	struct connector *connector = transaction->connector;
	const char *line = transaction->reply.reason;
	pthread_mutex_lock(&connector->lock);
	if (connector->warned.len <= WARNING_LIMIT && !strv_has(&connector->warned, line)) {
		if (connector->warned.len < WARNING_LIMIT)
			helper_ipc_warn(HELPER_SOCKET, "%s", line);
		else
			helper_ipc_warn(HELPER_SOCKET, "refused more than %d hosts; the rest are not named",
					WARNING_LIMIT);
		strv_add(&connector->warned, line);
	}
	pthread_mutex_unlock(&connector->lock);
}

static const char *caution_for(const struct transaction *transaction)
{
	const struct request *request = &transaction->request;
	vec_each(rule, &transaction->connector->settings.cautions)
		if (allowlist_allows(&(struct domain_rules){ rule, 1 }, request->host, request->port))
			return rule->caution;
	return NULL;
}

/* For the history: each host once, and nothing else of the request. */
static void note_host(struct transaction *transaction)
{
	struct connector *connector = transaction->connector;
	bool is_reached = transaction->reply.status == HTTP_OK;
	if (!is_reached && transaction->reply.status != HTTP_FORBIDDEN)
		return;
	struct strv *noted = is_reached ? &connector->reached : &connector->refused;
	struct message notice = { MESSAGE_NOTICE, .value = is_reached ? NOTICE_HOST_REACHED : NOTICE_HOST_REFUSED };
	AUTO_FREE char *host = host_with_port(transaction->request.host, transaction->request.port);
	pthread_mutex_lock(&connector->lock);
	if (noted->len < NOTED_HOSTS && !strv_has(noted, host)) {
		message_send_text(HELPER_SOCKET, notice, host);
		strv_add(noted, host);
	}
	pthread_mutex_unlock(&connector->lock);
}

/* needed is the host that lacks a rule: the one asked for, or the address that it leads to. */
static void forbid(struct transaction *transaction, const char *why, const char *needed)
{
	const struct request *request = &transaction->request;
	AUTO_FREE char *asked = allowlist_suggest(request->host, request->port);
	AUTO_FREE char *value = allowlist_suggest(needed, request->port);
	AUTO_FREE char *word = escape_shell(value);
	const char *sandbox = transaction->connector->settings.sandbox;
	if (sandbox)
		replace_text(&word, xasprintf("%s --name %s", word, sandbox));
	const char *caution = caution_for(transaction);
	connector_reply_refuse(&transaction->reply, HTTP_FORBIDDEN,
			       "refused a connection to %s%s%s%s" GRANT_ADVICE "--allow-domain %s", asked, why,
			       caution ? ", which " : "", caution ? caution : "", word);
}

/* The addresses that are left are the very ones to connect to, so a second answer from the DNS changes nothing. */
static bool filter_addresses(struct transaction *transaction, struct addresses *addresses)
{
	AUTO_FREE char *first = address_text(addresses->items);
	access_filter(&transaction->connector->access, addresses, transaction->request.port);
	vec_each(address, addresses)
		vec_push(&transaction->checked, *address);
	if (!addresses->len)
		forbid(transaction, ", which leads to a local address", first);
	return addresses->len;
}

static int send_request_line(struct transaction *transaction, const char *origin, const char *login)
{
	const struct request *request = &transaction->request;
	AUTO_FREE char *line = xasprintf("%s %s%s HTTP/1.%d\r\n%s", request->method, origin, request->path,
					 !request->is_http_1_0, login);
	return sockio_send(transaction->reply.server, line, strlen(line), sockio_deadline(DIAL_SECONDS));
}

static void connect_directly(struct transaction *transaction)
{
	const struct request *request = &transaction->request;
	AUTO(addresses) addresses = { 0 };
	AUTO(error) err = { 0 };
	if (dial_lookup(request->host, &addresses, &err) < 0) {
		connector_reply_refuse(&transaction->reply, HTTP_BAD_GATEWAY, "%s", err.text);
		return;
	}
	if (!filter_addresses(transaction, &addresses))
		return;
	transaction->reply.server = dial(&addresses, request->port);
	if (transaction->reply.server < 0 || (request->method && send_request_line(transaction, "", "") < 0))
		connector_reply_refuse(&transaction->reply, HTTP_BAD_GATEWAY, "cannot reach port %u of %s: %s",
				       request->port, request->host, strerror(errno));
}

/* Only the status is passed on, since a proxy's error page may quote the credentials. */
static int open_tunnel(struct transaction *transaction, const char *authority, const char *login, struct error *err)
{
	int server = transaction->reply.server;
	int64_t deadline = sockio_deadline(UPSTREAM_SECONDS);
	AUTO_FREE char *message =
		xasprintf("CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", authority, authority, login);
	AUTO(buf) head = { 0 };
	if (sockio_send(server, message, strlen(message), deadline) < 0 ||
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

static int connect_upstream(struct transaction *transaction, const struct upstream *upstream, struct error *err)
{
	const struct request *request = &transaction->request;
	AUTO(addresses) addresses = { 0 };
	if (dial_lookup(upstream->host, &addresses, err) < 0)
		return -1;

	if ((transaction->reply.server = dial(&addresses, upstream->port)) < 0)
		return fail_errno(err, "cannot reach port %u of %s", upstream->port, upstream->host);

	/* A proxy on this machine would reach its loopback. Behind any other, lookups may only time out. */
	AUTO(addresses) targets = { 0 };
	AUTO(error) unknown = { 0 };
	if (dial_peer_is_local(transaction->reply.server) && dial_lookup(request->host, &targets, &unknown) == 0)
		vec_each(target, &targets)
			if (!filter_addresses(transaction, &(struct addresses){ target, 1 }))
				return 0;

	AUTO_FREE char *authority =
		host_with_port(request->host, request->method && request->port == 80 ? 0 : request->port);
	AUTO_FREE char *login = upstream_authorization(upstream);
	if (!request->method)
		return open_tunnel(transaction, authority, login, err);
	transaction->reply.with_login = upstream->login != NULL;
	AUTO_FREE char *origin = xasprintf("http://%s", authority);
	return send_request_line(transaction, origin, login) < 0 ? fail_errno(err, "cannot send to it") : 0;
}

static void check_and_connect(struct transaction *transaction)
{
	const struct request *request = &transaction->request;
	if (!access_allows(&transaction->connector->access, request->host, request->port)) {
		forbid(transaction, "", request->host);
		return;
	}
	AUTO(error) err = { 0 };
	const struct upstream *upstream =
		upstreams_choose(&transaction->connector->upstreams, request->host, request->port, request->method);
	if (!upstream) {
		connect_directly(transaction);
	} else if (connect_upstream(transaction, upstream, &err) < 0) {
		connector_reply_refuse(&transaction->reply, HTTP_BAD_GATEWAY,
				       "the host's proxy failed: %s; check %s on the host", err.text,
				       upstream->variable);
	}
}

static void transaction_free(struct transaction *transaction)
{
	request_free(&transaction->request);
	addresses_free(&transaction->checked);
	connector_reply_free(&transaction->reply);
	close_fd(&transaction->socket);
	free(transaction);
}

static bool is_ignored(const struct transaction *transaction)
{
	const struct connector *connector = transaction->connector;
	const struct request *request = &transaction->request;
	return transaction->reply.status == HTTP_FORBIDDEN &&
	       (allowlist_allows(&connector->settings.ignored, request->host, request->port) ||
		(clock_timeout(connector->start_ends) && !request->names_client &&
		 allowlist_allows(&connector->settings.ignored_at_start, request->host, request->port)));
}

static void lease_connection(struct transaction *transaction)
{
	const struct request *request = &transaction->request;
	struct access *access = &transaction->connector->access;
	if (transaction->reply.reason || access_lease(access, request->host, request->port, &transaction->checked,
						      transaction->reply.server, transaction->socket) == 0)
		return;
	if (access_allows(access, request->host, request->port))
		connector_reply_refuse(&transaction->reply, HTTP_BAD_GATEWAY, PROXY_OUT_OF_ROOM);
	else
		forbid(transaction, "", request->host);
}

static void *run_transaction(void *argument)
{
	struct transaction *transaction = argument;
	check_and_connect(transaction);
	lease_connection(transaction);
	note_host(transaction);
	if (transaction->reply.reason && !is_ignored(transaction))
		warn_once(transaction);
	connector_reply_send(transaction->socket, &transaction->reply);
	transaction_free(transaction);
	return NULL;
}

static void read_settings(struct serializer *settings, void *data)
{
	struct connector *connector = data;
	serialize_proxy(settings, &connector->settings);
	serialize_text(settings, &connector->frontend);
}

/* Returns the channel to it. It shares the socket to the supervisor, and dies with this process. */
static int start_frontend(const char *path, struct error *err)
{
	AUTO_FD int ours = -1;
	AUTO_FD int theirs = -1;
	if (fcntl(HELPER_SOCKET, F_SETFD, 0) < 0 || packet_pair(&ours, &theirs) < 0)
		return fail_errno(err, "cannot start the proxy");
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	int failure = posix_spawn_file_actions_adddup2(&actions, theirs, STDIN_FILENO);
	if (!failure)
		failure = posix_spawn(NULL, path, &actions, NULL, (char *const *)ARGV(basename(path)), environ);
	posix_spawn_file_actions_destroy(&actions);
	errno = failure;
	return failure ? fail_errno(err, "cannot run %s", path) : take_fd(&ours);
}

static void serve(struct connector *connector, int channel)
{
	for (;;) {
		struct transaction *transaction = xcalloc(1, sizeof(*transaction));
		*transaction = (struct transaction){ connector, .reply = { HTTP_OK, .server = -1, .lease = -1 } };
		transaction->socket = connector_request_receive(channel, &transaction->request);
		if (transaction->socket < 0) {
			transaction_free(transaction);
			return;
		}
		if (thread_start(run_transaction, transaction) < 0)
			transaction_free(transaction);
	}
}

void helper_run(struct error *err)
{
	struct connector connector = { .start_ends = clock_milliseconds() + START_MILLISECONDS,
				       .lock = PTHREAD_MUTEX_INITIALIZER };
	if (helper_settings_receive(read_settings, &connector, &connector.access.updates, err) < 0)
		return;
	connector.access.allowed = connector.settings.allowed;
	helper_raise_fd_limit();
	int channel = start_frontend(connector.frontend, err);
	if (channel < 0 || upstreams_read(&connector.upstreams, connector.settings.variables.items, err) < 0 ||
	    helper_confine(FILTER_DIALER, err) < 0 || access_start(&connector.access, err) < 0)
		return;
	connector_signal_ready(channel);
	serve(&connector, channel);
	error_set(err, "the proxy has died; start the run again to get it back");
}
