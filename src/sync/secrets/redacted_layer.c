#include "sync/secrets/redacted_layer.h"

#include <errno.h>
#include <stdio.h>

#include "base/sys/file.h"
#include "base/text.h"
#include "plan/host/resolve.h"
#include "state/hide_patterns.h"
#include "state/redacted.h"
#include "sync/files/layer_write.h"
#include "sync/ignored/host_path.h"
#include "sync/secrets/redact.h"
#include "sync/secrets/search.h"

#define DRAFT REDACTED "/draft"

/* What lasts for one round of changes to the layer. Failure is -1 with errno set. */
struct update {
	struct redacted_layer *layer;
	int project;
	int dir;
	int copies;
	struct host_rules rules;
	struct strv *changed; /* NULL before the run */
};

static int update_open(struct update *update, struct redacted_layer *layer, struct strv *changed)
{
	*update = (struct update){ layer, layer->workspace->project, dir_open(AT_FDCWD, layer->dir),
				   .changed = changed };
	if (layer->ignoring)
		host_rules_open(&update->rules, layer->workspace, layer->ignoring);
	update->copies = dir_walk(update->dir, REDACTED_LAYER, !changed);
	return update->copies < 0 ? -1 : 0;
}

static void update_free(struct update *update)
{
	host_rules_free(&update->rules);
	close_fd(&update->copies);
	close_fd(&update->dir);
}

static void note_change(const struct update *update, const char *path)
{
	if (update->changed)
		strv_add(update->changed, path);
}

/* Only root can give a file away, and only root needs to. */
static int take_attributes(int fd, const struct stat *status, mode_t also)
{
	if (fchown(fd, status->st_uid, status->st_gid) < 0 && errno != EPERM && errno != EINVAL)
		return -1;
	return fchmod(fd, (status->st_mode & ALLPERMS) | also);
}

