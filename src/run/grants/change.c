#include "run/grants/change.h"

#include <errno.h>

#include "base/sys/process.h"
#include "base/text.h"
#include "config/live_grants.h"
#include "grants/grant.h"
#include "grants/net/address.h"
#include "grants/registries.h"
#include "run/grants/mount.h"
#include "sandbox/extend.h"
#include "state/latest_run.h"

/* One request. */
struct grant_change {
	struct strv words;    /* all that is to be in effect afterwards */
	struct policy policy; /* which has just those */
	struct policy asked;  /* the request's own */
	struct plan plan;     /* the forwarders that it starts */
};

static void change_delete(struct grant_change **change)
{
	strv_free(&(*change)->words);
	plan_free(&(*change)->plan);
	policy_free(&(*change)->policy);
	policy_free(&(*change)->asked);
	free(*change);
}

static void list_first_words(struct run_grants *self)
{
	AUTO(extended_grants) first;
	grants_add_registries(&first, self->run->facts);
	vec_each(rule, &first.grants.domains)
		strv_take(&self->words, domain_word(rule));
	vec_each(helper, &self->run->plan->helpers)
		if (helper->word)
			strv_add(&self->words, helper->word);
	strv_sort_unique(&self->words);
	self->has_changed = true;
	self->run->helpers->granted = &self->words;
}

static struct helper_process *find_proxy(const struct run_grants *self)
{
	vec_each(process, &self->run->helpers->all)
		if (process->helper->takes_updates)
			return process;
	return NULL;
}

/* Whether the run's network reaches it with no grant. */
static bool is_open(const struct run_grants *self, const char *word)
{
	int network = self->run->plan->network.value;
	if (text_after(word, WORD_DOMAIN))
		return network != NETWORK_NONE;
	return network == NETWORK_HOST &&
	       (text_after(word, WORD_HOST_PORT) || (text_after(word, WORD_PUBLISH) && !strchr(word, ':')));
}

static int check_revocable(const struct run_grants *self, const char *word, struct error *err)
{
	AUTO_FREE char *shown = grant_words_show(&(struct strv){ (char *[]){ (char *)word }, 1 });
	if (text_after(word, WORD_MOUNT))
		return fail(err, "%s cannot be taken from a command that may have its files open; start a new run",
			    shown);
	if (is_open(self, word))
		return fail(err, "%s cannot be taken from the %s network; start a new run without --allow-net",
			    shown, network_words[self->run->plan->network.value]);
	if (strv_has(&self->words, word))
		return 0;
	AUTO_FREE char *all = grant_words_show(&self->words);
	return fail(err, "the run has no grant %s; it has %s", shown, *all ? all : "none");
}

static int list_in_effect(const struct run_grants *self, struct grant_change *change, bool is_grant,
			  const struct strv *words, struct error *err)
{
	vec_each(word, &self->words)
		if (is_grant || !strv_has(words, *word))
			strv_add(&change->words, *word);
	vec_each(word, words) {
		if (!is_grant && check_revocable(self, *word, err) < 0)
			return -1;
		if (is_grant && !is_open(self, *word) && !strv_has(&change->words, *word))
			strv_add(&change->words, *word);
	}
	return 0;
}

static bool is_web(uint16_t port)
{
	return !port || port == 80 || port == 443;
}

/* Whoever revokes a host must not be left believing that it is closed. */
static int check_closed(const struct grant_change *change, struct error *err)
{
	vec_each(gone, &change->asked.grants.domains)
		vec_each(rule, &change->policy.grants.domains) {
			const char *above = text_after(rule->host, "*.");
			bool shares_port = rule->port && gone->port ? rule->port == gone->port
								    : is_web(rule->port) && is_web(gone->port);
			if (!shares_port ||
			    !(streq(rule->host, gone->host) || (above && host_is_below(gone->host, above))))
				continue;
			AUTO_FREE char *word = domain_word(rule);
			AUTO_FREE char *shown = grant_words_show(&(struct strv){ &word, 1 });
			return fail(err, "%s would stay open through %s; revoke that too", gone->host, shown);
		}
	return 0;
}

/* Plans all ports, for the checks among them, and keeps the forwarders that are new. */
static int plan_forwarders(const struct run_grants *self, struct grant_change *change, struct error *err)
{
	struct plan *plan = &change->plan;
	struct facts facts = { .policy = &change->policy };
	struct grant_context context = { plan, &facts, &change->policy.grants, self->run->helpers->report };
	plan->network = change->policy.network = self->run->plan->network;
	const struct helper_process *proxy = find_proxy(self);
	vec_each(rule, &change->asked.grants.published)
		if (proxy && rule->inside == proxy->helper->listeners.items->port)
			return fail(err, "--publish: port %u inside is the proxy's; choose another", rule->inside);
	if (grant_ports(&context, err) < 0)
		return -1;
	size_t kept = 0;
	vec_each(helper, &plan->helpers)
		if (strv_has(&self->words, helper->word))
			helper_free(helper);
		else
			plan->helpers.items[kept++] = *helper;
	plan->helpers.len = kept;
	return 0;
}

typedef int task(const struct run_grants *self, const struct grant_change *change, int socket, struct error *err);

