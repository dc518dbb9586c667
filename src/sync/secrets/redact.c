#include "sync/secrets/redact.h"

#include "base/path.h"
#include "base/pattern.h"
#include "base/text.h"
#include "state/redacted.h"
#include "sync/secrets/dotenv.h"
#include "sync/secrets/git_files.h"

enum redact_format redact_format_of(const char *path)
{
	const char *name = path_name(path);
	if (redacted_is_dotenv_name(name))
		return FORMAT_DOTENV;
	if (streq(name, "FETCH_HEAD") ||
	    text_matches_any(path, ARGV("*logs/HEAD", "*logs/refs/heads/*", "*logs/refs/remotes/*"), 0))
		return FORMAT_GIT_LOG;
	return text_is_one_of(name, ARGV("config", "config.worktree")) ? FORMAT_GIT_CONFIG : FORMAT_DOTENV;
}

bool redact(const char *path, const struct buf *text, const struct redact_keep *keep, struct buf *out)
{
	enum redact_format format = redact_format_of(path);
	if (format == FORMAT_DOTENV)
		return dotenv_redact(text, keep, out);
	return format == FORMAT_GIT_CONFIG ? git_config_redact(text, out) : git_log_redact(text, out);
}

void redact_list_passed(const char *path, const struct buf *text, const struct redact_keep *keep,
			struct strv *secrets)
{
	enum redact_format format = redact_format_of(path);
	if (format == FORMAT_DOTENV)
		dotenv_list_passed(text, keep, secrets);
	else if (format == FORMAT_GIT_CONFIG && keep->whole_file)
		git_config_list_secrets(text, secrets);
}

void redact_in_place(const char *path, struct buf *text)
{
	AUTO(buf) real = *text;
	*text = (struct buf){ 0 };
	redact(path, &real, NULL, text);
}

void redact_like(const char *path, const struct buf *real, const struct redact_keep *keep, struct buf *text)
{
	AUTO(buf) out = { 0 };
	enum redact_format format = redact_format_of(path);
	bool keeps_all = keep && keep->whole_file;
	if (!keeps_all && (format == FORMAT_GIT_LOG || buf_equal(real, text)))
		redact(path, text, keep, &out);
	else if (format == FORMAT_GIT_LOG ||
		 !(format == FORMAT_DOTENV ? dotenv_redact_like(real, text, keep, &out)
					   : git_config_redact_like(real, text, keep, &out)))
		return;
	buf_free(text);
	*text = out;
	out = (struct buf){ 0 };
}

bool redact_has_placeholder(const struct buf *text)
{
	return memmem(buf_text(text), text->len, PLACEHOLDER, strlen(PLACEHOLDER)) != NULL;
}

void redact_merge(const char *path, const struct buf *base, const struct buf *host, const struct buf *ours,
		  struct redacted_merge *merge)
{
	if ((redact_format_of(path) == FORMAT_DOTENV ? dotenv_merge : git_config_merge)(base, host, ours, merge))
		return;
	redacted_merge_free(merge);
	buf_add(&merge->content, buf_text(host), host->len);
	AUTO(buf) shown = { 0 };
	redact(path, host, NULL, &shown);
	merge->leaves_out = !buf_equal(&shown, ours);
}

void redacted_merge_free(struct redacted_merge *merge)
{
	buf_free(&merge->content);
	strv_free(&merge->left_names);
	*merge = (struct redacted_merge){ 0 };
}
