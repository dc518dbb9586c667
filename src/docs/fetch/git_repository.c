/*
 * Docs from a git repository. The clone is bare and the files are read from it as blobs. With no checkout, git has
 * no occasion to run a hook or a filter, to make a link or to fetch a submodule.
 */
#include <stdio.h>

#include "base/sys/file.h"
#include "base/text.h"
#include "config/expand.h"
#include "docs/fetch/fetch.h"
#include "docs/subprocess.h"
#include "plan/host/kernel.h"

#define CLONE "clone"

static const char in_clone[] = "--git-dir=" CLONE;

enum { CLONE_SECONDS = 60 * 60, LISTING_LIMIT = 24 << 20, MESSAGE_LIMIT = 500 };

struct blob {
	const char *path; /* in the listing */
	size_t size;
};

struct clone {
	struct fetch *fetch;
	struct strv git; /* the arguments before a subcommand */
	struct strv env;
	struct capture listing;
	VEC(struct blob) blobs;
	struct buf ids; /* one line for each of them */
};

static void clone_free(struct clone *clone)
{
	strv_free(&clone->git);
	strv_free(&clone->env);
	capture_free(&clone->listing);
	free(clone->blobs.items);
	buf_free(&clone->ids);
}

/*
 * Of git's variables, only those that say how to reach a server. The caller may be a hook, in which the others
 * point at its own repository.
 */
static bool is_inherited(const char *variable)
{
	static const char *const kept[] = { "CONFIG_", "EXEC_PATH=", "SSH",      "SSL_",
					    "HTTP_",   "PROXY_",     "ASKPASS=", "TERMINAL_PROMPT=" };
	const char *rest = text_after(variable, "GIT_");
	for (size_t i = 0; rest && i < ARRAY_LEN(kept); i++)
		if (text_after(rest, kept[i]))
			return true;
	return !rest;
}

static int prepare(struct clone *clone, struct error *err)
{
	AUTO_FREE char *program = kernel_find_program("git", err);
	if (!program)
		return -1;
	strv_add_all(&clone->git, ARGV(program, "-C", clone->fetch->staging->path, "-c", "core.hooksPath=/dev/null",
				       "-c", "gc.auto=0", "-c", "maintenance.auto=false"));
	for (char **variable = environ; *variable; variable++)
		if (is_inherited(*variable))
			strv_add(&clone->env, *variable);
	strv_add_all(&clone->env, ARGV("GIT_ALLOW_PROTOCOL=https:http:ssh:git:file", "GIT_NO_REPLACE_OBJECTS=1",
				       "GIT_NO_LAZY_FETCH=1"));
	return 0;
}

static int start_git(const struct clone *clone, struct subprocess *subprocess, const char *const *args,
		     struct subprocess_options options, struct error *err)
{
	AUTO(strv) argv = { 0 };
	strv_extend(&argv, &clone->git);
	strv_add_all(&argv, args);
	options.argv = (const char *const *)argv.items;
	options.env = clone->env.items;
	options.seconds = CLONE_SECONDS;
	return subprocess_start(subprocess, &options, err);
}

static size_t received_kib(const struct staging *staging)
{
	AUTO_FD int packs = dir_walk(staging->dir, CLONE "/objects/pack", false);
	AUTO(strv) names = { 0 };
	if (packs < 0 || dir_list(packs, &names) < 0)
		return 0;
	size_t bytes = 0;
	struct stat status;
	vec_each(name, &names)
		if (file_status(packs, *name, &status) == 0)
			bytes += (size_t)status.st_size;
	return bytes >> 10;
}

static int download(const struct clone *clone, struct error *err)
{
	struct fetch *fetch = clone->fetch;
	AUTO(strv) args = { 0 };
	strv_add_all(&args,
		     ARGV("clone", "--quiet", "--bare", "--no-local", "--depth=1", "--no-tags", "--template="));
	if (fetch->source->branch)
		strv_take(&args, xasprintf("--branch=%s", fetch->source->branch));
	strv_add(&args, "--");
	strv_take(&args, expand_home(fetch->source->git, fetch->home));
	strv_add(&args, CLONE);

	AUTO(subprocess) subprocess = { 0 };
	AUTO(capture) capture = { 0 };
	if (start_git(clone, &subprocess, (const char *const *)args.items,
		      (struct subprocess_options){ .size_limit = DOCS_TOTAL_LIMIT }, err) < 0)
		return -1;
	/* Nothing shows before the first byte, so a prompt for a password is not overwritten. */
	size_t kib = 0;
	while (subprocess_is_busy(&subprocess))
		for (size_t now = received_kib(fetch->staging); kib < now; kib++)
			progress_step(fetch->report);
	int code = subprocess_finish(&subprocess, &capture, err);
	if (code <= 0)
		return code < 0 ? fail_context(err, "git clone failed") : 0;
	return fail(err, "git clone failed: %.*s; check git and branch, and that the commit is below %d MiB",
		    MESSAGE_LIMIT, capture_complaint(&capture), DOCS_TOTAL_MIB);
}

