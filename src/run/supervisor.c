#include "run/supervisor.h"

#include <errno.h>
#include <sched.h>
#include <sys/stat.h>

#include "base/sys/clock.h"
#include "run/disk_reserve.h"
#include "run/helpers.h"
#include "run/input.h"
#include "run/job_control.h"
#include "run/output.h"
#include "run/services.h"
#include "run/watch/project_move.h"
#include "run/watch/watch.h"
#include "sync/git/ref_bases.h"

struct supervisor {
	const struct plan *plan;
	struct report *report;
	struct instance instance;
	struct helpers *helpers;
	struct logins *logins;
	struct watch watch;
	struct disk_reserve reserve;
	struct project_move whereabouts;
	struct run_log *record;
	struct terminal terminal;
	struct job_control control;
	struct input input;
	struct output outputs[2];
	int streams[3]; /* the command's ends, until it has them */
	struct message start;
	int64_t timeout;
	int entrance;
	int tether;
	bool is_guest;
	bool evicted; /* the guest, by the end of the run */
	bool killed;  /* the command, by a signal */
};

static int connect_stream(struct supervisor *self, int stream, int slave, struct error *err)
{
	int *inside = &self->streams[stream];
	if (isatty(stream))
		*inside = dup_fd(slave);
	else if (stream == STDIN_FILENO)
		return input_start(&self->input, inside, err);
	else if (stream == STDERR_FILENO &&
		 fd_same_file(STDOUT_FILENO, STDERR_FILENO)) /* One pipe keeps their order. */
		*inside = dup_fd(self->streams[STDOUT_FILENO]);
	else
		return *inside =
			       output_start(&self->outputs[stream - 1], stream, self->is_guest, self->record, err);
	return *inside < 0 ? fail_errno(err, "cannot pass on the command's streams") : 0;
}

static int connect_streams(struct supervisor *self, struct error *err)
{
	int ends[2] = { -1, -1 };
	if (self->terminal.keyboard >= 0 && instance_open_terminal(&self->instance, ends, err) < 0)
		return -1;
	AUTO_FD int slave = ends[1];
	if (ends[0] >= 0 && terminal_connect(&self->terminal, ends[0]) < 0)
		return fail_errno(err, "cannot set up the sandbox's terminal");

	for (int stream = 0; stream < 3; stream++)
		if (connect_stream(self, stream, slave, err) < 0)
			return -1;
	return 0;
}

static void close_streams(struct supervisor *self)
{
	for (int stream = 0; stream < 3; stream++)
		close_fd(&self->streams[stream]);
}

static void hear_of_service(struct supervisor *self, struct message news)
{
	if (news.type != MESSAGE_EXITED || news.job > self->plan->services.len)
		return;
	const struct service *service = &self->plan->services.items[news.job - 1];
	helpers_warn(self->helpers, "%s: %s has ended with status %d; start the run again to get it back",
		     service->origin.label, service->argv.items[0], news.value);
}

/* Returns 1 once *code holds the command's exit code. */
static int hear_init(struct supervisor *self, int *code, struct error *err)
{
	AUTO(envelope) news = ENVELOPE_INIT;
	int received = message_receive(self->instance.socket, &news, err);
	self->evicted = self->is_guest && !received;
	if (self->evicted) {
		*code = 128 + SIGKILL;
		return 1;
	}
	if (received > 0 && news.message.job) {
		hear_of_service(self, news.message);
		return 0;
	}
	if (received > 0 && news.message.type == MESSAGE_STOPPED) {
		job_control_on_stop(&self->control, news.message.value);
		return 0;
	}
	if (received <= 0 || news.message.type != MESSAGE_EXITED)
		return fail_out_of_turn(received, err);
	*code = news.message.value & 0xff;
	self->killed = news.message.flags & FLAG_KILLED;
	return instance_check(&self->instance, err) < 0 ? -1 : 1;
}

