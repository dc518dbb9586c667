/*
 * The files of a sandbox's directory. The first line names one, and the rest is its contents. What is accepted must
 * read the same once it is written back, and a record that was cut short is not to be acted on.
 */
#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "fuzz.h"
#include "state/rootfs_record.h"
#include "sync/files/base_log.h"
#include "sync/files/journal.h"
#include "sync/git/import_records.h"
#include "sync/git/ref_transaction.h"

static struct sandbox sandbox = SANDBOX_INIT;

/* Takes the place of the C library's, which would leave time for few inputs. */
int fsync(int fd)
{
	return 0;
}

int fdatasync(int fd)
{
	return 0;
}

static void must(int result)
{
	assert(result >= 0);
}

static void remove_sandbox(void)
{
	tree_remove(AT_FDCWD, sandbox.path);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *temporary = getenv("TMPDIR");
	sandbox.path = path_join(temporary ? temporary : "/tmp", "agentwrap-fuzz.XXXXXX");
	if (!mkdtemp(sandbox.path))
		abort();
	must(sandbox.dir = dir_open(AT_FDCWD, sandbox.path));
	return atexit(remove_sandbox);
}

static bool is_cut_short(const struct buf *contents)
{
	return contents->len && contents->data[contents->len - 1];
}

static bool same_stat_data(const struct stat_data *a, const struct stat_data *b)
{
	return a->mode == b->mode && a->inode == b->inode && a->size == b->size && a->mtime == b->mtime &&
	       a->ctime == b->ctime;
}

static void try_baseline(const struct buf *contents)
{
	AUTO(baseline) first = { 0 };
	AUTO(baseline) copied = { 0 };
	AUTO(baseline) second = { 0 };
	AUTO(baseline_draft) draft = baseline_draft_of(&copied, sandbox.dir);
	int result = baseline_open(&copied, sandbox.dir);
	for (; result == 0 && copied.path; result = baseline_advance(&copied))
		must(baseline_draft_add(&draft, copied.path, &copied.base));
	if (result < 0) {
		assert(errno == EBADMSG && !copied.path);
		return;
	}
	assert(!is_cut_short(contents));

	must(baseline_open(&first, sandbox.dir));
	must(baseline_draft_commit(&draft));
	must(baseline_open(&second, sandbox.dir));
	for (; first.path; must(baseline_advance(&first)), must(baseline_advance(&second))) {
		assert(same_text(first.path, second.path) && same_stat_data(&first.base.stat, &second.base.stat));
		assert(first.base.known == second.base.known && first.base.from_head == second.base.from_head);
		assert(streq(first.base.digest.hex, second.base.digest.hex));
	}
	assert(!second.path);
}

static bool same_step(const struct change *a, const struct change *b)
{
	return streq(a->path, b->path) && same_stat_data(&a->host, &b->host) &&
	       same_stat_data(&a->ours, &b->ours) && a->host_is_base == b->host_is_base &&
	       a->partial == b->partial && a->internal == b->internal && a->merged == b->merged;
}

static bool try_journal(void)
{
	struct workspace workspace = { .sandbox = &sandbox };
	AUTO(journal) first = JOURNAL_INIT;
	AUTO(journal) second = JOURNAL_INIT;
	if (journal_load(&first, &workspace, ".") < 0) {
		assert(errno == EBADMSG);
		return false;
	}
	must(journal_write_steps(&first));
	must(journal_set_phase(&first, first.phase));
	must(journal_load(&second, &workspace, "."));
	assert(first.phase == second.phase && first.engine == second.engine && first.tag == second.tag);
	assert(first.whole == second.whole && first.disposable == second.disposable);
	assert(first.applied == second.applied && first.steps.len == second.steps.len);
	for (size_t i = 0; i < first.steps.len; i++)
		assert(*first.steps.items[i].path && same_step(&first.steps.items[i], &second.steps.items[i]));
	return true;
}

static void try_phase(const struct buf *contents)
{
	try_journal();
}

static void try_steps(const struct buf *contents)
{
	bool accepted = try_journal();
	assert(!accepted || !is_cut_short(contents));
}

static void try_transaction(const struct buf *contents)
{
	enum { FIELDS = 6 };
	AUTO(ref_transaction) transaction = { 0 };
	AUTO(buf) saved = { 0 };
	if (ref_transaction_load(&transaction, sandbox.dir) < 0) {
		assert(errno == EBADMSG);
		return;
	}
	must(ref_transaction_save(&transaction, sandbox.dir));
	must(file_read(sandbox.dir, "ledger", SIZE_MAX, &saved));
	assert(transaction.fields.len % FIELDS == 0 && same_bytes(&saved, contents->data, contents->len));
}

static void try_imports(const struct buf *contents)
{
	AUTO(import_records) first = { 0 };
	AUTO(import_records) second = { 0 };
	AUTO(error) err = { 0 };
	import_records_load(&first, &sandbox);
	import_records_each(record, &first) {
		const char *tip = record[IMPORTED_TIP];
		assert(*record[IMPORTED_MERGED]
			       ? import_records_is_merged(&first, tip)
			       : import_records_waiting_branch(&first, tip) && import_records_any_waiting(&first));
	}
	must(import_records_save(&first, &sandbox, &err));
	import_records_load(&second, &sandbox);
	assert(same_lists(&first.fields, &second.fields));
}

static void try_rootfs_record(const struct buf *contents)
{
	AUTO(strv) first = { 0 };
	AUTO(strv) second = { 0 };
	AUTO(error) err = { 0 };
	rootfs_record_read(&sandbox, &first);
	assert(first.len >= ROOTFS_RECORD_SIDECARS);
	strv_add(&first, "another sidecar");
	must(rootfs_record_write(&sandbox, &first, &err));
	rootfs_record_read(&sandbox, &second);
	assert(same_lists(&first, &second));
}

/* The daemon writes this one. Whatever it holds is read, and each record can be asked for. */
static void try_base_log(const struct buf *contents)
{
	AUTO(base_log_reader) bases = { 0 };
	must(base_log_reader_open(&bases, sandbox.dir));
	vec_each(logged, &bases.records) {
		struct base base = { 0 };
		base_log_reader_apply(&bases, logged->path, &base, true, &(struct base_checks){ 0 });
		assert(strlen(base.digest.hex) % (sizeof(base.digest.hex) - 1) == 0);
	}
	assert(bases.next == bases.records.len);
}

static const struct {
	const char *name;
	void (*try)(const struct buf *contents);
} files[] = { { "baseline", try_baseline },  { "phase", try_phase },     { "steps", try_steps },
	      { "ledger", try_transaction }, { "imports", try_imports }, { "root", try_rootfs_record },
	      { BASE_LOG, try_base_log } };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	AUTO(buf) input = { 0 };
	input_records(data, len, &input);
	size_t skip = strlen(input.data) + 1;
	for (size_t i = 0; i < ARRAY_LEN(files) && skip <= len; i++) {
		if (!streq(input.data, files[i].name))
			continue;
		must(file_replace(sandbox.dir, files[i].name, input.data + skip, len - skip, false));
		files[i].try(&(struct buf){ input.data + skip, len - skip });
		must(file_remove(sandbox.dir, files[i].name));
		must(file_remove(sandbox.dir, "phase"));
		must(file_remove(sandbox.dir, "steps"));
	}
	return 0;
}