static int run_git(const struct clone *clone, const char *const *args, struct capture *capture, struct error *err)
{
	AUTO(subprocess) subprocess = { 0 };
	if (start_git(clone, &subprocess, args, (struct subprocess_options){ .size_limit = LISTING_LIMIT }, err) <
	    0)
		return -1;
	int code = subprocess_finish(&subprocess, capture, err);
	return code < 0 ? fail_context(err, "git %s failed", args[1]) : code;
}

static int find_revision(const struct clone *clone, struct error *err)
{
	AUTO(capture) capture = { 0 };
	int code = run_git(clone, ARGV(in_clone, "rev-parse", "--verify", "HEAD^{commit}"), &capture, err);
	if (code != 0)
		return code < 0 ? -1 : fail(err, "its default branch has no commit; name one with branch");
	clone->fetch->revision = xstrndup(buf_text(&capture.out), strcspn(buf_text(&capture.out), "\n"));
	return 0;
}

/* "MODE TYPE ID SIZE\tPATH". The mode of a plain file starts with 100. */
static int add_entry(struct clone *clone, const char *entry, struct error *err)
{
	const char *type = text_after(entry, "100") ? strstr(entry, " blob ") : NULL;
	const char *tab = strchr(entry, '\t');
	if (!type || !tab || type > tab)
		return fetch_count(clone->fetch, 1, 0, err);
	const char *id = type + strlen(" blob ");
	size_t id_len = strcspn(id, " \t");
	struct blob blob = { tab + 1, strtoul(id + id_len, NULL, 10) };
	if (!fetch_accepts(clone->fetch, blob.path, blob.size))
		return fetch_count(clone->fetch, 1, 0, err);
	vec_push(&clone->blobs, blob);
	buf_printf(&clone->ids, "%.*s\n", (int)id_len, id);
	return fetch_count(clone->fetch, 1, blob.size, err);
}

/*
 * A small repository can name one tree over and over. With -t even empty ones fill the listing, which
 * is bounded.
 */
static int list_blobs(struct clone *clone, struct error *err)
{
	const struct fetch *fetch = clone->fetch;
	AUTO_FREE char *tree = xasprintf("%s:%s", fetch->revision, fetch->subdir);
	int code = run_git(clone, ARGV(in_clone, "ls-tree", "-r", "-t", "-l", "-z", tree), &clone->listing, err);
	if (code < 0)
		return -1;
	const struct buf *listing = &clone->listing.out;
	for (size_t at = 0; at < listing->len; at += strlen(listing->data + at) + 1)
		if (add_entry(clone, listing->data + at, err) < 0)
			return -1;
	if (listing->len >= LISTING_LIMIT)
		return fail(err, "the names alone take %d MiB; name a part with subdir", LISTING_LIMIT >> 20);
	if (code != 0)
		return fail(err, "cannot list /%s: %.*s; check subdir", fetch->subdir, MESSAGE_LIMIT,
			    capture_complaint(&clone->listing));
	return 0;
}

/* "ID blob SIZE\n", the contents, and "\n". */
static bool read_blob(FILE *stream, size_t size, struct buf *data)
{
	char header[128];
	const char *stated = fgets(header, sizeof(header), stream) ? strstr(header, " blob ") : NULL;
	if (!stated || strtoul(stated + strlen(" blob "), NULL, 10) != size)
		return false;
	data->data = vec_reserve(data->data, &data->capacity, size + 1, 1);
	buf_truncate(data, fread(data->data, 1, size, stream));
	return data->len == size && fgetc(stream) == '\n';
}

static int store_blobs(const struct clone *clone, FILE *stream, struct error *err)
{
	AUTO(buf) data = { 0 };
	vec_each(blob, &clone->blobs) {
		if (!read_blob(stream, blob->size, &data))
			return fail(err, "git did not give %s; check the repository with git fsck", blob->path);
		if (fetch_store(clone->fetch, blob->path, &data, err) < 0)
			return -1;
		progress_step(clone->fetch->report);
	}
	return 0;
}

static int extract(const struct clone *clone, struct error *err)
{
	AUTO(subprocess) subprocess = { 0 };
	struct subprocess_options options = { .input = &clone->ids,
					      .size_limit = LISTING_LIMIT,
					      .pipe_output = true };
	if (start_git(clone, &subprocess, ARGV(in_clone, "cat-file", "--batch", "--buffer"), options, err) < 0)
		return -1;
	FILE *stream = fdopen(subprocess.out, "r");
	if (!stream)
		return fail_errno(err, "cannot read from git");
	take_fd(&subprocess.out);
	int result = store_blobs(clone, stream, err);
	fclose(stream);
	return result;
}

int fetch_repository(struct fetch *fetch, struct error *err)
{
	AUTO(clone) clone = { fetch };
	fetch_begin_phase(fetch, "cloning", "KiB");
	if (prepare(&clone, err) < 0 || download(&clone, err) < 0 || find_revision(&clone, err) < 0 ||
	    list_blobs(&clone, err) < 0)
		return -1;
	fetch_begin_phase(fetch, "unpacking", "files");
	if (extract(&clone, err) < 0)
		return -1;
	return tree_remove(fetch->staging->dir, CLONE) < 0 ? fail_errno(err, "cannot remove the clone") : 0;
}
