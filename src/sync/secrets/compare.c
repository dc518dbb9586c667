#include "sync/secrets/compare.h"

#include "base/sys/file.h"
#include "base/text.h"
#include "state/redacted.h"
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
	*merged = (struct merged_file){ .content = result.content,
					.has_content = true,
					.mode = three_way_mode(was, hosts, own),
					.is_redacted = true,
					.leaves_out = result.leaves_out };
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

static bool has_secrets(int project, const char *path)
{
	AUTO(buf) text = { 0 };
	AUTO(buf) shown = { 0 };
	AUTO_FD int file = open_beneath(project, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	return file >= 0 && (read_all(file, SMALL_FILE_LIMIT, &text) < 0 || redact(path, &text, NULL, &shown));
}

void secrets_mark_changes(struct pending *layer, const struct ignoring *ignoring)
{
	AUTO(host_rules) rules = { 0 };
	if (ignoring)
		host_rules_open(&rules, &layer->workspace, ignoring);
	vec_each(change, &layer->changes) {
		const char *path = change->path;
		bool is_dotenv = ignoring && redacted_is_dotenv(path);
		bool is_config = (!ignoring || redacted_is_in_git_directory(path)) &&
				 redact_format_of(path) == FORMAT_GIT_CONFIG;
		if (change->redacted || !S_ISREG(change->host.mode))
			change->has_secrets = change->redacted;
		else if (is_dotenv ? search_is_ignored(&rules, path) : is_config)
			change->has_secrets = has_secrets(layer->workspace.project, path) &&
					      !(is_dotenv && host_rules_track(&rules, path));
	}
}
