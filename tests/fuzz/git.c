/* A config that a sandbox wrote, and the same bytes as what git prints about its index. No git is run. */
#include "fuzz.h"
#include "sync/git/gitconfig.h"
#include "sync/git/intent_to_add.h"

static struct buf printed; /* by diff-index and diff-tree; after a "|", by ls-files */
static struct buf instructions;

int git_list(const struct git *git, const char *const *args, const struct buf *input, char separator,
	     struct strv *fields, struct error *err)
{
	const char *bar = memchr(printed.data, '|', printed.len);
	size_t first = bar ? (size_t)(bar - printed.data) : printed.len;
	if (!streq(args[0], "ls-files"))
		strv_split(fields, printed.data, first, separator);
	else if (bar)
		strv_split(fields, bar + 1, printed.len - first - 1, separator);
	return 0;
}

int git_run(const struct git *git, const char *const *args, const struct buf *input, struct buf *out,
	    struct error *err)
{
	buf_add(&instructions, input->data, input->len);
	return 0;
}

int intent_to_add_apply(const struct git *git, const struct index_diff *differences, struct error *err)
{
	vec_each(entry, differences)
		assert(!intent_to_add_is_marked(entry->new));
	return 0;
}

static void add_quoted(struct buf *out, const char *text, const char *end)
{
	buf_puts(out, "\"");
	for (; text < end; text++)
		buf_printf(out, "%s%c", strchr("\"\\\n", *text) ? "\\" : "", *text == '\n' ? 'n' : *text);
	buf_puts(out, "\"");
}

static void add_entry(struct buf *out, const struct gitconfig_entry *entry)
{
	const char *first = entry->key + strspn(entry->key, LOWER_CASE DIGITS "-");
	const char *last = strrchr(entry->key, '.');
	assert(*first == '.' && last[1] && consists_of(last + 1, LOWER_CASE DIGITS "-"));
	if (last > entry->key) {
		buf_printf(out, "[%.*s%s", (int)(first - entry->key), entry->key, first < last ? " " : "");
		if (first < last)
			add_quoted(out, first + 1, last);
		buf_puts(out, "]\n");
	}
	buf_printf(out, "%s = ", last + 1);
	add_quoted(out, entry->value, strchr(entry->value, '\0'));
	buf_puts(out, "\n");
}

/* Merged into a host's config that was empty too, the entries read the same, or not at all. */
static void try_merge(const struct buf *text, const struct gitconfig *ours)
{
	AUTO(buf) merged = { 0 };
	AUTO(gitconfig) result = { 0 };
	if (!gitconfig_merge(&(struct buf){ 0 }, &(struct buf){ 0 }, text, &merged) ||
	    !gitconfig_parse(&result, &merged))
		return;
	assert(result.len <= ours->len);
	vec_each(entry, &result)
		assert(gitconfig_value(ours, entry->key));
}

/* Written out in the plainest form, the entries read the same. */
static void try_config(const uint8_t *data, size_t len)
{
	AUTO(buf) text = { 0 };
	AUTO(buf) plain = { 0 };
	AUTO(gitconfig) first = { 0 };
	AUTO(gitconfig) second = { 0 };
	buf_add(&text, data, len);
	if (!gitconfig_parse(&first, &text))
		return;
	assert(!memchr(data, '\0', len));
	try_merge(&text, &first);
	vec_each(entry, &first)
		add_entry(&plain, entry);
	bool accepted = gitconfig_parse(&second, &plain);
	assert(accepted && first.len == second.len);
	for (size_t i = 0; i < first.len; i++)
		assert(streq(first.items[i].key, second.items[i].key) &&
		       streq(first.items[i].value, second.items[i].value));
	assert(!first.len || gitconfig_value(&first, vec_last(&first)->key) == vec_last(&first)->value);
}

/* Its id becomes an argument of git's. */
static bool is_side(const char *side)
{
	const char *id = side + strspn(side, "01234567");
	return !*side || (id > side && *id == ' ' && id[1] && consists_of(id + 1, DIGITS "abcdef"));
}

/* The host's index is touched only at the paths that were listed. */
static void check_instructions(const struct index_diff *differences)
{
	AUTO(strv) lines = { 0 };
	strv_split(&lines, buf_text(&instructions), instructions.len, '\0');
	buf_free(&instructions);
	vec_each(line, &lines) {
		const char *tab = strchr(*line, '\t');
		assert(tab && index_diff_find(differences, tab + 1));
	}
}

static void try_index(void)
{
	struct git git = { 0 };
	AUTO(index_diff) between = { 0 };
	AUTO(index_diff) staged = { 0 };
	AUTO(error) err = { 0 };
	if (!succeeded(index_diff_commits(&git, "old", "new", &between, &err), &err))
		return;
	vec_each(difference, &between)
		assert(index_diff_find(&between, difference->path) && is_side(difference->old) &&
		       is_side(difference->new));

	bool done = succeeded(index_diff_to_tree(&git, "tree", &staged, &err), &err) &&
		    succeeded(index_apply(&git, &staged, &err), &err) &&
		    succeeded(index_revert(&git, &between, &err), &err);
	assert(done && staged.len == between.len);
	check_instructions(&between);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	try_config(data, len);
	input_records(data, len, &printed);
	try_index();
	buf_free(&printed);
	return 0;
}