/* The fork ends by sending READY or FAILED. */
static pid_t start_task(task *run, const struct run_grants *self, const struct grant_change *change, int *socket,
			struct error *err)
{
	AUTO_FD int theirs = -1;
	pid_t pid = packet_pair(socket, &theirs) < 0 ? -1 : fork();
	if (pid)
		return pid < 0 ? fail_errno(err, "cannot change the sandbox") : pid;
	close_all_except(&theirs, 1);
	if (run(self, change, theirs, err) == 0)
		message_send(theirs, (struct message){ .type = MESSAGE_READY }, NULL, 0);
	else
		message_send_error(theirs, err);
	_exit(0);
}

static int send_listeners(const struct run_grants *self, const struct grant_change *change, int socket,
			  struct error *err)
{
	return extend_network(self->instance->init, &change->plan, socket, err);
}

static int start_forwarders(const struct run_grants *self, const struct grant_change *change, struct error *err)
{
	if (!change->plan.helpers.len)
		return 0;
	AUTO_FD int socket = -1;
	pid_t pid = start_task(send_listeners, self, change, &socket, err);
	int result = pid < 0 ? -1 : helpers_add(self->run->helpers, &change->plan, socket, err);
	process_end(&pid);
	return result;
}

static int mount_all(const struct run_grants *self, const struct grant_change *change, int socket,
		     struct error *err)
{
	return mounts_grant(self->run, self->instance->init, &change->policy.mounts, &change->asked.mounts, err);
}

static int add_mounts(const struct run_grants *self, const struct grant_change *change, struct error *err)
{
	enum { WAIT_SECONDS = 10 };
	if (!change->asked.mounts.len)
		return 0;
	AUTO_FD int socket = -1;
	AUTO(envelope) done = ENVELOPE_INIT;
	pid_t pid = start_task(mount_all, self, change, &socket, err);
	if (pid < 0)
		return -1;
	int result = fd_is_ready(socket, WAIT_SECONDS * 1000)
			     ? message_expect(socket, MESSAGE_READY, &done, err)
			     : fail(err, "--mount-ro: no answer in %d seconds; check that the path can be listed",
				    WAIT_SECONDS);
	process_end(&pid);
	return result;
}

static int set_domains(const struct run_grants *self, const struct strv *words, struct error *err)
{
	AUTO(policy) policy = { .home = "/", .cwd = "/" };
	AUTO(serializer) update = { 0 };
	if (grant_words_apply(&policy, words, err) < 0)
		return -1;
	proxy_pack_update(&update, &policy.grants.domains);
	return helpers_update(self->run->helpers, find_proxy(self), &update, err);
}

/* A mount cannot be taken back, so it comes last. */
static int carry_out(const struct run_grants *self, struct grant_change *change, bool is_grant,
		     const struct strv *words, struct error *err)
{
	if (grant_words_apply(&change->asked, words, err) < 0 ||
	    list_in_effect(self, change, is_grant, words, err) < 0 ||
	    grant_words_apply(&change->policy, &change->words, err) < 0 ||
	    (is_grant ? plan_forwarders(self, change, err) : check_closed(change, err)) < 0)
		return -1;
	bool sets_domains = change->asked.grants.domains.len && self->run->plan->network.value == NETWORK_NONE;
	if (sets_domains && !find_proxy(self))
		return fail(err,
			    "the run has no proxy, as with --clearenv, so a host needs a restart; end it, and give "
			    "the host to --resume");
	if (start_forwarders(self, change, err) < 0 || (sets_domains && set_domains(self, &change->words, err) < 0))
		return -1;
	if (add_mounts(self, change, err) == 0)
		return 0;
	AUTO(error) ended = { 0 };
	if (sets_domains)
		set_domains(self, &self->words, &ended);
	return -1;
}

static void end_unwanted_forwarders(const struct run_grants *self)
{
	struct helpers *helpers = self->run->helpers;
	for (size_t i = helpers->all.len; i > 0; i--) {
		const char *word = helpers->all.items[i - 1].helper->word;
		if (word && !strv_has(&self->words, word))
			helpers_remove(helpers, i - 1);
	}
	helpers_register(helpers, self->loop);
}

static void record(const struct run_grants *self, bool is_grant, const struct strv *words)
{
	vec_each(project, self->run->sandboxes) {
		const struct sandbox *sandbox = &project->files.sandbox;
		AUTO(latest_run) latest = { 0 };
		if (self->run->server >= 0 || latest_run_read(sandbox, &latest) < 0)
			continue;
		vec_each(word, words)
			if (!is_open(self, *word))
				later_grants_note(&latest.later_grants, *word, is_grant);
		if (latest_run_write(sandbox, &latest) == 0)
			continue;
		/* The old record would bring back what has been revoked. */
		helpers_warn(self->run->helpers, "cannot record the grants: %s; --resume will not know this run",
			     strerror(errno));
		latest_run_forget(sandbox);
	}
}

int run_grants_change(struct run_grants *self, bool is_grant, const struct strv *words, struct error *err)
{
	if (!self->has_changed)
		list_first_words(self);
	struct grant_change *change = xcalloc(1, sizeof(*change));
	change->policy = change->asked = (struct policy){ .home = "/", .cwd = "/" };
	int result = carry_out(self, change, is_grant, words, err);
	if (result == 0) {
		strv_free(&self->words);
		strv_extend(&self->words, &change->words);
		record(self, is_grant, words);
	}
	end_unwanted_forwarders(self);
	if (result == 0 && change->plan.helpers.len)
		vec_push(&self->changes, change);
	else
		change_delete(&change);
	return result;
}

void run_grants_free(struct run_grants *self)
{
	strv_free(&self->words);
	vec_free(&self->changes, change_delete);
}
