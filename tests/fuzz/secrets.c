/* The host's file and, after a NUL, the sandbox's, in each of the formats whose secrets are withheld. */
#include "config/secret_rule.h"
#include "fuzz.h"
#include "sync/secrets/redact.h"

static void try_format(const char *path, const struct buf *host, const struct buf *ours)
{
	AUTO(buf) shown = { 0 };
	bool has_secret = redact(path, host, NULL, &shown);
	assert(has_secret || buf_equal(&shown, host));
	if (redact_format_of(path) == FORMAT_GIT_LOG)
		return;

	AUTO(redacted_merge) untouched = { 0 };
	redact_merge(path, &shown, host, &shown, &untouched);
	assert(buf_equal(&untouched.content, host));

	AUTO(buf) reviewed = { 0 };
	buf_add(&reviewed, buf_text(ours), ours->len);
	redact_like(path, host, NULL, &reviewed);
	assert(has_secret || buf_equal(&reviewed, ours));
	redact_like(path, host, &(struct redact_keep){ .whole_file = true }, &reviewed);

	AUTO(redacted_merge) edited = { 0 };
	redact_merge(path, host, host, ours, &edited);
	assert(redact_format_of(path) != FORMAT_DOTENV || redact_has_placeholder(host) ||
	       !redact_has_placeholder(&edited.content));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	AUTO(buf) host = { 0 };
	AUTO(buf) ours = { 0 };
	size_t first = strnlen((const char *)data, len);
	buf_add(&host, data, first);
	buf_add(&ours, data + first + (first < len), len - first - (first < len));
	AUTO_FREE char *stripped = secret_rule_strip_logins(buf_text(&host));
	assert(!stripped || (secret_rule_matches_value(buf_text(&host)) && !secret_rule_matches_value(stripped)));
	secret_rule_matches(buf_text(&ours), buf_text(&host));
	try_format(".env", &host, &ours);
	try_format(".git/config", &host, &ours);
	try_format(".git/logs/HEAD", &host, &ours);
	return 0;
}
