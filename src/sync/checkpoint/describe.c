#include "sync/checkpoint/describe.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/sys/file.h"
#include "base/text.h"
#include "state/history.h"

enum { NAMED_IN_TEXT = 3, NAMED_IN_DETAILS = 20, MOST_COMMITS = 50 };

/* What the sandbox showed at a path, given its entry then, which may be NULL. */
static struct dir_entry version_of(const struct store *store, const struct manifest_entry *entry,
				   struct cursor *host, const char *path)
{
	if (entry)
		return (struct dir_entry){ store->files, entry->key.hex, entry->stat.mode };
	struct stat status = { 0 };
	struct dir_entry version = content_entry(host, path, 0);
	file_status(version.dir, version.name, &status);
	version.mode = status.st_mode;
	return version;
}

/* Whether there is none, or one that only keeps the sandbox on its own commit or shows the host's version. */
static bool is_no_work(const struct store *store, const struct manifest_entry *entry)
{
	struct digest digest;
	if (!entry || !(entry->base.behind || entry->base.synced) ||
	    synced_mode(entry->stat.mode) != synced_mode(entry->base.stat.mode))
		return !entry;
	if (!has_contents(entry->stat.mode) || !*entry->base.digest.hex)
		return !entry->stat.mode || entry->stat.mtime == entry->base.stat.mtime;
	return content_digest_entry((struct dir_entry){ store->files, entry->key.hex, entry->stat.mode },
				    &digest) == 0 &&
	       streq(digest.hex, entry->base.digest.hex);
}

/* The letter that a review would have, or 0. A directory counts only by the files in it. */
static int status_of(const struct store *store, const struct manifest_pair *pair, struct cursor *host)
{
	if ((pair->old && pair->old->kind == ENTRY_LEFT_OUT) || (pair->new && pair->new->kind == ENTRY_LEFT_OUT) ||
	    (pair->old && pair->new &&stat_data_is_unchanged(&pair->old->stat, &pair->new->stat)))
		return 0;
	if (is_no_work(store, pair->new) && is_no_work(store, pair->old))
		return 0;
	struct dir_entry old = version_of(store, pair->old, host, pair->path);
	struct dir_entry new = version_of(store, pair->new, host, pair->path);
	bool was_file = old.mode && !S_ISDIR(old.mode);
	bool is_file = new.mode && !S_ISDIR(new.mode);
	if (!was_file || !is_file)
		return was_file ? 'D' : is_file ? 'A' : 0;
	return synced_mode(old.mode) == synced_mode(new.mode) && content_same(old, new) > 0 ? 0 : 'M';
}

static void describe_files(const struct pending *layer, const struct store *store, const struct manifest *earlier,
			   const struct manifest *manifest, int64_t number)
{
	AUTO(cursor) host = CURSOR(layer->workspace.project);
	AUTO(strv) details = { 0 };
	AUTO(buf) text = { 0 };
	size_t count = 0;
	buf_printf(&text, "@%" PRId64, number);
	for (struct manifest_pair pair = { 0 }; manifest_next_pair(earlier, manifest, &pair);) {
		int status = sandbox_is_git_path(&layer->sandbox, pair.path) ? 0 : status_of(store, &pair, &host);
		if (status && count < NAMED_IN_TEXT)
			buf_printf(&text, "%s %c %s", count ? "," : "", status, pair.path);
		if (status && count++ < NAMED_IN_DETAILS)
			strv_take(&details, xasprintf("change=%c %s", status, pair.path));
	}
	if (count > NAMED_IN_TEXT)
		buf_printf(&text, " and %zu more", count - NAMED_IN_TEXT);
	strv_take(&details, xasprintf("checkpoint=%" PRId64, number));
	strv_take(&details, xasprintf("count=%zu", count));
	history_add(&layer->sandbox, "checkpoint", text.data, (const char *const *)details.items);
}

static void load_lines(const struct store *store, const struct manifest_entry *entry, size_t from,
		       struct strv *lines)
{
	AUTO(buf) log = { 0 };
	if (entry && S_ISREG(entry->stat.mode) &&
	    content_load((struct dir_entry){ store->files, entry->key.hex, S_IFREG }, &log) == 0 && from < log.len)
		strv_split(lines, log.data + from, log.len - from, '\n');
}

/* A line of a reflog is "OLD NEW NAME <MAIL> TIME ZONE\tcommit: SUBJECT". A restore brings back old ones. */
static bool describe_commit(const struct sandbox *sandbox, const char *line, int64_t since)
{
	enum { SHORT_ID = 7, LONGEST_ID = 64 };
	const char *id = strchrnul(line, ' ');
	const char *mail_end = strstr(line, "> ");
	const char *action = strchr(line, '\t');
	const char *subject = action ? strstr(action, ": ") : NULL;
	id += !!*id;
	int length = (int)MIN(strspn(id, "0123456789abcdef"), LONGEST_ID);
	if (length < SHORT_ID || !mail_end || !subject || strtoll(mail_end + 2, NULL, 10) < since ||
	    !(text_after(action, "\tcommit") || text_after(action, "\trevert") ||
	      text_after(action, "\tcherry-pick")))
		return false;
	AUTO_FREE char *text = xasprintf("%.*s %s", SHORT_ID, id, subject + 2);
	AUTO_FREE char *whole = xasprintf("commit=%.*s", length, id);
	history_add(sandbox, "commit", text, ARGV(whole));
	return true;
}

/* The log of a HEAD starts as a copy of the host's. */
static void describe_commits(const struct project *project, const struct pending *layer, const struct store *store,
			     const struct manifest *earlier, const struct manifest *manifest)
{
	size_t count = 0;
	vec_each(entry, &manifest->entries) {
		if (!text_ends_with(entry->path, "logs/HEAD") || !sandbox_is_git_path(&layer->sandbox, entry->path))
			continue;
		AUTO(strv) known = { 0 };
		AUTO(strv) lines = { 0 };
		load_lines(store, manifest_find(earlier, entry->path), 0, &known);
		load_lines(store, entry, (size_t)entry->base.stat.size, &lines);
		strv_sort(&known);
		vec_each(line, &lines)
			if (count < MOST_COMMITS && !strv_has_sorted(&known, *line))
				count += describe_commit(&project->files.sandbox, *line,
							 timespec_of(earlier->time).tv_sec - 1);
	}
}

void describe_checkpoint(const struct project *project, const struct store *store, const struct checkpoint *earlier,
			 const struct checkpoint *checkpoint, int64_t number)
{
	project_each_layer(layer, project)
		describe_commits(project, layer, store, checkpoint_layer(earlier, project, layer),
				 checkpoint_layer(checkpoint, project, layer));
	describe_files(&project->files, store, &earlier->files, &checkpoint->files, number);
}
