#include <errno.h>

#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "sync/files/baseline.h"
#include "sync/files/journal.h"
#include "sync/git/ref_transaction.h"
#include "unit.h"

static int load_baseline(int dir)
{
	AUTO(baseline) baseline = { 0 };
	return baseline_open(&baseline, dir);
}

static int load_steps(int dir)
{
	struct workspace workspace = { .sandbox = &(struct sandbox){ .dir = dir } };
	AUTO(journal) journal = JOURNAL_INIT;
	return journal_load(&journal, &workspace, ".");
}

static int load_transaction(int dir)
{
	AUTO(ref_transaction) transaction = { 0 };
	return ref_transaction_load(&transaction, dir);
}

#define BYTES(text) text, sizeof(text)

static const struct {
	const char *name;
	int (*load)(int dir);
	const char *record;
	size_t len;
} files[] = {
	{ "baseline", load_baseline, BYTES("1 100644 2 3 4 5 - src/main.c") },
	{ "steps", load_steps, BYTES("0 100644 1 2 3 0 0 0 0 src/main.c") },
	{ "ledger", load_transaction, BYTES("head\0/p/.git\0/p\0HEAD\0refs/heads/a\0refs/heads/main") },
};

/* What is left of its path would name another file. */
TEST_EACH(a_record_that_was_cut_short_is_damage, files)
{
	char path[] = "/tmp/agentwrap-unit.XXXXXX";
	ck_assert_ptr_nonnull(mkdtemp(path));
	AUTO_FD int dir = dir_open(AT_FDCWD, path);
	size_t refused = 0;
	bool accepted = false;
	for (size_t len = 1; len <= files[row].len; len++) {
		ck_assert_int_eq(file_replace(dir, files[row].name, files[row].record, len, false), 0);
		accepted = files[row].load(dir) >= 0;
		refused += !accepted && errno == EBADMSG;
	}
	tree_remove(AT_FDCWD, path);
	ck_assert(accepted);
	ck_assert_uint_eq(refused, files[row].len - 1);
}