/* A line needs the terminal's own modes to end properly. */
static void hear_watch(struct supervisor *self)
{
	terminal_give_back(&self->terminal);
	watch_report(&self->watch, self->report);
	job_control_claim_terminal(&self->control);
}

/* A line would wreck the screen of a program that draws its own, so there it waits. */
static void show_news(struct supervisor *self)
{
	vec_each(line, &self->logins->trouble)
		helpers_warn(self->helpers, "%s", *line);
	if (self->helpers->shown == self->helpers->warnings.len || !terminal_is_line_mode(&self->terminal))
		return;
	terminal_give_back(&self->terminal);
	helpers_flush_warnings(self->helpers);
	job_control_claim_terminal(&self->control);
}

/* Whether the server has let go. What else it can ask for is the end of every process. */
static bool hear_server(struct supervisor *self)
{
	AUTO(envelope) request = ENVELOPE_INIT;
	AUTO(error) gone = { 0 };
	if (message_expect(self->tether, MESSAGE_KILL_ALL, &request, &gone) < 0)
		return true;
	message_send(self->instance.socket, request.message, NULL, 0);
	message_send(self->tether, (struct message){ .type = MESSAGE_READY }, NULL, 0);
	return false;
}

/* Returns 1 if the run is over, since there is no command to pass the signal to. */
static int hear_signal(struct supervisor *self, struct error *err)
{
	int signal = job_control_on_signal(&self->control);
	if (signal == SIGCHLD)
		return instance_check(&self->instance, err);
	return self->tether >= 0 &&
	       (signal == SIGNAL_ABORT || signal == SIGTERM || signal == SIGINT || signal == SIGHUP);
}

static int64_t next_due(const struct supervisor *self)
{
	int64_t due = clock_earlier(self->terminal.claim_due, self->logins->due);
	due = clock_earlier(due, self->control.due);
	return clock_earlier(due, self->whereabouts.due);
}

static void record_refs(const struct instance *instance)
{
	vec_each(live, &instance->overlays)
		if (live->overlay->step->kind == STEP_PROJECT)
			ref_bases_record_early(live->overlay->step->source, live->overlay->dir,
					       live->overlay->engine);
}

static int attend(struct supervisor *self, struct error *err)
{
	enum { KEYBOARD, MASTER, INPUT, SIGNALS, INIT, TETHER, WATCH, LOGINS, WHEREABOUTS, HELPERS };
	size_t count = HELPERS + self->helpers->all.len;
	AUTO_FREE struct pollfd *watched = xcalloc(count, sizeof(*watched));
	int64_t watch_due = self->is_guest ? 0 : clock_milliseconds() + WATCH_DELAY;
	int64_t refs_due = watch_due ? watch_due - WATCH_DELAY + REF_BASES_EARLY_DELAY : 0;
	int code = 0;
	for (int done = 0; !done;) {
		if (refs_due && !clock_timeout(refs_due)) {
			record_refs(&self->instance);
			refs_due = 0;
		}
		if (watch_due && !clock_timeout(watch_due)) {
			watch_start(&self->watch, &self->instance);
			watch_due = 0;
		}
		watched[INPUT] = (struct pollfd){ self->input.feed, POLLOUT };
		watched[SIGNALS] = (struct pollfd){ self->control.signals, POLLIN };
		watched[INIT] = (struct pollfd){ self->instance.socket, POLLIN };
		watched[TETHER] = (struct pollfd){ self->tether, POLLIN };
		watched[WATCH] = (struct pollfd){ self->watch.reported ? -1 : self->watch.trouble, POLLIN };
		watched[LOGINS] = logins_watch(self->logins);
		watched[WHEREABOUTS] = project_move_watch(&self->whereabouts);
		helpers_watch(self->helpers, &watched[HELPERS]);
		terminal_watch(&self->terminal, &watched[KEYBOARD]);
		int64_t due = clock_earlier(refs_due, watch_due ? watch_due : next_due(self));
		int timeout = clock_timeout(clock_earlier(due, self->reserve.due));
		if (TEMP_FAILURE_RETRY(poll(watched, count, timeout)) < 0)
			return fail_errno(err, "cannot wait for the command");

		if (disk_reserve_attend(&self->reserve, err) < 0)
			return -1;
		if (!terminal_relay(&self->terminal, &watched[KEYBOARD]))
			job_control_hang_up(&self->control);
		if (watched[INPUT].revents)
			input_feed(&self->input);
		if (watched[WATCH].revents)
			hear_watch(self);
		job_control_on_time(&self->control);
		if (self->control.ignored) /* It may wait for an overlay's daemon, which finish() sees to. */
			return 128 + SIGKILL;
		logins_attend(self->logins, watched[LOGINS]);
		project_move_attend(&self->whereabouts, watched[WHEREABOUTS], self->helpers);
		helpers_receive(self->helpers, &watched[HELPERS]);
		show_news(self);
		if (watched[TETHER].revents && hear_server(self))
			return 0;
		if (watched[SIGNALS].revents && (done = hear_signal(self, err)) < 0)
			return -1;
		if (!done && watched[INIT].revents && (done = hear_init(self, &code, err)) < 0)
			return -1;
	}
	return code;
}

