#include "state/latest_run.h"

#include <errno.h>

#include "state/reviews.h"

/* Strings that end in NUL, each after the letter of its list. */
#define RECORD "run"
#define LETTERS "dpocg"
#define LISTS(run)                                                                                    \
	{                                                                                             \
		&(run)->cwd, &(run)->projects, &(run)->options, &(run)->command, &(run)->later_grants \
	}

int latest_run_write(const struct sandbox *sandbox, const struct latest_run *run)
{
	const struct strv *lists[] = LISTS(run);
	AUTO(buf) packed = { 0 };
	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		vec_each(item, lists[i]) {
			buf_add(&packed, &LETTERS[i], 1);
			buf_add(&packed, *item, strlen(*item) + 1);
		}
	AUTO(buf) old = { 0 };
	if (reviews_read(sandbox, RECORD, &old) == 0 && old.len == packed.len &&
	    memcmp(buf_text(&old), buf_text(&packed), old.len) == 0)
		return 0;
	return reviews_write(sandbox, RECORD, packed.data, packed.len);
}

void latest_run_forget(const struct sandbox *sandbox)
{
	reviews_forget(sandbox, RECORD);
}

int latest_run_read(const struct sandbox *sandbox, struct latest_run *run)
{
	struct strv *lists[] = LISTS(run);
	AUTO(buf) packed = { 0 };
	AUTO(strv) items = { 0 };
	if (reviews_read(sandbox, RECORD, &packed) < 0)
		return -1;
	strv_split(&items, buf_text(&packed), packed.len, '\0');
	errno = EBADMSG;
	vec_each(item, &items) {
		const char *letter = **item ? strchr(LETTERS, **item) : NULL;
		if (!letter || (*letter == 'g' && !(*item)[1]))
			return -1;
		strv_add(lists[strcspn(LETTERS, (char[]){ *letter, 0 })], *item + 1);
	}
	return run->cwd.len == 1 && run->projects.len && !packed.data[packed.len - 1] ? 0 : -1;
}

void latest_run_free(struct latest_run *run)
{
	struct strv *lists[] = LISTS(run);
	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		strv_free(lists[i]);
}
