#include "sync/files/base_log.h"

#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "unit.h"

#define DIGEST "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

/* Each record's inode tells it from the others. A "|" stands for the NUL. */
static const struct {
	const char *log;
	int baseline; /* the inode in the baseline's record; 0 if it has none */
	int inode;    /* in the outcome; 0 if there is no base */
	bool known;
	bool has_digest;
} outcomes[] = {
	{ "", 0, 0 },
	{ "F1 100644 2 3 4 5 - dir/other|F1 100644 2 3 4 5 - dir.a|", 0, 0 },
	{ "F1 100644 2 3 4 5 - dir/a b|", 7, 2, true },
	{ "F1 100644 2 3 4 5 - dir/a b|F1 40755 9 0 0 0 - dir|F0 100644 6 3 4 5 - dir/a b|", 0, 6, false },
	{ "L1 100644 2 3 4 5 - dir/a b|L1 100644 6 3 4 5 - dir/a b|", 0, 2, true },
	{ "L1 100644 2 3 4 5 " DIGEST " dir/a b|", 7, 7, true },
	{ "L0 100644 2 3 4 5 - dir/a b|L1 100644 2 3 4 5 " DIGEST " dir/a b|", 0, 2, false },
	{ "C1 100644 2 3 4 5 " DIGEST " dir/a b|", 0, 0 },
	{ "C1 100644 7 3 4 5 " DIGEST " dir/a b|", 7, 7, true, true },
	{ "F1 100644 2 3 4 5 - dir/a b|C1 100644 2 3 4 6 " DIGEST " dir/a b|", 0, 2, true, false },
	{ "L1 100644 2 3 4 5 - dir/a b|V0 0 0 0 0 0 - dir/a b|", 7, 0 },
	{ "V0 0 0 0 0 0 - dir/a b|P1 100644 2 3 4 5 - dir/a b|E1 100644 6 3 4 5 " DIGEST " dir/a b|", 7, 2, true },
	{ "||garbage|F1 100644 2 3 4 5 - dir/a b|F1 100644 6 3 4 5 - dir/a b", 0, 2, true },
};

TEST_EACH(the_log_replaces_or_adds_to_a_base_by_the_kind_of_its_record, outcomes)
{
	char path[] = "/tmp/agentwrap-unit.XXXXXX";
	ck_assert_ptr_nonnull(mkdtemp(path));
	AUTO_FD int dir = dir_open(AT_FDCWD, path);
	AUTO_FREE char *log = xstrdup(outcomes[row].log);
	for (char *bar; (bar = strrchr(log, '|'));)
		*bar = '\0';
	AUTO(base_log_reader) bases = { 0 };
	ck_assert_int_eq(file_replace(dir, BASE_LOG, log, strlen(outcomes[row].log), false), 0);
	ck_assert_int_eq(base_log_reader_open(&bases, dir), 0);
	tree_remove(AT_FDCWD, path);

	struct base base = { .known = true, .stat = { outcomes[row].baseline, 3, 4, 5, S_IFREG | 0644 } };
	bool found =
		base_log_reader_apply(&bases, "dir/a b", &base, outcomes[row].baseline, &(struct base_checks){ 0 });
	ck_assert_uint_eq(found ? base.stat.inode : 0, outcomes[row].inode);
	ck_assert_int_eq(found && base.known, outcomes[row].known);
	ck_assert_int_eq(*base.digest.hex != '\0', outcomes[row].has_digest);
}
