#include "sync/git/position.h"

#include <limits.h>
#include <time.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/history.h"
#include "sync/files/stat_data.h"
#include "sync/git/command.h"
#include "sync/git/refs.h"

#define FIELDS(of)                                                                                           \
	{                                                                                                    \
		&(of)->seen.branch, &(of)->seen.id, &(of)->operation, &(of)->left.branch, &(of)->left.id,    \
			&(of)->own.branch, &(of)->own.id, &(of)->unsettled, &(of)->mixed, &(of)->has_worked, \
			&(of)->checked_out, &(of)->left_tip                                                  \
	}

static char *copy_or_null(const char *text)
{
	return text && *text ? xstrdup(text) : NULL;
}

void head_set(struct head *head, const char *branch, const char *id)
{
	struct head copy = { copy_or_null(branch), copy_or_null(id) };
	head_free(head);
	*head = copy;
}

bool head_is_same(const struct head *a, const struct head *b)
{
	return same_text(a->branch, b->branch) && same_text(a->id, b->id);
}

void head_free(struct head *head)
{
	replace_text(&head->branch, NULL);
	replace_text(&head->id, NULL);
}

void position_load(struct position *position, const struct sandbox *sandbox)
{
	char **fields[] = FIELDS(position);
	AUTO(strv) list = { 0 };
	position_free(position);
	if (sandbox->dir < 0 || file_read_list(sandbox->dir, POSITION, &list) < 0 || list.len < ARRAY_LEN(fields))
		return;
	for (size_t i = 0; i < ARRAY_LEN(fields); i++)
		*fields[i] = copy_or_null(list.items[i]);
	for (size_t i = ARRAY_LEN(fields); i < list.len; i++)
		if (*list.items[i])
			strv_add(*list.items[i] == 'f' ? &position->followed : &position->given, list.items[i] + 1);
	if (position_is_behind(position) && !(position->own.id && position->seen.id && position->checked_out))
		position_free(position);
}

static void pack(const struct position *position, struct buf *out)
{
	AUTO(strv) list = { 0 };
	char *const *fields[] = FIELDS(position);
	for (size_t i = 0; i < ARRAY_LEN(fields); i++)
		strv_add(&list, *fields[i] ? *fields[i] : "");
	vec_each(path, &position->followed)
		strv_take(&list, xasprintf("f%s", *path));
	vec_each(path, &position->given)
		strv_take(&list, xasprintf("g%s", *path));
	strv_pack(&list, '\0', out);
}

static void record_change(const struct position *position, const struct sandbox *sandbox)
{
	bool is_behind = position_is_behind(position);
	const struct head *head = is_behind ? &position->own : &position->seen;
	AUTO_FREE char *text =
		head->id ? xasprintf("%s %s at %.7s", is_behind ? "stays on" : "the host, on",
				     head->branch ? refs_short_name(head->branch) : "a detached HEAD", head->id)
			 : xstrdup("the host");
	history_add(sandbox, is_behind ? "behind" : "following", text, NULL);
}

int position_save(const struct position *position, const struct sandbox *sandbox, struct error *err)
{
	AUTO(position) stored = { 0 };
	AUTO(buf) old = { 0 };
	AUTO(buf) new = { 0 };
	position_load(&stored, sandbox);
	pack(&stored, &old);
	pack(position, &new);
	if (!buf_equal(&old, &new) &&
	    file_replace(sandbox->dir, POSITION, new.data, new.len, position_is_behind(position)) < 0)
		return fail_errno(err, "cannot write %s/" POSITION, sandbox->path);
	if (!sandbox->original && position_is_behind(position) != position_is_behind(&stored))
		record_change(position, sandbox);
	return 0;
}

static char *read_line(const char *dir, const char *name)
{
	AUTO_FREE char *path = path_join(dir, name);
	AUTO_FREE char *text = file_read_text(AT_FDCWD, path);
	return text ? xstrdup(text_trim(text)) : NULL;
}