static int build(struct supervisor *self, struct overlays *overlays, struct error *err)
{
	if (instance_start(&self->instance, self->plan, overlays, err) < 0)
		return -1;
	if (overlays->account)
		report_detail(self->report, "%s", overlays->account);
	if (helpers_connect(self->helpers, self->instance.socket, err) < 0)
		return -1;
	return services_start(&self->instance, self->plan, err);
}

static int stand_by(struct supervisor *self, struct error *err)
{
	if (instance_admit(&self->instance, self->entrance, err) < 0)
		return -1;
	message_send(self->tether, (struct message){ .type = MESSAGE_READY, .value = getpid() }, NULL, 0);
	return attend(self, err);
}

static int run(struct supervisor *self, struct error *err)
{
	const struct plan *plan = self->plan;
	if (job_control_start(&self->control, &self->terminal, self->instance.socket) < 0)
		return fail_errno(err, "cannot catch signals");
	self->reserve.init = self->instance.init;
	if (self->tether >= 0)
		return stand_by(self, err);
	if (connect_streams(self, err) < 0)
		return -1;

	struct launch launch = { &plan->argv,
				 0,
				 { self->streams[0], self->streams[1], self->streams[2] },
				 job_control_claim_terminal(&self->control) };
	self->helpers->defer_warnings = isatty(STDERR_FILENO);
	if (instance_spawn(&self->instance, plan, &launch, &self->start, err) < 0)
		return -1;
	close_streams(self);
	if (self->start.type == MESSAGE_NOT_STARTED)
		return self->start.value == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	if (!self->is_guest && instance_admit(&self->instance, self->entrance, err) < 0)
		return -1;
	self->control.due = self->timeout ? clock_milliseconds() + self->timeout : 0;
	int code = attend(self, err);
	return code >= 0 && self->control.timed_out ? EXIT_TIMED_OUT : code;
}

/* In this order: the sandbox's end closes the streams, and a reader that has stalled must not make us deaf. */
static void finish(struct supervisor *self)
{
	close_streams(self);
	disk_reserve_stop(&self->reserve);
	helpers_stop(self->helpers);
	watch_stop(&self->watch, &self->instance);
	instance_free(&self->instance);
	logins_finish(self->logins);
	if (self->control.end_steps || self->evicted || self->reserve.is_exhausted)
		terminal_reset_screen(&self->terminal);
	terminal_free(&self->terminal);
	input_free(&self->input);
	job_control_free(&self->control);
	output_finish(&self->outputs[0]);
	output_finish(&self->outputs[1]);
	vec_each(line, &self->logins->trouble)
		helpers_warn(self->helpers, "%s", *line);
	project_move_finish(&self->whereabouts, self->helpers);
	helpers_finish(self->helpers);
	run_log_flush(self->record);
}

