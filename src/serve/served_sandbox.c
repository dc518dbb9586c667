#include "serve/served_sandbox.h"

#include <errno.h>
#include <sys/socket.h>

#include "plan/environment.h"
#include "run/attach.h"
#include "run/control.h"
#include "state/control_socket.h"
#include "state/served_mark.h"

/* For an attach process to answer, which a process in the sandbox can have stopped. */
enum { REPLY_MILLISECONDS = 30000 };

struct served_sandbox *served_sandbox_new(const struct zygote *zygote, const struct worker_request *request)
{
	struct served_sandbox *self = xcalloc(1, sizeof(*self));
	*self = (struct served_sandbox){ zygote,
					 *request,
					 SANDBOX_INIT,
					 .created = time(NULL),
					 .lock = PTHREAD_MUTEX_INITIALIZER,
					 .mark = -1,
					 .worker = -1,
					 .idle_connection = -1 };
	return self;
}

int served_sandbox_locate(struct served_sandbox *self, const struct state *state, const char *project,
			  struct error *err)
{
	if (sandbox_find_named(&self->sandbox, state, project, self->request.name, err) < 0)
		return -1;
	return self->request.is_transient && (self->mark = served_mark_create(&self->sandbox, err)) < 0 ? -1 : 0;
}

/* The worker closes its end when it has let go of the sandbox. */
static void stop(struct served_sandbox *self)
{
	AUTO(envelope) last = ENVELOPE_INIT;
	AUTO(error) ignored = { 0 };
	close_fd(&self->idle_connection);
	if (self->worker >= 0 && shutdown(self->worker, SHUT_WR) == 0)
		message_receive(self->worker, &last, &ignored);
	close_fd(&self->worker);
}

static int start(struct served_sandbox *self, struct error *err)
{
	AUTO(envelope) ready = ENVELOPE_INIT;
	stop(self);
	AUTO_FD int worker = zygote_start_worker(self->zygote, &self->request, -1, err);
	if (worker < 0 || message_expect(worker, MESSAGE_READY, &ready, err) < 0)
		return -1;
	self->worker = take_fd(&worker);
	self->was_restarted = self->plan.cwd;
	self->supervisor = ready.message.value;
	self->killed = 0;
	self->generation++;
	/* The user may have removed the directory since, and the run has then made another. */
	close_fd(&self->sandbox.dir);
	return sandbox_create(&self->sandbox, err);
}

/* The plan is read once: every run of the sandbox has the same, and jobs read it without the lock. */
static int request_attach(struct served_sandbox *self, int connection, struct error *err)
{
	if (self->plan.cwd)
		return attach_request(connection, NULL, err);
	if (attach_request(connection, &self->plan, err) < 0)
		return -1;
	vec_each(text, &self->variables)
		plan_obey_rule(&self->plan, &(struct env_rule){ ENV_SET, *text, { .label = "the client" } });
	return 0;
}

static bool is_running(const struct served_sandbox *self)
{
	return self->worker >= 0 && !fd_is_ready(self->worker, 0);
}

static int connect_or_restart(struct served_sandbox *self, struct error *err)
{
	if (self->idle_connection >= 0 && !fd_is_ready(self->idle_connection, 0))
		return take_fd(&self->idle_connection);
	close_fd(&self->idle_connection);

	bool was_running = is_running(self);
	AUTO_FD int connection = was_running ? control_socket_connect(&self->sandbox, REPLY_MILLISECONDS) : -1;
	if (connection < 0 && was_running && errno != ENOENT && errno != ECONNREFUSED)
		return fail_errno(err, "cannot enter the sandbox");
	if (connection < 0 && start(self, err) < 0)
		return -1;
	if (connection < 0 && (connection = control_socket_connect(&self->sandbox, REPLY_MILLISECONDS)) < 0)
		return fail_errno(err, "cannot enter the sandbox");
	return request_attach(self, connection, err) < 0 ? -1 : take_fd(&connection);
}

int served_sandbox_attach(struct served_sandbox *self, struct error *err)
{
	pthread_mutex_lock(&self->lock);
	bool is_closed = self->is_closed;
	int connection = is_closed ? fail(err, "the sandbox %s has just been destroyed", self->request.name)
				   : connect_or_restart(self, err);
	pthread_mutex_unlock(&self->lock);
	if (connection < 0)
		err->code = is_closed ? ENOENT : 0;
	return connection;
}

void served_sandbox_keep_connection(struct served_sandbox *self, int connection)
{
	pthread_mutex_lock(&self->lock);
	replace_fd(&self->idle_connection, connection);
	pthread_mutex_unlock(&self->lock);
}

/* Init gets the message before any later client, so the next job is not among the dead. */
void served_sandbox_kill_all(struct served_sandbox *self, unsigned generation)
{
	AUTO(envelope) reply = ENVELOPE_INIT;
	AUTO(error) ended = { 0 };
	pthread_mutex_lock(&self->lock);
	if (generation == self->generation) {
		close_fd(&self->idle_connection);
		AUTO_FD int connection =
			is_running(self) ? control_socket_connect(&self->sandbox, REPLY_MILLISECONDS) : -1;
		if (connection >= 0)
			control_request(connection, REQUEST_KILL_ALL, &reply, &ended);
		self->generation++;
	}
	pthread_mutex_unlock(&self->lock);
}

int served_sandbox_start_worker(const struct served_sandbox *self, enum work work, int output, struct error *err)
{
	struct worker_request request = self->request;
	request.work = work;
	return zygote_start_worker(self->zygote, &request, output, err);
}

int served_sandbox_close(struct served_sandbox *self, bool discard, struct error *err)
{
	pthread_mutex_lock(&self->lock);
	self->is_closed = true;
	stop(self);
	pthread_mutex_unlock(&self->lock);
	if (!self->request.is_transient)
		return sandbox_holds_work(&self->sandbox);

	AUTO(envelope) outcome = ENVELOPE_INIT;
	AUTO_FD int reply = served_sandbox_start_worker(self, discard ? WORK_DISCARD : WORK_RETIRE, -1, err);
	return reply < 0 || message_expect(reply, MESSAGE_EXITED, &outcome, err) < 0 ? -1 : outcome.message.value;
}

void served_sandbox_delete(struct served_sandbox *self)
{
	close_fd(&self->idle_connection);
	close_fd(&self->worker);
	close_fd(&self->mark);
	sandbox_free(&self->sandbox);
	strv_free(&self->variables);
	plan_free(&self->plan);
	free(self);
}