/* It searches the text, since parsing every ref of a large repository would slow the start down. */
static char *read_packed(const char *common, const char *branch)
{
	AUTO(buf) text = { 0 };
	AUTO_FREE char *path = path_join(common, "packed-refs");
	AUTO_FREE char *ending = xasprintf(" %s\n", branch);
	const char *end = file_read(AT_FDCWD, path, (size_t)-1, &text) < 0 ? NULL : strstr(buf_text(&text), ending);
	const char *start = end;
	while (start && start > text.data && start[-1] != '\n')
		start--;
	return end ? xstrndup(start, (size_t)(end - start)) : NULL;
}

char *position_read_branch(const struct gitdir_location *location, const char *branch)
{
	AUTO_FREE char *id = branch ? read_line(location->common, branch) : NULL;
	if (branch && !id)
		id = read_packed(location->common, branch);
	return id && git_is_id(id) ? take_ptr(&id) : NULL;
}

void position_look(struct position *position, const struct gitdir_location *location)
{
	if (!location->own)
		return;
	AUTO_FREE char *head = read_line(location->own, "HEAD");
	const char *branch = head ? text_after(head, "ref: ") : NULL;
	AUTO_FREE char *id = branch ? position_read_branch(location, branch) : copy_or_null(head);
	head_set(&position->seen, branch, id && git_is_id(id) ? id : NULL);
	replace_text(&position->operation, copy_or_null(gitdir_location_operation(location->own)));
}

bool position_saw_same(const struct position *a, const struct position *b)
{
	return head_is_same(&a->seen, &b->seen) && same_text(a->operation, b->operation);
}

void position_take_seen(struct position *position, const struct position *from)
{
	head_set(&position->seen, from->seen.branch, from->seen.id);
	replace_text(&position->operation, copy_or_null(from->operation));
}

bool position_host_has_moved(const struct sandbox *sandbox, const struct gitdir_location *location)
{
	AUTO(position) recorded = { 0 };
	AUTO(position) now = { 0 };
	position_load(&recorded, sandbox);
	position_look(&now, location);
	AUTO_FREE char *left_tip = now.seen.id ? position_read_branch(location, recorded.left.branch) : NULL;
	return now.seen.id && !(position_saw_same(&recorded, &now) && same_text(left_tip, recorded.left_tip));
}

int64_t position_host_moved_at(const struct gitdir_location *location)
{
	struct stat status;
	AUTO_FREE char *log = path_join(location->own, "logs/HEAD");
	return stat(log, &status) == 0 ? nanoseconds(status.st_mtim) : INT64_MAX;
}

static bool was_written_within(int dir, const char *name, int64_t milliseconds, struct stat *status)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	return file_status(dir, name, status) == 0 && status->st_mode &&
	       llabs(nanoseconds(now) - nanoseconds(status->st_ctim)) < milliseconds * 1000000;
}

/*
 * Git holds the index's lock while it writes the files, and fills it only then; a commit that waits in its editor
 * has a full one. HEAD moves a moment after the index. A lock that is very old was left by a crash.
 */
bool position_host_is_moving(const struct gitdir_location *location)
{
	enum { LOCK_MILLISECONDS = 120000, GAP_MILLISECONDS = 30 };
	struct stat status;
	AUTO_FD int dir = location->own ? dir_open(AT_FDCWD, location->own) : -1;
	return (was_written_within(dir, "index.lock", LOCK_MILLISECONDS, &status) && !status.st_size) ||
	       was_written_within(dir, "HEAD.lock", LOCK_MILLISECONDS, &status) ||
	       was_written_within(dir, "index", GAP_MILLISECONDS, &status);
}

char *position_describe(const struct position *position, const char *label)
{
	const struct head *own = &position->own;
	if (!position_is_behind(position))
		return NULL;
	return xasprintf("the host's checkout has moved, and %s stays on %.*s; --update brings it along", label,
			 own->branch ? NAME_MAX : 7, own->branch ? refs_short_name(own->branch) : own->id);
}

void position_free(struct position *position)
{
	char **fields[] = FIELDS(position);
	for (size_t i = 0; i < ARRAY_LEN(fields); i++)
		replace_text(fields[i], NULL);
	strv_free(&position->followed);
	strv_free(&position->given);
}