/* A thread counts for a moment after it has been joined, and a process with two cannot enter a user namespace. */
static void outlast_threads(void)
{
	enum { TRIES = 1000, MICROSECONDS = 100 };
	for (int i = 0; i < TRIES && unshare(CLONE_THREAD) < 0 && errno == EINVAL; i++)
		usleep(MICROSECONDS);
}

static void report_trouble(const struct supervisor *self, const char *program, struct report *report)
{
	if (self->start.type == MESSAGE_NOT_STARTED && self->start.value == ENOENT)
		report_warning(report,
			       "%s: command not found in the sandbox; check its name, or show it with --mount-ro",
			       program);
	else if (self->start.type == MESSAGE_NOT_STARTED)
		report_warning(report, "cannot run %s: %s; check that it is an executable file", program,
			       strerror(self->start.value));
	if (self->start.flags & FLAG_PLAIN_RENAME)
		report_note(
			report,
			"another seccomp listener is in place, so renames of the project's directories fail with EXDEV");
	if (self->evicted)
		report_warning(report, "the run has ended, and all that was entered with it");
	if (self->control.timed_out)
		report_warning(report, "the time of --timeout is up, so the command was ended");
	disk_reserve_finish(&self->reserve, report);
	if (self->record->failure)
		report_warning(report, "the log is incomplete: %s; free some space, or use --no-log",
			       strerror(self->record->failure));
	else if (self->record->full)
		report_note(report, "the log holds only the start of the output; --log-limit allows more");
}

int supervise(struct supervision parts, enum interrupt *interrupt, struct report *report, struct error *err)
{
	const struct plan *plan = parts.plan;
	struct supervisor self = { .plan = plan,
				   .report = report,
				   .helpers = parts.helpers,
				   .logins = parts.logins,
				   .timeout = parts.timeout,
				   .entrance = parts.entrance,
				   .tether = parts.tether ? *parts.tether : -1,
				   .is_guest = !parts.overlays,
				   .instance = INSTANCE_INIT,
				   .watch = watch_prepare(),
				   .reserve = { parts.session, plan, parts.overlays, .stopping = -1 },
				   .whereabouts = project_move_note(parts.projects),
				   .record = parts.record,
				   .control = { .signals = -1 },
				   .input = INPUT_INIT,
				   .streams = { -1, -1, -1 } };
	parts.helpers->record = self.record;
	self.terminal = terminal_find(self.record);
	if (parts.tether)
		self.terminal.keyboard = self.terminal.screen = -1;

	disk_reserve_start(&self.reserve, parts.disk_reserve);
	if (self.is_guest)
		self.instance = (struct instance){ .socket = dup_fd(parts.entrance), .moves = -1, .ready = true };
	int code = parts.overlays && build(&self, parts.overlays, err) < 0 ? -1 : run(&self, err);
	finish(&self);
	if (self.reserve.is_exhausted) { /* That is why init has gone. */
		error_free(err);
		code = 128 + SIGKILL;
	}
	report_trouble(&self, plan->argv.items[0], report);
	watch_report(&self.watch, report);
	watch_free(&self.watch);
	project_move_free(&self.whereabouts);
	outlast_threads();
	*parts.aborted = (self.control.end_steps && !self.control.timed_out) || self.reserve.is_exhausted;
	if (self.killed && code == 128 + SIGINT)
		*interrupt = self.terminal.interrupted ? INTERRUPT_GROUP : INTERRUPT_SELF;

	/* The command was told that these writes had worked. */
	errno = self.outputs[0].failure ? self.outputs[0].failure : self.outputs[1].failure;
	return code >= 0 && errno ? fail_errno(err, "cannot pass on the command's output") : code;
}