/* The kernel engine shows the attributes of these directories in the place of the project's. */
static int open_directory(const struct update *update, const char *path)
{
	int dir = open_beneath(update->copies, path, O_RDONLY | O_DIRECTORY, 0);
	if (dir >= 0 || errno != ENOENT)
		return dir;
	struct stat status;
	AUTO_FREE char *above = path_parent(path);
	AUTO_FD int parent = open_directory(update, above);
	if (parent < 0 || fstatat(update->project, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	AUTO_FD int made = dir_ensure(parent, path_name(path));
	return made < 0 || take_attributes(made, &status, S_IRWXU) < 0 ? -1 : take_fd(&made);
}

static int move_draft(const struct update *update, const char *path)
{
	AUTO_FREE char *above = path_parent(path);
	AUTO_FD int parent = open_directory(update, above);
	note_change(update, path);
	return parent < 0 ? -1 : renameat(update->dir, DRAFT, parent, path_name(path));
}

static int write_copy(const struct update *update, const char *path, const struct stat *status,
		      const struct buf *text)
{
	file_remove(update->dir, DRAFT);
	AUTO_FD int file = openat(update->dir, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file < 0 || write_all(file, text->data, text->len) < 0 || take_attributes(file, status, 0) < 0 ||
	    futimens(file, (struct timespec[]){ status->st_atim, status->st_mtim }) < 0)
		return -1;
	return move_draft(update, path);
}

/*
 * Whatever the host puts there next stays out of sight until it has been judged. The adapter takes a fifo for a
 * whiteout too, which can be made on more file systems.
 */
static int write_whiteout(const struct update *update, const char *path)
{
	file_remove(update->dir, DRAFT);
	mode_t type = update->layer->workspace->sandbox->engine == ENGINE_KERNEL ? S_IFCHR : S_IFIFO;
	return mknodat(update->dir, DRAFT, type, 0) < 0 ? -1 : move_draft(update, path);
}

static void remove_copy(const struct update *update, const char *path)
{
	if (file_exists(update->copies, path) && tree_remove(update->copies, path) == 0)
		note_change(update, path);
}

/* Before the run, the lists are written once, at the end. */
static int add_to_list(const struct update *update, struct strv *list, const char *name, const char *path)
{
	if (strv_has(list, path))
		return 0;
	strv_add(list, path);
	note_change(update, path);
	AUTO_FD int dir = update->changed ? dir_open(update->dir, REDACTED) : -1;
	return update->changed ? file_replace_list(dir, path_name(name), list, false) : 0;
}

static struct redacted_file *find_file(const struct redacted_layer *layer, const char *path)
{
	vec_each(file, &layer->files)
		if (streq(file->path, path))
			return file;
	return NULL;
}

static struct redacted_file *add_file(struct redacted_layer *layer, const char *path)
{
	if (!find_file(layer, path))
		vec_push(&layer->files, (struct redacted_file){ xstrdup(path) });
	return find_file(layer, path);
}

static bool keeps(const void *policy, const char *name)
{
	return policy_keeps(policy, name);
}

static bool keeps_file(const struct redacted_layer *layer, const char *path)
{
	AUTO_FREE char *name = path_join(layer->ignoring ? "" : ".git", path);
	return policy_keeps_file(layer->policy, name) ||
	       policy_keeps_path(layer->policy, layer->workspace->sandbox->project, path);
}

static int note_passed(struct redacted_layer *layer, const char *path, const struct buf *text)
{
	AUTO(strv) secrets = { 0 };
	redact_list_passed(path, text, &(struct redact_keep){ keeps, layer->policy, keeps_file(layer, path) },
			   &secrets);
	return passed_secrets_add(&layer->passed, path, &secrets);
}

static int note_passed_file(struct redacted_layer *layer, const char *path)
{
	if (redact_format_of(path) == FORMAT_GIT_LOG || !keeps_file(layer, path))
		return 0;
	AUTO(buf) text = { 0 };
	AUTO_FD int file = open_beneath(layer->workspace->project, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	return file < 0 || read_all(file, SMALL_FILE_LIMIT, &text) < 0 ? 0 : note_passed(layer, path, &text);
}

static int show_as_it_is(const struct update *update, const char *path)
{
	remove_copy(update, path);
	return redacted_is_dotenv(update->project, path)
		       ? add_to_list(update, &update->layer->exempt, REDACTED_EXEMPT, path)
		       : 0;
}

/* Git writes a config under this name first. */
static void hide_lock(const struct update *update, const char *config)
{
	AUTO_FREE char *lock = xasprintf("%s.lock", config);
	if (!file_exists(update->copies, lock))
		write_whiteout(update, lock);
}

/* The project's own config is the one that the host is likely to put a token in during a run. */
static bool is_always_copied(const struct update *update, const char *path)
{
	return redact_format_of(path) == FORMAT_DOTENV ||
	       streq(path, update->layer->ignoring ? ".git/config" : "config") ||
	       strv_has(&update->layer->copied, path);
}

static int copy_file(struct update *update, const char *path, const struct stat *status)
{
	enum { LOG_SIZE_LIMIT = 256 << 20 };
	struct redacted_layer *layer = update->layer;
	enum redact_format format = redact_format_of(path);
	AUTO(buf) text = { 0 };
	AUTO(buf) shown = { 0 };
	AUTO_FD int file = open_beneath(update->project, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	/* What cannot be read is withheld whole. */
	bool is_read = file >= 0 &&
		       read_all(file, format == FORMAT_GIT_LOG ? LOG_SIZE_LIMIT : SMALL_FILE_LIMIT, &text) == 0;
	if (!is_read && format != FORMAT_DOTENV && file < 0)
		return means_nothing_there(errno) ? 0 : -1;
	if (!is_read)
		buf_puts(&shown, "# " PLACEHOLDER "\n");
	bool has_secret = !is_read || redact(path, &text, &(struct redact_keep){ keeps, layer->policy }, &shown);
	if (has_secret ? format == FORMAT_DOTENV && host_rules_track(&update->rules, path)
		       : !is_always_copied(update, path))
		return show_as_it_is(update, path);
	if (format == FORMAT_DOTENV &&
	    (history_note_ignored(layer->sandbox, path) < 0 || (is_read && note_passed(layer, path, &text) < 0)))
		return -1;
	if (has_secret && !strv_has(&layer->withheld, path))
		strv_add(&layer->withheld, path);
	add_file(layer, path);
	if (format == FORMAT_GIT_CONFIG)
		hide_lock(update, path);
	return add_to_list(update, &layer->copied, REDACTED_PATHS, path) < 0
		       ? -1
		       : write_copy(update, path, status, &shown);
}

static int judge(struct update *update, const char *path);

/* A .env file is often a link to the one that the whole project shares. */
static int judge_target(struct update *update, const char *link)
{
	const char *project = update->layer->workspace->sandbox->project;
	AUTO_FREE char *absolute = path_join(project, link);
	AUTO_FREE char *real = realpath(absolute, NULL);
	const char *path = real && path_inside(real, project) ? path_below(real, project) : NULL;
	return path && redact_format_of(path) == FORMAT_DOTENV ? judge(update, path) : 0;
}

/* The kernel engine has no other way to keep a git command of the host's from stopping one inside. */
static bool is_lock_to_cover(const struct redacted_layer *layer, const char *path)
{
	const struct sandbox *sandbox = layer->workspace->sandbox;
	return sandbox->engine == ENGINE_KERNEL && text_ends_with(path, ".lock") &&
	       sandbox_is_git_path(sandbox, path) && !strstr(path, "objects/");
}

static int cover_lock(const struct update *update, const char *path)
{
	add_file(update->layer, path);
	return file_exists(update->copies, path) || write_whiteout(update, path) == 0 || errno == ENOENT ? 0 : -1;
}

static int judge(struct update *update, const char *path)
{
	struct redacted_layer *layer = update->layer;
	if (is_lock_to_cover(layer, path))
		return cover_lock(update, path);

	struct stat status = { 0 };
	AUTO_FD int entry = open_beneath(update->project, path, O_PATH, 0);
	if (entry < 0 ? !means_nothing_there(errno) : fstat(entry, &status) < 0)
		return -1;
	bool is_dotenv = redact_format_of(path) == FORMAT_DOTENV;
	/* Logs are many, and are only remembered by their copies. */
	struct redacted_file unlisted = { 0 };
	bool is_listed = redact_format_of(path) != FORMAT_GIT_LOG || strv_has(&layer->copied, path);
	struct redacted_file *file = is_listed ? add_file(layer, path) : &unlisted;
	struct stat_data now = stat_data_of(&status);
	bool was_ignored = file->is_ignored;
	/* It stays so, since a checkout takes a .gitignore away for a moment. */
	file->is_ignored =
		was_ignored || (is_dotenv && S_ISREG(now.mode) && search_is_ignored(&update->rules, path));
	if (file->is_ignored == was_ignored && stat_data_is_unchanged(&file->seen, &now))
		return 0;
	/* Another write within the same tick of the clock would leave the times as they are. */
	enum { TICK_MILLISECONDS = 20 };
	file->seen = stamp_age(now.ctime) < TICK_MILLISECONDS ? (struct stat_data){ .mode = S_IFMT } : now;

	if (!now.mode)
		return file_exists(update->copies, path) ? write_whiteout(update, path) : 0;
	if (S_ISREG(now.mode) && (!is_dotenv || file->is_ignored) && !keeps_file(layer, path))
		return copy_file(update, path, &status);
	if (note_passed_file(layer, path) < 0 || show_as_it_is(update, path) < 0)
		return -1;
	return S_ISLNK(now.mode) && is_dotenv ? judge_target(update, path) : 0;
}

/*
 * The kernel engine shows a new file before the watch has heard of it. So the usual names are covered in advance,
 * at the top of a repository and beside any file such as .env.example.
 */
static void cover_usual_names(const struct update *update, const char *dir)
{
	for (const char *const *name = ARGV(".env", ".env.local"); *name; name++) {
		AUTO_FREE char *path = path_join(dir, *name);
		if (!keeps_file(update->layer, path) && !file_exists(update->project, path) &&
		    !file_exists(update->copies, path))
			write_whiteout(update, path);
	}
}

static int fill(struct update *update, const char **failed, struct search *search)
{
	struct redacted_layer *layer = update->layer;
	strv_extend(&layer->exempt, &search->skipped);
	bool must_cover = layer->ignoring && layer->workspace->sandbox->engine == ENGINE_KERNEL;
	if (must_cover && layer->ignoring->location->top)
		cover_usual_names(update, "");
	if (must_cover && file_exists(update->project, ".git/HEAD") && cover_lock(update, ".git/index.lock") < 0)
		return -1;

	for (size_t i = 0; i < search->files.len; i++) {
		const char *path = *failed = search->files.items[i];
		size_t before = layer->withheld.len;
		if (judge(update, path) < 0)
			return -1;
		AUTO_FREE char *dir = path_parent(path);
		if (must_cover && redacted_is_dotenv(update->project, path))
			cover_usual_names(update, dir);
		/* A clone or a pull that left a URL in a branch's log left it in HEAD's too. */
		if (layer->withheld.len > before && text_ends_with(path, "logs/HEAD"))
			search_branch_logs(search, update->project, dir);
	}
	*failed = REDACTED;
	if ((errno = search->failure))
		return -1;
	AUTO_FD int dir = dir_open(update->dir, REDACTED);
	if (layer->exempt.len && file_replace_list(dir, path_name(REDACTED_EXEMPT), &layer->exempt, false) < 0)
		return -1;
	return layer->copied.len ? file_replace_list(dir, path_name(REDACTED_PATHS), &layer->copied, false) : 0;
}

struct passed_file {
	const struct passed_secrets *passed;
	const char *path;
};

static bool was_passed(const void *history, const char *secret)
{
	const struct passed_file *file = history;
	return passed_secrets_have(file->passed, file->path, secret);
}

/*
 * The sandbox's own version of a file lies above the copy. It may stem from a run that was passed more secrets than
 * this one, or fewer, and the host may have changed or removed those since.
 */
static int revise_own_version(const struct redacted_layer *layer, const struct workspace *workspace,
			      const char *path)
{
	struct passed_file history = { &layer->passed, path };
	struct redact_keep keep = { keeps, layer->policy, keeps_file(layer, path), was_passed, &history };
	AUTO_FD int own = open_beneath(workspace->upper, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	if (own < 0 || (!keep.whole_file && strv_has(&layer->exempt, path)) ||
	    hidden_covers(&workspace->sandbox->hidden, path, false))
		return 0;
	struct stat status;
	AUTO(buf) real = { 0 };
	AUTO(buf) before = { 0 };
	AUTO(buf) after = { 0 };
	AUTO_FD int host = open_beneath(workspace->project, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	bool is_judged = keep.whole_file || strv_has(&layer->copied, path);
	if ((!is_judged && redact_format_of(path) == FORMAT_GIT_LOG) || fstat(own, &status) < 0 ||
	    !S_ISREG(status.st_mode) || read_all(own, SMALL_FILE_LIMIT, &before) < 0)
		return 0;
	if (is_judged && host >= 0 && read_all(host, SMALL_FILE_LIMIT, &real) < 0)
		buf_free(&real);
	buf_add(&after, buf_text(&before), before.len);
	redact_like(path, &real, &keep, &after);
	return buf_equal(&before, &after) ? 0
					  : layer_write_file(workspace, path, &after, status.st_mode & ACCESSPERMS);
}

static int revise_own_versions(struct redacted_layer *layer, struct strv *found, const char **failed)
{
	for (size_t i = 0; !layer->is_needed && i < found->len; i++)
		if (note_passed_file(layer, *failed = found->items[i]) < 0)
			return -1;
	passed_secrets_list_paths(&layer->passed, found);
	strv_sort_unique(found);

	AUTO_FREE char *path = path_join(layer->dir, "upper");
	AUTO_FD int upper = dir_open(AT_FDCWD, path);
	struct workspace workspace = *layer->workspace;
	workspace.upper = upper;
	for (size_t i = 0; upper >= 0 && i < found->len; i++)
		if (revise_own_version(layer, &workspace, *failed = found->items[i]) < 0)
			return -1;
	return 0;
}

int redacted_layer_make(struct redacted_layer *layer, struct error *err)
{
	AUTO(update) update = { .dir = -1, .copies = -1 };
	AUTO(search) search = { 0 };
	if (layer->ignoring)
		search_project(&search, layer->workspace, layer->ignoring->location->common);
	else
		search_git_directory(&search, layer->workspace->project, "");

	AUTO_FREE char *old = path_join(layer->dir, REDACTED);
	const char *failed = REDACTED;
	layer->is_needed = !policy_keeps_file(layer->policy, "*");
	if (dir_make_path(layer->dir) < 0 || tree_remove(AT_FDCWD, old) < 0 ||
	    passed_secrets_read(&layer->passed, layer->sandbox, layer->workspace->sandbox->project) < 0 ||
	    (layer->is_needed && (update_open(&update, layer, NULL) < 0 || fill(&update, &failed, &search) < 0)) ||
	    revise_own_versions(layer, &search.files, &failed) < 0)
		return fail_errno(err, "cannot withhold the secrets of %s, at %s in %s",
				  layer->workspace->sandbox->label, failed, layer->dir);
	return 0;
}

static bool is_candidate(const struct redacted_layer *layer, const char *path)
{
	if (layer->ignoring && redacted_is_dotenv(layer->workspace->project, path))
		return strv_has(&layer->exempt, path) || !path_within_any(path, &layer->exempt);
	bool is_gits = !layer->ignoring || redacted_is_in_git_directory(path);
	return is_gits && !strstr(path, "objects/") && redact_format_of(path) != FORMAT_DOTENV;
}

/* Their copies would keep the directories that the host has removed in sight. */
static void remove_lost_directories(const struct update *update, const char *path)
{
	AUTO_FREE char *dir = path_parent(path);
	for (; *dir; replace_text(&dir, path_parent(dir))) {
		AUTO_FD int own = open_beneath(update->project, dir, O_PATH | O_DIRECTORY, 0);
		if (own >= 0 || (errno != ENOENT && errno != ENOTDIR && errno != ELOOP))
			return;
		remove_copy(update, dir);
	}
}

static void follow_directory(struct update *update, const char *path)
{
	struct redacted_layer *layer = update->layer;
	for (size_t i = 0; i < layer->files.len; i++) {
		AUTO_FREE char *file = xstrdup(layer->files.items[i].path);
		if (!path_within(file, path))
			continue;
		remove_lost_directories(update, file);
		judge(update, file);
	}
}

static bool knows_file_within(const struct redacted_layer *layer, const char *path)
{
	vec_each(file, &layer->files)
		if (path_within(file->path, path))
			return true;
	return false;
}

void redacted_layer_follow(struct redacted_layer *layer, const char *path, bool is_dir, struct strv *changed)
{
	if (!layer->is_needed)
		return;
	bool has_rules = streq(path_name(path), ".gitignore") || text_ends_with(path, "info/exclude");
	bool is_file =
		is_dir ? redacted_is_dotenv(layer->workspace->project, path)
		       : is_candidate(layer, path) || is_lock_to_cover(layer, path) || find_file(layer, path);
	AUTO(update) update = { .dir = -1, .copies = -1 };
	if (!(is_file || has_rules || (is_dir && knows_file_within(layer, path))) ||
	    update_open(&update, layer, changed) < 0)
		return;
	if (is_file)
		judge(&update, path);
	else
		follow_directory(&update, has_rules ? "" : path);
}

/* A path that has a copy may have any name, as the target of a link, and may have been exempt before. */
static bool may_have_secrets(const struct workspace *workspace, const char *path)
{
	const struct sandbox *sandbox = workspace->sandbox;
	AUTO(strv) copied = { 0 };
	AUTO(strv) exempt = { 0 };
	file_read_list(sandbox->dir, REDACTED_PATHS, &copied);
	if (strv_has(&copied, path))
		return true;
	bool is_dotenv = redact_format_of(path) == FORMAT_DOTENV;
	if (!(is_dotenv ? redacted_is_dotenv(workspace->project, path) : sandbox_is_git_path(sandbox, path)) ||
	    !file_exists(sandbox->dir, REDACTED_LAYER))
		return false;
	file_read_list(sandbox->dir, REDACTED_EXEMPT, &exempt);
	return !path_within_any(path, &exempt);
}

int redacted_layer_read(const struct workspace *workspace, const char *path, struct dir_entry host,
			struct buf *text)
{
	AUTO(buf) real = { 0 };
	AUTO(buf) shown = { 0 };
	if (!S_ISREG(host.mode) || !may_have_secrets(workspace, path))
		return READ_NOTHING;
	if (content_load(host, &real) < 0)
		return -1;
	if (!redact(path, &real, NULL, text)) {
		buf_truncate(text, 0);
		buf_add(text, buf_text(&real), real.len);
		return READ_WHOLE;
	}

	/* The run's own copy also has the secrets that it was passed, but it may lag behind the host. */
	AUTO(buf) copy = { 0 };
	AUTO_FREE char *name = path_join(REDACTED_LAYER, path);
	AUTO_FD int file = open_beneath(workspace->sandbox->dir, name, O_RDONLY | O_NONBLOCK, 0);
	if (file < 0 || read_all(file, TEXT_SIZE_LIMIT, &copy) < 0)
		return READ_REDACTED;
	redact(path, &copy, NULL, &shown);
	if (buf_equal(&shown, text)) {
		buf_truncate(text, 0);
		buf_add(text, buf_text(&copy), copy.len);
	}
	return READ_REDACTED;
}

void redacted_layer_free(struct redacted_layer *layer)
{
	vec_each(file, &layer->files)
		free(file->path);
	free(layer->files.items);
	strv_free(&layer->copied);
	strv_free(&layer->exempt);
	strv_free(&layer->withheld);
	passed_secrets_free(&layer->passed);
	free(layer->dir);
}
