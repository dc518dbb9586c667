/*
 * agentwrap-ssh-agent is the ssh-agent that a sandbox sees: the filter, in front of the agents that hold the keys.
 * The process of each connection confines itself before it reads a byte. The settings come with the key agent's
 * socket.
 */
#include <time.h>

#include "base/escape.h"
#include "base/sys/fd.h"
#include "grants/helper/confine.h"
#include "grants/ssh/helper/filter.h"
#include "grants/ssh/helper/server.h"

enum { NAME_SHOWN = 64 };

struct agent_client {
	struct ssh_filter filter;
	int key_agent;
	int user_agent; /* or -1 */
};

static void agent_client_free(struct agent_client *self)
{
	ssh_filter_free(&self->filter);
	close_fd(&self->key_agent);
	close_fd(&self->user_agent);
}

static bool ask(int agent, const struct buf *request, struct buf *answer)
{
	return agent >= 0 && wire_send(agent, request) == 0 && wire_receive(agent, answer) == 0;
}

/* The user's agent gets the request too, for the keys that ssh-add -h has tied to hosts. */
static bool bind_session(struct agent_client *self, const struct buf *request, struct buf *answer)
{
	AUTO(buf) ignored = { 0 };
	self->filter.bound = ask(self->key_agent, request, answer) && answer->data[0] == AGENT_SUCCESS;
	if (self->filter.bound)
		ask(self->user_agent, request, &ignored);
	return self->filter.bound;
}

static void warn_of_user(const struct agent_client *self, struct wire user)
{
	const struct ssh_host *host = self->filter.host;
	AUTO_FREE char *name = xstrndup((const char *)user.data, user.len < NAME_SHOWN ? user.len : NAME_SHOWN);
	const char *at = strrchr(host->name, '@');
	AUTO_FREE char *value = xasprintf("%s@%s", name, at ? at + 1 : host->name);
	AUTO_FREE char *word = escape_shell(value);
	helper_ipc_warn(HELPER_SOCKET, "refused to log in to %s as %s; --allow-ssh %s would allow it", host->alias,
			name, word);
}

static bool answer_request(struct agent_client *self, const struct buf *request, struct buf *answer)
{
	struct decision decision = ssh_filter_check(&self->filter, wire_of(request), (uint64_t)time(NULL));
	switch (decision.kind) {
	case DECISION_LIST:
		ssh_filter_list(&self->filter, answer);
		return true;
	case DECISION_BIND:
		return bind_session(self, request, answer);
	case DECISION_SIGN:
		return ask(decision.identity->in_key_agent ? self->key_agent : self->user_agent, request, answer);
	case DECISION_WRONG_USER:
		warn_of_user(self, decision.user);
		return false;
	default:
		return false;
	}
}

static int serve(const struct ssh_host *host, int client, int key_agent, struct error *err)
{
	AUTO(agent_client) self = { { host }, agent_connect_fd(key_agent), -1 };
	if (self.key_agent < 0)
		return fail(err, "the run's ssh-agent has died; start the run again");
	vec_each(identity, &host->identities)
		if (!identity->in_key_agent && self.user_agent < 0)
			self.user_agent = agent_connect(host->user_agent);
	if (helper_confine(FILTER_RELAY, err) < 0)
		return -1;

	AUTO(buf) request = { 0 };
	while (wire_receive(client, &request) == 0) {
		AUTO(buf) answer = { 0 };
		if (!answer_request(&self, &request, &answer)) {
			buf_truncate(&answer, 0);
			wire_put_number(&answer, AGENT_FAILURE, 1);
		}
		if (wire_send(client, &answer) < 0)
			break;
	}
	return 0;
}

void helper_run(struct error *err)
{
	ssh_server_run(&(struct ssh_server){ serialize_ssh_keys, serve }, err);
}
