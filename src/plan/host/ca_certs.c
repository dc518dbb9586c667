#include "plan/host/ca_certs.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "plan/host/unasked.h"

enum { BUNDLE_LIMIT = 16 << 20 };

static const struct origin ca_certs = { RANK_BUILT_IN, "CA certificates" };

static bool has_words(const struct buf *text, const char *words)
{
	return memmem(text->data, text->len, words, strlen(words)) != NULL;
}

/* A variable is no grant, so the file must hold certificates and no key. */
static bool is_fit(const char *path, const char *real, struct report *report)
{
	AUTO(buf) text = { 0 };
	if (file_read(AT_FDCWD, real, BUNDLE_LIMIT, &text) < 0 || !text.len ||
	    !has_words(&text, "CERTIFICATE-----"))
		return false;
	if (!has_words(&text, "PRIVATE KEY"))
		return true;
	report_warning(report,
		       "%s holds a private key, so the sandbox does not get it; name a file of certificates only",
		       path);
	return false;
}

static void show_file(struct facts *facts, const char *path, struct report *report)
{
	AUTO(resolved) found = { 0 };
	if (resolve(path, &found) < 0 || found.type != S_IFREG || facts_planted_link(facts, &found) ||
	    path_within(found.real, facts->user->real_state) || unasked_is_declined(facts, path, found.real))
		return;
	bool is_shown = unasked_is_shown(facts, found.real);
	if (!is_shown && !is_fit(path, found.real, report))
		return;
	/* An image has links of its own, so there the file goes where the variable says. */
	if (facts->root && !unasked_is_shown(facts, path)) {
		facts_add_mount(
			facts, (struct host_mount){ MOUNT_RO, found.real, (char *)path, S_IFREG, false, ca_certs });
		return;
	}
	facts_add_links(facts, &found, ca_certs.label);
	unasked_mount(facts, found.real, S_IFREG, ca_certs.label);
}

/* OpenSSL finds the certificates in a directory by their hashes, so no other name is needed. */
void ca_certs_show(struct facts *facts, const char *path, struct report *report)
{
	const struct policy *policy = facts->policy;
	if (policy->network.value == NETWORK_NONE && !policy->grants.domains.len && !policy->grants.host_ports.len)
		return;
	AUTO(strv) names = { 0 };
	AUTO_FD int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0)
		show_file(facts, path, report);
	else if (!unasked_is_shown(facts, path))
		dir_list(dir, &names);
	vec_each(name, &names) {
		AUTO_FREE char *file = path_join(path, *name);
		if (fnmatch("????????.[0-9]", *name, 0) == 0)
			show_file(facts, file, report);
	}
}

void gather_ca_certs(struct facts *facts, struct report *report)
{
	AUTO(strv) paths = { 0 };
	home_list_paths("ca", facts->user, &paths);
	vec_each(path, &paths)
		ca_certs_show(facts, *path, report);
}
