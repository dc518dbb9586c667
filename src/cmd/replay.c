/* --replay: plays a log back, with the pauses of its timing file if it has one. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "cmd/project/open.h"
#include "cmd/ui/replay_filter.h"
#include "run/log.h"
#include "state/session.h"

struct player {
	FILE *log;
	FILE *timing;
	bool on_terminal;
	struct replay_filter filter;
	int keyboard; /* -1 unless it is in the modes below */
	struct termios saved;
	bool quit;
};

static void player_free(struct player *player)
{
	AUTO(buf) reset = { 0 };
	if (player->on_terminal)
		replay_filter_finish(&player->filter, &reset);
	write_all(STDOUT_FILENO, reset.data, reset.len);
	if (player->keyboard >= 0)
		tcsetattr(player->keyboard, TCSAFLUSH, &player->saved);
	if (player->log)
		fclose(player->log);
	if (player->timing)
		fclose(player->timing);
}

static void take_keyboard(struct player *player)
{
	if (!player->on_terminal || tcgetpgrp(STDIN_FILENO) != getpgrp() ||
	    tcgetattr(STDIN_FILENO, &player->saved) < 0)
		return;
	struct termios modes = player->saved;
	modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ISIG);
	modes.c_cc[VMIN] = 1;
	if (tcsetattr(STDIN_FILENO, TCSANOW, &modes) == 0)
		player->keyboard = STDIN_FILENO;
}

/* Space holds the playback, q ends it, and any other key cuts the pause short. */
static void wait_for(struct player *player, double seconds)
{
	enum { DAY = 86400 };
	int timeout = seconds > 0 ? (int)(MIN(seconds, DAY) * 1000 + 0.5) : 0;
	while (poll(&(struct pollfd){ player->keyboard, POLLIN }, 1, timeout) > 0) {
		char key;
		player->quit = read(player->keyboard, &key, 1) != 1 || key == 'q' ||
			       (cc_t)key == player->saved.c_cc[VINTR];
		if (player->quit || key != ' ' || timeout < 0)
			return;
		timeout = -1;
	}
}

static int show(struct player *player, size_t count)
{
	char chunk[16384];
	for (size_t got; (got = fread(chunk, 1, MIN(count, sizeof(chunk)), player->log)); count -= got) {
		AUTO(buf) shown = { 0 };
		if (player->on_terminal)
			replay_filter_feed(&player->filter, chunk, got, &shown);
		else
			buf_add(&shown, chunk, got);
		if (write_all(STDOUT_FILENO, shown.data, shown.len) < 0)
			return -1;
	}
	return ferror(player->log) ? -1 : 0;
}

/* What a killed run had no time to account for comes at once. */
static int play(struct player *player)
{
	char line[512];
	if (!fgets(line, sizeof(line), player->log) || !text_after(line, RECORD_HEADING))
		rewind(player->log);
	while (player->timing && fgets(line, sizeof(line), player->timing)) {
		char *count;
		wait_for(player, strtod(line, &count));
		if (player->quit)
			return 0;
		if (show(player, strtoul(count, NULL, 10)) < 0)
			return -1;
	}
	return show(player, SIZE_MAX);
}

static char *find_latest(const char *logs)
{
	AUTO_FD int dir = dir_open(AT_FDCWD, logs);
	AUTO(strv) names = { 0 };
	struct timespec latest = { 0 };
	const char *best = NULL;
	if (dir >= 0)
		dir_list(dir, &names);
	vec_each(name, &names) {
		struct stat status;
		if (!text_after(*name, "session_") || !text_ends_with(*name, ".log") ||
		    file_status(dir, *name, &status) < 0 || clock_is_later(latest, status.st_mtim))
			continue;
		latest = status.st_mtim;
		best = *name;
	}
	return best ? path_join(logs, best) : NULL;
}

static char *find_log(struct context *context, struct error *err)
{
	const char *named = context->policy->log;
	if (named && (strchr(named, '/') || file_exists(AT_FDCWD, named)))
		return xstrdup(named);
	AUTO(projects) projects = { 0 };
	AUTO(strv) paths = { 0 };
	if (projects_look_up(context, &projects, &paths, err) < 0)
		return NULL;
	AUTO_FREE char *session = session_path(&context->state, &paths, &projects.items->files.sandbox);
	AUTO_FREE char *logs = path_join(session, "logs");
	char *log = named ? path_join(logs, named) : find_latest(logs);
	if (!log)
		error_set(err,
			  "no run of %s is recorded; name the projects as the run did, or a log with --replay=LOG",
			  projects.items->files.sandbox.label);
	return log;
}

int cmd_replay(struct context *context, struct error *err)
{
	AUTO_FREE char *log = find_log(context, err);
	if (!log)
		return -1;
	AUTO_FREE char *timing = run_log_timing_path(log);
	AUTO(player) player = { .log = fopen(log, "re"), .keyboard = -1 };
	if (!player.log) {
		error_set_errno(err, "cannot read %s", log);
		return fail_advice(err, "give a log's path, or no value for the latest");
	}
	player.timing = fopen(timing, "re");
	player.on_terminal = isatty(STDOUT_FILENO);
	take_keyboard(&player);
	if (player.keyboard >= 0)
		report_note(context->report, "playing %s; space holds, Enter skips a pause, q quits",
			    path_name(log));
	return play(&player) < 0 && errno != EPIPE ? fail_errno(err, "cannot play %s", log) : 0;
}
