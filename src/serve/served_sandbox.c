#include "serve/served_sandbox.h"

#include <errno.h>
#include <sys/socket.h>

#include "plan/environment.h"
#include "run/attach.h"
#include "run/control.h"
#include "state/control_socket.h"
#include "state/served.h"

/* For a guest to answer, which a process in the sandbox can have stopped. */
enum { REPLY_MILLISECONDS = 30000 };

struct served_sandbox *served_sandbox_new(const struct zygote *nursery, const struct order *order)
{
	struct served_sandbox *lease = xcalloc(1, sizeof(*lease));
	*lease = (struct served_sandbox){
		nursery,     *order,       SANDBOX_INIT, .created = time(NULL), .lock = PTHREAD_MUTEX_INITIALIZER,
		.claim = -1, .tether = -1, .spare = -1
	};
	return lease;
}

int served_sandbox_locate(struct served_sandbox *lease, const struct state *state, const char *project,
			  struct error *err)
{
	if (sandbox_find_named(&lease->sandbox, state, project, lease->order.name, err) < 0)
		return -1;
	return lease->order.is_transient && (lease->claim = served_mark_take(&lease->sandbox, err)) < 0 ? -1 : 0;
}

/* The worker closes its end when it has let go of the sandbox. */
static void stop(struct served_sandbox *lease)
{
	AUTO(envelope) last = ENVELOPE_INIT;
	AUTO(error) ignored = { 0 };
	close_fd(&lease->spare);
	if (lease->tether >= 0 && shutdown(lease->tether, SHUT_WR) == 0)
		message_receive(lease->tether, &last, &ignored);
	close_fd(&lease->tether);
}

static int start(struct served_sandbox *lease, struct error *err)
{
	AUTO(envelope) ready = ENVELOPE_INIT;
	stop(lease);
	AUTO_FD int tether = zygote_order(lease->nursery, &lease->order, -1, err);
	if (tether < 0 || message_expect(tether, MESSAGE_READY, &ready, err) < 0)
		return -1;
	lease->tether = take_fd(&tether);
	lease->was_restarted = lease->plan.cwd;
	lease->supervisor = ready.message.value;
	lease->killed = 0;
	lease->era++;
	/* The user may have removed the directory since, and the run has then made another. */
	close_fd(&lease->sandbox.dir);
	return sandbox_create(&lease->sandbox, err);
}

/* The plan is read once: every run of the sandbox has the same, and jobs read it without the lock. */
static int arrive(struct served_sandbox *lease, int guest, struct error *err)
{
	if (lease->plan.cwd)
		return attach_request(guest, NULL, err);
	if (attach_request(guest, &lease->plan, err) < 0)
		return -1;
	vec_each(text, &lease->variables)
		plan_obey_rule(&lease->plan, &(struct env_rule){ ENV_SET, *text, { .label = "the client" } });
	return 0;
}

static bool is_running(const struct served_sandbox *lease)
{
	return lease->tether >= 0 && !fd_is_ready(lease->tether, 0);
}

static int enter(struct served_sandbox *lease, struct error *err)
{
	if (lease->spare >= 0 && !fd_is_ready(lease->spare, 0))
		return take_fd(&lease->spare);
	close_fd(&lease->spare);

	bool was_running = is_running(lease);
	AUTO_FD int guest = was_running ? control_socket_connect(&lease->sandbox, REPLY_MILLISECONDS) : -1;
	if (guest < 0 && was_running && errno != ENOENT && errno != ECONNREFUSED)
		return fail_errno(err, "cannot enter the sandbox");
	if (guest < 0 && start(lease, err) < 0)
		return -1;
	if (guest < 0 && (guest = control_socket_connect(&lease->sandbox, REPLY_MILLISECONDS)) < 0)
		return fail_errno(err, "cannot enter the sandbox");
	return arrive(lease, guest, err) < 0 ? -1 : take_fd(&guest);
}

int served_sandbox_enter(struct served_sandbox *lease, struct error *err)
{
	pthread_mutex_lock(&lease->lock);
	bool is_closed = lease->is_closed;
	int guest = is_closed ? fail(err, "the sandbox %s has just been destroyed", lease->order.name)
			      : enter(lease, err);
	pthread_mutex_unlock(&lease->lock);
	if (guest < 0)
		err->code = is_closed ? ENOENT : 0;
	return guest;
}

void served_sandbox_leave(struct served_sandbox *lease, int guest)
{
	pthread_mutex_lock(&lease->lock);
	replace_fd(&lease->spare, guest);
	pthread_mutex_unlock(&lease->lock);
}

bool served_sandbox_was_restarted(struct served_sandbox *lease)
{
	pthread_mutex_lock(&lease->lock);
	bool was = lease->was_restarted;
	lease->was_restarted = false;
	pthread_mutex_unlock(&lease->lock);
	return was;
}

/* Init takes the order before any guest that comes later, so the next job is not among the dead. */
void served_sandbox_sweep(struct served_sandbox *lease, unsigned era)
{
	AUTO(envelope) reply = ENVELOPE_INIT;
	AUTO(error) ended = { 0 };
	pthread_mutex_lock(&lease->lock);
	if (era == lease->era) {
		close_fd(&lease->spare);
		AUTO_FD int connection =
			is_running(lease) ? control_socket_connect(&lease->sandbox, REPLY_MILLISECONDS) : -1;
		if (connection >= 0)
			control_request(connection, REQUEST_KILL_ALL, &reply, &ended);
		lease->era++;
	}
	pthread_mutex_unlock(&lease->lock);
}

int served_sandbox_order(const struct served_sandbox *lease, enum work work, int output, struct error *err)
{
	struct order order = lease->order;
	order.work = work;
	return zygote_order(lease->nursery, &order, output, err);
}

int served_sandbox_close(struct served_sandbox *lease, bool discard, struct error *err)
{
	pthread_mutex_lock(&lease->lock);
	lease->is_closed = true;
	stop(lease);
	pthread_mutex_unlock(&lease->lock);
	if (!lease->order.is_transient)
		return sandbox_holds_work(&lease->sandbox);

	AUTO(envelope) outcome = ENVELOPE_INIT;
	AUTO_FD int reply = served_sandbox_order(lease, discard ? WORK_DISCARD : WORK_RETIRE, -1, err);
	return reply < 0 || message_expect(reply, MESSAGE_EXITED, &outcome, err) < 0 ? -1 : outcome.message.value;
}

void served_sandbox_delete(struct served_sandbox *lease)
{
	close_fd(&lease->spare);
	close_fd(&lease->tether);
	close_fd(&lease->claim);
	sandbox_free(&lease->sandbox);
	strv_free(&lease->variables);
	plan_free(&lease->plan);
	free(lease);
}
