#include "sync/secrets/compare.h"

#include <errno.h>

#include "base/sys/file.h"
#include "base/text.h"
#include "base/words.h"
#include "state/redacted.h"
#include "sync/secrets/dotenv.h"
#include "sync/secrets/history.h"
#include "sync/secrets/redact.h"
#include "sync/secrets/search.h"

/* What is too large is like what is not text: it is withheld whole, and never merged. */
static int load(const struct node *node, const struct side *side, struct buf *text)
{
	if (!S_ISREG(side->stat.mode))
		return 0;
	if (side->stat.size <= SMALL_FILE_LIMIT)
		return content_load(walk_entry(node, side), text);
	buf_add(text, "", 1);
	return 0;
}

static bool load_base(const struct workspace *workspace, const struct node *node, const struct buf *host,
		      struct buf *text)
{
	const struct base *base = &node->base;
	if (base->known && !base->stat.mode)
		return true;
	bool is_hosts = base->known && stat_data_is_unchanged(&base->stat, &node->host.stat);
	if (!is_hosts && base->known && baseline_load_content(workspace->sandbox->dir, &base->digest, text) == 0)
		return true;
	buf_free(text);
	buf_add(text, buf_text(host), host->len);
	return is_hosts;
}

/* A log is never written to the host, which only has to be recognised as the base of the copy. */
static int compare_log(const struct node *node)
{
	AUTO(buf) host = { 0 };
	if (!node->base.redacted || !S_ISREG(node->host.stat.mode) ||
	    content_load(walk_entry(node, &node->host), &host) < 0)
		return NOT_REDACTED;
	redact_in_place(node->path, &host);
	return streq(content_digest(&host).hex, node->base.digest.hex) ? OUTCOME_CLEAN : NOT_REDACTED;
}

/* NULL if there are none. */
static char *phrase_of(struct strv *names)
{
	enum { SPELLED_OUT = 8 };
	strv_sort_unique(names);
	if (names->len <= SPELLED_OUT)
		return names->len ? words_join(names, ", ") : NULL;
	AUTO_FREE char *first = words_join(&(struct strv){ names->items, SPELLED_OUT }, ", ");
	return xasprintf("%s and %zu more", first, names->len - SPELLED_OUT);
}

static int merge(const struct workspace *workspace, const struct node *node, const struct buf *host,
		 const struct buf *ours, struct merged_file *merged)
{
	AUTO(buf) base = { 0 };
	AUTO(redacted_merge) result = { 0 };
	bool has_base = load_base(workspace, node, host, &base);
	redact_merge(node->path, &base, host, ours, &result);
	mode_t own = node->ours.stat.mode;
	mode_t hosts = S_ISREG(node->host.stat.mode) ? node->host.stat.mode : own;
	mode_t was = S_ISREG(node->base.stat.mode) ? node->base.stat.mode : hosts;
	AUTO(buf) shown = { 0 };
	redact(node->path, host, NULL, &shown);
	*merged = (struct merged_file){ .content = result.content,
					.has_content = true,
					.mode = three_way_mode(was, hosts, own),
					.is_redacted = true,
					.only_ours = was == hosts &&
						     (buf_equal(&base, host) || buf_equal(&base, &shown)),
					.leaves_out = result.leaves_out,
					.left_names = phrase_of(&result.left_names) };
	result.content = (struct buf){ 0 };
	bool is_blocked = node->host.stat.mode && !S_ISREG(node->host.stat.mode);
	if (!buf_equal(&merged->content, host) || merged->mode != synced_mode(hosts))
		return result.conflicts || !has_base || is_blocked ? OUTCOME_CONFLICT : OUTCOME_CLEAN;
	if (result.leaves_out)
		merged->waiting = "it would change a secret that was withheld, or bring its placeholder; "
				  "make that edit on the host";
	return result.leaves_out ? OUTCOME_CLEAN : OUTCOME_NONE;
}

int compare_redacted(const struct workspace *workspace, const struct node *node, struct merged_file *merged)
{
	/* The placeholder gives a copy away whatever has become of the records. */
	bool may_be_copy = redacted_is_dotenv_name(node->name) ||
			   (S_ISREG(node->host.stat.mode) && streq(node->name, "config") &&
			    (redacted_is_in_git_directory(node->path) ||
			     (!node->parent->parent && file_exists(node->host.parent, "HEAD"))));
	if (!node->base.redacted && !(may_be_copy && S_ISREG(node->ours.stat.mode)))
		return NOT_REDACTED;
	if (redact_format_of(node->path) == FORMAT_GIT_LOG)
		return compare_log(node);

	AUTO(buf) host = { 0 };
	AUTO(buf) ours = { 0 };
	AUTO(buf) shown = { 0 };
	if (load(node, &node->host, &host) < 0 || load(node, &node->ours, &ours) < 0)
		return -1;
	bool has_secrets = node->base.redacted && redact(node->path, &host, NULL, &shown);
	if (node->unseen || (!has_secrets && !redact_has_placeholder(&ours)))
		return NOT_REDACTED;
	if (S_ISREG(node->ours.stat.mode) && node->host.stat.size <= SMALL_FILE_LIMIT)
		return merge(workspace, node, &host, &ours, merged);
	*merged = (struct merged_file){ .is_redacted = true,
					.waiting = "it holds secrets that were withheld; change it on the host" };
	return OUTCOME_CLEAN;
}

