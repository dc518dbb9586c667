#include "run/agent/login_sync.h"

#include <errno.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/inotify.h>

#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "run/agent/login_merge.h"
#include "run/agent/login_servers.h"
#include "run/agent/state.h"

/* In milliseconds. Closing an inotify descriptor takes longer than a short run, which therefore gets none. */
enum { FIRST_CHECK = 100, DEBOUNCE = 10, UNWATCHED_INTERVAL = 500, LOCK_WAIT = 200 };
enum { WARNING_LIMIT = 20, OLDER_COPIES = 9 };

struct copy {
	char *text; /* NULL if it is missing */
	struct timespec changed;
};

static void copy_free(struct copy *copy)
{
	free(copy->text);
}

static int read_copy(int dir, const char *name, struct copy *copy)
{
	AUTO_FD int file = file_open_regular(dir, name);
	AUTO(buf) text = { 0 };
	struct stat status;
	if (file < 0)
		return errno == ENOENT ? 0 : -1;
	if (fstat(file, &status) < 0 || read_all(file, LOGIN_LIMIT, &text) < 0)
		return -1;
	errno = EILSEQ;
	if (strlen(buf_text(&text)) != text.len)
		return -1;
	*copy = (struct copy){ buf_take(&text), status.st_ctim };
	return 0;
}

/* Whatever the sandbox has put in a login's place is no login. */
static void read_inside(const struct login *login, struct copy *copy)
{
	if (read_copy(login->files, login->name, copy) < 0)
		copy->text = xstrdup("?");
}

/* Fails with EAGAIN if the agent has written the file meanwhile. */
static int write_host(const struct login *login, const char *text, const char *expected)
{
	const char *name = path_name(login->host_path);
	AUTO_FREE char *draft = xasprintf("%s.agentwrap", name);
	AUTO(copy) now = { 0 };
	if (file_replace(login->host_dir, draft, text, strlen(text), true) < 0)
		return -1;
	if (read_copy(login->host_dir, name, &now) == 0 && same_text(now.text, expected))
		return renameat(login->host_dir, draft, login->host_dir, name) < 0 ? -1
										   : dir_flush(login->host_dir);
	file_remove(login->host_dir, draft);
	errno = EAGAIN;
	return -1;
}

/* The same. The draft lies out of the sandbox's reach. */
static int write_inside(const struct login *login, const char *text, const char *expected)
{
	AUTO(copy) now = { 0 };
	if (text && file_replace(login->store, "draft", text, strlen(text), false) < 0)
		return -1;
	read_inside(login, &now);
	errno = EAGAIN;
	if (!same_text(now.text, expected))
		return -1;
	if (text && renameat(login->store, "draft", login->files, login->name) == 0)
		return 0;
	if (tree_remove(login->files, login->name) < 0)
		return -1;
	return text ? renameat(login->store, "draft", login->files, login->name) : 0;
}

/* Only for lines that a sandbox cannot vary: no number of warnings may crowd these out. */
static void add_line(struct logins *logins, char *line)
{
	if (!strv_has(&logins->warnings, line))
		strv_add(&logins->warnings, line);
	free(line);
}

static void add_warning(struct logins *logins, char *line)
{
	if (logins->warnings.len < WARNING_LIMIT)
		add_line(logins, line);
	else
		free(line);
}

/* The copy that has the login's name becomes NAME.1, and so on. */
static int shift_copies(int dir, const char *name)
{
	for (int number = OLDER_COPIES; number > 0; number--) {
		AUTO_FREE char *from = number > 1 ? xasprintf("%s.%d", name, number - 1) : xstrdup(name);
		AUTO_FREE char *to = xasprintf("%s.%d", name, number);
		if (renameat(dir, from, dir, to) < 0 && errno != ENOENT)
			return -1;
	}
	return 0;
}

