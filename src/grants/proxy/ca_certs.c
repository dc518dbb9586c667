#include "grants/proxy/ca_certs.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"

enum { BUNDLE_LIMIT = 16 << 20 };

static const char *const variables[] = {
	"SSL_CERT_FILE",       "SSL_CERT_DIR",
	"CURL_CA_BUNDLE",      "REQUESTS_CA_BUNDLE",
	"NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO",
	"GIT_SSL_CAPATH",      "PIP_CERT",
	"npm_config_cafile",   "CARGO_HTTP_CAINFO",
	"AWS_CA_BUNDLE",       "DENO_CERT",
	"NIX_SSL_CERT_FILE",   NULL,
};

static bool is_shown(const struct facts *facts, const char *path)
{
	vec_each(mount, &facts->mounts)
		if (path_within(path, mount->dest) && (mount->linked || streq(mount->source, mount->dest)))
			return true;
	return facts_writable_root(facts, path) != NULL;
}

/* A variable is no grant, so the file must hold certificates and no key. */
static int show_file(struct grant_context *context, const char *path, struct origin origin, struct error *err)
{
	AUTO(resolved) found = { 0 };
	if (resolve(path, &found) < 0 || found.type != S_IFREG)
		return 0;
	/* Below a mount, a link is there already and only lacks its target. */
	const char *place = is_shown(context->facts, path) ? found.real : path;
	AUTO(buf) contents = { 0 };
	if (is_shown(context->facts, place) || plan_has_place(context->plan, place) ||
	    file_read(AT_FDCWD, found.real, BUNDLE_LIMIT, &contents) < 0 ||
	    !memmem(contents.data, contents.len, "CERTIFICATE-----", strlen("CERTIFICATE-----")))
		return 0;
	if (!memmem(contents.data, contents.len, "PRIVATE KEY", strlen("PRIVATE KEY")))
		return grant_show(context, STEP_RO, path, place, origin, err) < 0 ? -1 : 0;
	report_warning(context->report,
		       "%s holds a private key, so the sandbox does not get it; name a file of certificates only",
		       path);
	return 0;
}

/* OpenSSL finds the certificates in a directory by their hashes, so no other name is needed. */
static int show_path(struct grant_context *context, const char *path, struct origin origin, struct error *err)
{
	AUTO_FD int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0)
		return show_file(context, path, origin, err);
	AUTO(strv) names = { 0 };
	if (is_shown(context->facts, path) || dir_list(dir, &names) < 0)
		return 0;
	vec_each(name, &names) {
		AUTO_FREE char *file = path_join(path, *name);
		if (fnmatch("????????.[0-9]", *name, 0) == 0 && show_file(context, file, origin, err) < 0)
			return -1;
	}
	return 0;
}

int grant_ca_certs(struct grant_context *context, struct origin origin, struct error *err)
{
	AUTO(strv) paths = { 0 };
	for (char *const *text = context->facts->environment; *text; text++) {
		const char *value = strchr(*text, '=');
		AUTO_FREE char *name = xstrndup(*text, strcspn(*text, "="));
		if (value && value[1] == '/' && text_index(variables, name) >= 0)
			strv_split(&paths, value + 1, strlen(value + 1), streq(name, "SSL_CERT_DIR") ? ':' : '\0');
	}
	strv_sort(&paths);
	vec_each(path, &paths) {
		AUTO_FREE char *tidy = path_absolute("/", *path);
		bool repeated = path > paths.items && streq(path[-1], *path);
		if (!repeated && show_path(context, tidy, origin, err) < 0)
			return -1;
	}
	return 0;
}