static int read_small(int root, const char *path, struct buf *text)
{
	AUTO_FD int file = open_beneath(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	return file < 0 ? -1 : read_all(file, SMALL_FILE_LIMIT, text);
}

static bool has_secrets(int project, const char *path)
{
	AUTO(buf) text = { 0 };
	AUTO(buf) shown = { 0 };
	return read_small(project, path, &text) < 0 ? errno == EFBIG : redact(path, &text, NULL, &shown);
}

/* For a regular file. */
static bool is_withheld_dotenv(struct host_rules *rules, const char *path)
{
	return search_is_ignored(rules, path) && has_secrets(rules->workspace.project, path) &&
	       !host_rules_track(rules, path);
}

/* A file that git tracks, and that has no secret, loses nothing by it. */
static bool brings_placeholder(struct host_rules *rules, int upper, const struct change *change)
{
	AUTO(buf) ours = { 0 };
	AUTO(buf) host = { 0 };
	if (!S_ISREG(change->ours.mode) || change->ours.size > SMALL_FILE_LIMIT ||
	    read_small(upper, change->path, &ours) < 0 || !redact_has_placeholder(&ours))
		return false;
	read_small(rules->workspace.project, change->path, &host);
	AUTO(buf) shown = { 0 };
	return !redact_has_placeholder(&host) &&
	       (dotenv_redact(&host, NULL, &shown) || !host_rules_track(rules, change->path));
}

void secrets_mark_changes(struct pending *layer, const struct ignoring *ignoring)
{
	AUTO(host_rules) rules = { 0 };
	if (ignoring)
		host_rules_open(&rules, &layer->workspace, ignoring);
	vec_each(change, &layer->changes) {
		const char *path = change->path;
		bool is_dotenv = ignoring && redacted_is_dotenv(layer->workspace.project, path);
		bool is_config = (!ignoring || redacted_is_in_git_directory(path)) &&
				 redact_format_of(path) == FORMAT_GIT_CONFIG;
		if (change->redacted || !S_ISREG(change->host.mode)) {
			change->has_secrets = change->redacted;
			continue;
		}
		change->has_secrets = is_dotenv ? is_withheld_dotenv(&rules, path)
						: is_config && has_secrets(layer->workspace.project, path);
		if (ignoring && !change->waiting && !change->ignored && !redacted_is_in_git_directory(path) &&
		    brings_placeholder(&rules, layer->workspace.upper, change))
			change->waiting = "it would replace your file with one that has " PLACEHOLDER
					  " for a secret; make that edit on the host";
	}
}

/* Whether a file whose secrets are withheld lies at path, which has that redacted_depth(), or below it. */
static bool has_withheld_within(const struct workspace *workspace, const struct ignoring *ignoring,
				const char *path, int depth)
{
	struct stat status;
	if (depth > DOTENV_DEPTH || file_status(workspace->project, path, &status) < 0)
		return false;
	if (S_ISREG(status.st_mode) &&
	    (redacted_is_dotenv_name(path_name(path)) || history_was_ignored(workspace->sandbox, path))) {
		AUTO(host_rules) rules = { 0 };
		host_rules_open(&rules, workspace, ignoring);
		return is_withheld_dotenv(&rules, path);
	}
	AUTO(strv) names = { 0 };
	AUTO_FD int dir = S_ISDIR(status.st_mode) && depth < DOTENV_DEPTH
				  ? open_beneath(workspace->project, path, O_RDONLY | O_DIRECTORY, 0)
				  : -1;
	if (dir >= 0)
		dir_list(dir, &names);
	vec_each(name, &names) {
		AUTO_FREE char *below = path_join(path, *name);
		if (has_withheld_within(workspace, ignoring, below, depth + 1))
			return true;
	}
	return false;
}

bool secrets_would_be_replaced(const struct workspace *workspace, const struct ignoring *ignoring, const char *path,
			       mode_t mode)
{
	int project = workspace->project;
	for (const char *end = path; (end = strchr(end, '/')); end++) {
		AUTO_FREE char *above = xstrndup(path, (size_t)(end - path));
		if (redacted_is_dotenv(project, above) &&
		    has_withheld_within(workspace, ignoring, above, DOTENV_DEPTH))
			return true;
	}
	/* A submodule leaves a directory as it is. */
	return (S_ISREG(mode) || S_ISLNK(mode) || redacted_is_dotenv(project, path)) &&
	       file_exists(project, path) &&
	       has_withheld_within(workspace, ignoring, path, redacted_depth(project, path));
}