/* What the run itself wrote is kept only before its first new login, so that it cannot displace the user's own. */
static int keep_old(struct login *login, const char *text, bool is_news)
{
	if (!text || (same_text(text, login->written) && (!is_news || login->has_announced)))
		return 0;
	AUTO_FREE char *parent = path_parent(login->old_path);
	AUTO_FD int dir = dir_make_path(parent) < 0 ? -1 : dir_open(AT_FDCWD, parent);
	AUTO_FREE char *latest = file_read_text(dir, login->name);
	if (!same_text(latest, text) && (dir < 0 || shift_copies(dir, login->name) < 0 ||
					 file_replace(dir, login->name, text, strlen(text), true) < 0))
		return -1;
	login->has_kept_old = true;
	return 0;
}

static void announce(struct logins *logins, const struct login *login, const struct login_outcome *outcome)
{
	AUTO_FREE char *old = path_abbreviate(login->old_path, logins->facts->user->home);
	AUTO_FREE char *kept = login->has_kept_old ? xasprintf("; the old file is kept as %s", old) : xstrdup("");
	vec_each(provider, &outcome->added)
		add_line(logins, xasprintf("the sandbox has logged in to %s, and %s has that login too%s",
					   *provider, login->label, kept));
	if (outcome->replaces)
		add_line(logins, xasprintf("the sandbox has renewed a login in %s%s", login->label, kept));
}

/* In this order, a kill at any point leaves something that the next merge gets right. */
static int merge(struct logins *logins, struct login *login, bool restores)
{
	AUTO_FREE char *base_name = state_base_name(login->name);
	AUTO(copy) base = { 0 };
	AUTO(copy) host = { 0 };
	AUTO(copy) inside = { 0 };
	AUTO(login_outcome) next = { 0 };
	read_copy(login->store, base_name, &base); /* Without it, every difference is one that both sides made. */
	if (read_copy(login->host_dir, path_name(login->host_path), &host) < 0)
		return -1;
	read_inside(login, &inside);
	AUTO_FREE char *shown = login_servers_narrow(login->state, host.text);
	struct login_versions versions = { base.text,   shown,
					   inside.text, clock_is_later(inside.changed, host.changed),
					   restores,    time(NULL) };
	login_merge(login->state->agent, &versions, &next);
	if (next.refusal && !restores)
		add_warning(logins,
			    xasprintf("%s does not take all that the sandbox wrote to it: %s; log in on the host "
				      "if you meant to change it",
				      login->label, next.refusal));

	if (!same_text(next.host, shown)) {
		AUTO_FREE char *whole = login_servers_restore(login->state->agent, next.host, host.text);
		bool is_news = next.added.len || next.replaces;
		if (!whole || keep_old(login, host.text, is_news) < 0 || write_host(login, whole, host.text) < 0)
			return -1;
		replace_text(&login->written, take_ptr(&whole));
		login->has_announced |= is_news;
		announce(logins, login, &next);
	}
	if (!same_text(next.inside, inside.text) && write_inside(login, next.inside, inside.text) < 0)
		return -1;
	if (same_text(next.host, base.text))
		return 0;
	return next.host ? file_replace(login->store, base_name, next.host, strlen(next.host), false)
			 : file_remove(login->store, base_name);
}

