#include "grants/proxy/helper/access.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "grants/helper_settings.h"
#include "grants/net/thread.h"
#include "sandbox/message.h"

struct lease {
	char *host;
	uint16_t port;
	struct addresses addresses;
	int server;
	int holder;
	size_t index; /* among the leases */
};

bool access_allows(struct access *access, const char *host, uint16_t port)
{
	pthread_mutex_lock(&access->lock);
	bool allows = allowlist_allows(&access->allowed, host, port);
	pthread_mutex_unlock(&access->lock);
	return allows;
}

void access_filter(struct access *access, struct addresses *addresses, uint16_t port)
{
	pthread_mutex_lock(&access->lock);
	allowlist_filter(&access->allowed, addresses, port);
	pthread_mutex_unlock(&access->lock);
}

static bool still_holds(const struct access *access, struct lease *lease)
{
	size_t before = lease->addresses.len;
	allowlist_filter(&access->allowed, &lease->addresses, lease->port);
	return lease->addresses.len == before && allowlist_allows(&access->allowed, lease->host, lease->port);
}

/* Whoever else has the socket. What has not been sent yet never is. */
static void reset(int server)
{
	if (connect(server, &(struct sockaddr){ AF_UNSPEC }, sizeof(struct sockaddr)) < 0)
		shutdown(server, SHUT_RDWR);
}

static void lease_delete(struct lease *lease)
{
	close_fd(&lease->server);
	close_fd(&lease->holder);
	addresses_free(&lease->addresses);
	free(lease->host);
	free(lease);
}

int access_lease(struct access *access, const char *host, uint16_t port, const struct addresses *addresses,
		 int server, int holder)
{
	struct lease *lease = xcalloc(1, sizeof(*lease));
	*lease = (struct lease){ xstrdup(host), port, .server = dup_fd(server), dup_fd(holder) };
	vec_each(address, addresses)
		vec_push(&lease->addresses, *address);

	pthread_mutex_lock(&access->lock);
	lease->index = access->leases.len;
	bool is_added = lease->server >= 0 && still_holds(access, lease) &&
			epoll_ctl(access->epoll, EPOLL_CTL_ADD, lease->holder,
				  &(struct epoll_event){ EPOLLIN, { lease } }) == 0;
	if (is_added)
		vec_push(&access->leases, lease);
	pthread_mutex_unlock(&access->lock);
	if (!is_added)
		lease_delete(lease);
	return is_added ? 0 : -1;
}

/*
 * Prevents a frontend that was taken over from keeping a connection that can no longer be revoked. One that broke
 * is marked to be reset, and must not look complete to its server.
 */
static void end_lease(struct access *access, struct lease *lease)
{
	struct linger linger = { 0 };
	getsockopt(lease->server, SOL_SOCKET, SO_LINGER, &linger, &(socklen_t){ sizeof(linger) });
	if (linger.l_onoff)
		reset(lease->server);
	else
		shutdown(lease->server, SHUT_RDWR);

	pthread_mutex_lock(&access->lock);
	epoll_ctl(access->epoll, EPOLL_CTL_DEL, lease->holder, NULL);
	struct lease *last = access->leases.items[--access->leases.len];
	access->leases.items[last->index = lease->index] = last;
	pthread_mutex_unlock(&access->lock);
	lease_delete(lease);
}

static int take_update(struct access *access)
{
	AUTO(envelope) envelope = ENVELOPE_INIT;
	AUTO(error) err = { 0 };
	struct domain_rules rules = { 0 };
	if (message_expect(access->updates, MESSAGE_CONFIG, &envelope, &err) < 0 ||
	    serializer_load(envelope.fds[0], serialize_domain_rules, &rules, &err) < 0)
		return -1;

	pthread_mutex_lock(&access->lock);
	vec_each(rule, &access->allowed)
		free(rule->host);
	free(access->allowed.items);
	access->allowed = rules;
	vec_each(lease, &access->leases)
		if (!still_holds(access, *lease))
			reset((*lease)->server);
	pthread_mutex_unlock(&access->lock);
	return message_send(access->updates, (struct message){ .type = MESSAGE_READY }, NULL, 0);
}

/* If it ends, the supervisor's next update fails, and the supervisor ends the proxy. */
static void *serve(void *argument)
{
	struct access *access = argument;
	struct epoll_event event;
	while (TEMP_FAILURE_RETRY(epoll_wait(access->epoll, &event, 1, -1)) == 1) {
		if (event.data.ptr)
			end_lease(access, event.data.ptr);
		else if (take_update(access) < 0)
			break;
	}
	close_fd(&access->updates);
	return NULL;
}

int access_start(struct access *access, struct error *err)
{
	pthread_mutex_init(&access->lock, NULL);
	access->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (access->epoll < 0 ||
	    epoll_ctl(access->epoll, EPOLL_CTL_ADD, access->updates, &(struct epoll_event){ EPOLLIN }) < 0 ||
	    thread_start(serve, access) < 0)
		return fail_errno(err, "cannot start the proxy");
	return 0;
}
