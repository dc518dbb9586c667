#include "cmd/doctor/engines.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "sandbox/overlay/overlay.h"

/* The state directory, or the one in which a first run would make it. */
static char *nearest_to_state(const struct user *user)
{
	char *path = xstrdup(user->state);
	while (!streq(path, "/") && !file_exists(AT_FDCWD, path))
		replace_text(&path, path_parent(path));
	return path;
}

static const struct scratch_file trial_files[] = { { "app/file", "old\n" }, { "app/dir/old", "" }, { 0 } };

int trial_open(struct context *context, struct scratch *scratch, struct error *err)
{
	AUTO_FREE char *place = nearest_to_state(context->user);
	if (state_open(&context->state, context->user, false, err) == 0 &&
	    scratch_create(scratch, place, trial_files, err) == 0)
		return 0;
	return err->code ? fail_advice(err,
				       "make room there, or set AGENTWRAP_HOME to a directory that you can write")
			 : -1;
}

static int run_self(const struct scratch *scratch, const char *const *argv, struct capture *capture,
		    struct error *err)
{
	int code = scratch_run(scratch, argv, capture, err);
	if (code <= 0)
		return code;
	const char *cause = "it said nothing";
	for (const char *line = buf_text(&capture->errors); (line = strstr(line, "agentwrap: "));)
		cause = line += strlen("agentwrap: ");
	const char *advice = strstr(cause, "; ");
	return fail(err, "%.*s", (int)(advice ? (size_t)(advice - cause) : strcspn(cause, "\n")), cause);
}

static char *find_account(const struct capture *capture)
{
	const char *start = strstr(buf_text(&capture->errors), USING_FUSE);
	return start ? xstrndup(start + strlen(USING_FUSE), strcspn(start + strlen(USING_FUSE), "\n")) : NULL;
}

int trial_of_engine(struct context *context, enum engine engine, char **account, struct error *err)
{
	AUTO(scratch) scratch = { 0 };
	AUTO(capture) capture = { 0 };
	AUTO_FREE char *flag = xasprintf("--backend=%s", engine_names[engine]);
	const char *script = "PATH=$PATH:/usr/bin:/bin; echo new >file && rm -r dir && mkdir -m 700 dir";
	if (trial_open(context, &scratch, err) < 0)
		return -1;
	int result =
		run_self(&scratch, ARGV("agentwrap", "--verbose", flag, scratch.project, "--", "sh", "-c", script),
			 &capture, err);
	if (account)
		*account = find_account(&capture);
	if (result < 0 || run_self(&scratch, ARGV("agentwrap", "--check-diff", scratch.project), &capture, err) < 0)
		return -1;
	return streq(buf_text(&capture.out), "D dir/old\nM file\n") ? 0
								    : fail(err, "a write did not reach the layer");
}