/* The lock keeps sandboxes that share a login apart. Its holder may be stopped, so it is not waited for long. */
static int merge_locked(struct logins *logins, struct login *login, bool restores, struct error *err)
{
	enum { ATTEMPTS = 5, RETRY_MICROSECONDS = 2000 };
	int64_t deadline = clock_milliseconds() + LOCK_WAIT;
	while (flock(login->host_dir, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK && clock_timeout(deadline))
		usleep(RETRY_MICROSECONDS);
	int result = merge(logins, login, restores);
	for (int attempt = 1; result < 0 && errno == EAGAIN && attempt < ATTEMPTS; attempt++)
		result = merge(logins, login, restores);
	if (result < 0)
		error_set_errno(err, "cannot keep %s in step with the sandbox's copy", login->label);
	flock(login->host_dir, LOCK_UN);
	return result;
}

void logins_merge(struct logins *logins)
{
	vec_each(login, &logins->all) {
		AUTO(error) err = { 0 };
		if (merge_locked(logins, login, false, &err) < 0)
			add_warning(logins, xasprintf("%s; the next run tries again", err.text));
	}
}

static int add_login(struct logins *logins, const struct facts *facts, const struct host_state *state,
		     const struct state_entry *entry, const char *store, struct error *err)
{
	struct login login = { state, entry->name, resolve_loosely(entry->source),
			       path_abbreviate(entry->source, facts->user->home) };
	/* Not beside the login, where a repository of dotfiles would not ignore it. */
	login.old_path = xasprintf("%s/old-logins/%s/%s", facts->user->real_state, path_name(store), entry->name);
	AUTO_FREE char *parent = path_parent(login.host_path);
	login.store = dir_open(AT_FDCWD, store);
	login.files = dir_open(login.store, "files");
	login.host_dir = dir_open(AT_FDCWD, parent);
	vec_push(&logins->all, login);
	if (login.files < 0 || login.host_dir < 0)
		return fail_errno(err, "cannot reach %s", login.label);
	if (merge_locked(logins, vec_last(&logins->all), true, err) == 0)
		return 0;
	return err->code == EFBIG || err->code == EILSEQ ? fail_advice(err, "remove it, and log in again") : -1;
}

int logins_open(struct logins *logins, const struct facts *facts, const char *session, struct error *err)
{
	logins->facts = facts;
	vec_each(state, &facts->states) {
		AUTO_FREE char *store = state_store_path(session, state);
		vec_each(entry, &state->rule->entries)
			if (entry->kind == ENTRY_LOGIN && !facts_withholds(facts, entry->source) &&
			    add_login(logins, facts, state, entry, store, err) < 0)
				return -1;
	}
	logins->due = logins->all.len ? clock_milliseconds() + FIRST_CHECK : 0;
	return 0;
}

static int watch_dir(int changes, int dir)
{
	AUTO_FREE char *path = fd_path(dir);
	return inotify_add_watch(changes, path, IN_CLOSE_WRITE | IN_MOVED_TO | IN_DELETE);
}

static void start_watching(struct logins *logins)
{
	logins->changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	vec_each(login, &logins->all)
		if (watch_dir(logins->changes, login->files) < 0 || watch_dir(logins->changes, login->host_dir) < 0)
			close_fd(&logins->changes);
}

static bool concerns_login(const struct logins *logins, const struct inotify_event *event)
{
	vec_each(login, &logins->all)
		if (!event->len || streq(event->name, login->name) ||
		    streq(event->name, path_name(login->host_path)))
			return true;
	return false;
}

static bool read_changes(const struct logins *logins)
{
	_Alignas(struct inotify_event) char events[4096];
	ssize_t len = read(logins->changes, events, sizeof(events));
	for (ssize_t at = 0; at < len;) {
		const struct inotify_event *event = (const void *)(events + at);
		if (concerns_login(logins, event))
			return true;
		at += (ssize_t)(sizeof(*event) + event->len);
	}
	return false;
}

static bool has_no_merge_due(const void *data)
{
	return !((const struct logins *)data)->due;
}

static void on_change(void *data, struct event event)
{
	struct logins *logins = data;
	if (read_changes(logins))
		logins->due = clock_milliseconds() + DEBOUNCE;
}

static void on_merge_due(void *data, struct event event)
{
	struct logins *logins = data;
	if (logins->changes < 0)
		start_watching(logins);
	logins_merge(logins);
	logins->due = logins->changes < 0 ? clock_milliseconds() + UNWATCHED_INTERVAL : 0;
}

void logins_register(struct logins *logins, struct loop *loop)
{
	loop_add(loop, (struct handler){ on_change, logins, &logins->changes, .is_enabled = has_no_merge_due });
	loop_add(loop, (struct handler){ on_merge_due, logins, .due = &logins->due });
}

void logins_free(struct logins *logins)
{
	vec_each(login, &logins->all) {
		free(login->host_path);
		free(login->label);
		free(login->old_path);
		free(login->written);
		close_fd(&login->host_dir);
		close_fd(&login->store);
		close_fd(&login->files);
	}
	free(logins->all.items);
	close_fd(&logins->changes);
	strv_free(&logins->warnings);
}
