/*
 * What lends a sandbox the user's logins. An input is read as the requests to the filtering ssh-agent over one
 * connection, each after its length; as the lines of ssh -G and of known_hosts; and as X11's DISPLAY and cookies.
 */
#include "base/sys/fd.h"
#include "base/words.h"
#include "fuzz.h"
#include "grants/desktop/xauthority.h"
#include "grants/ssh/helper/filter.h"
#include "grants/ssh/host.h"
#include "grants/ssh/key.h"
#include "grants/ssh/settings.h"

#define BLOB(name)                                                     \
	{                                                              \
		(char[]){ "\0\0\0\013ssh-ed25519\0\0\0\004" name }, 23 \
	}

enum { NOW = 1000, USERAUTH_REQUEST = 50 };

static struct known_key known[] = { { TRUST_KEY, BLOB("host") },
				    { TRUST_AUTHORITY, BLOB("auth") },
				    { TRUST_REVOKED, BLOB("gone") } };
static struct identity identity = { BLOB("mine") };
static const struct ssh_host host = { .name = "example",
				      .key_name = (char[]){ "example.org" },
				      .users = { (char *[]){ (char[]){ "git" } }, 1 },
				      .known = { known, ARRAY_LEN(known) },
				      .identities = { &identity, 1 } };

static bool starts_with(struct wire wire, const struct buf *start)
{
	return wire.len >= start->len && memcmp(wire.data, start->data, start->len) == 0;
}

/* Only to the granted host, or to one that its authority vouches for, and not as a forwarded agent. */
static void check_bind(struct wire request)
{
	assert(!request.data[request.len - 1]);
	wire_number(&request, 1);
	wire_string(&request);
	AUTO(key) key = { 0 };
	bool parsed = key_parse(&key, wire_string(&request));
	assert(parsed && !wire_equal(wire_of(&key.plain), wire_of(&known[TRUST_REVOKED].blob)));
	assert(wire_equal(wire_of(&key.plain), wire_of(&known[TRUST_KEY].blob)) ||
	       (key.certifies_host && wire_equal(key.authority, wire_of(&known[TRUST_AUTHORITY].blob)) &&
		key.valid_from <= NOW && NOW < key.valid_until));
}

/* Only a login as the granted user, in the session that was bound. */
static void check_signing(struct wire request, const struct buf *session)
{
	AUTO(buf) head = { 0 };
	AUTO(buf) login = { 0 };
	wire_put_number(&head, AGENT_SIGN, 1);
	wire_put_string(&head, identity.blob.data, identity.blob.len);
	wire_put_string(&login, buf_text(session), session->len);
	wire_put_number(&login, USERAUTH_REQUEST, 1);
	wire_put_string(&login, "git", strlen("git"));
	wire_put_string(&login, "ssh-connection", strlen("ssh-connection"));
	assert(starts_with(request, &head));
	struct wire rest = { request.data + head.len, request.len - head.len };
	struct wire signed_data = wire_string(&rest);
	assert(starts_with(signed_data, &login) && rest.len == 4);
}

static void try_requests(const uint8_t *data, size_t len)
{
	AUTO_FD int connection = memory_file(data, len);
	AUTO(ssh_filter) filter = { &host };
	AUTO(buf) request = { 0 };
	AUTO(buf) framed = { 0 };
	while (wire_receive(connection, &request) == 0) {
		wire_put_string(&framed, request.data, request.len);
		struct decision decision = ssh_filter_check(&filter, wire_of(&request), NOW);
		if (decision.kind == DECISION_BIND) {
			assert(!filter.bound);
			check_bind(wire_of(&request));
			filter.bound = true;
		} else if (decision.kind == DECISION_SIGN) {
			assert(filter.bound && decision.identity == &identity);
			check_signing(wire_of(&request), &filter.session);
		} else if (decision.kind == DECISION_LIST) {
			assert(same_bytes(&request, &(char){ AGENT_LIST }, 1));
		}
	}
	assert(framed.len <= len && same_bytes(&framed, data, framed.len));
}

/* No setting that names a file, a program or a forwarding goes inside. */
static void try_carrying(const struct strv *lines)
{
	AUTO(strv) copied = { 0 };
	settings_copy_harmless(lines, &(struct strv){ 0 }, &copied);
	vec_each(line, &copied) {
		AUTO_FREE char *key = xstrndup(*line, strcspn(*line, " "));
		assert(strv_has(lines, *line) && consists_of(key, LOWER_CASE));
		assert(!strstr(key, "file") && !strstr(key, "command") && !strstr(key, "forward"));
	}
}

/* Splitting loses nothing. With "~" for the home, neither does expanding. */
static void try_files(const struct strv *lines)
{
	AUTO(strv) files = { 0 };
	settings_files(lines, "userknownhostsfile", "~", &files);
	AUTO_FREE char *again = words_join(&files, " ");
	assert(!files.len || streq(again, settings_find(lines, "userknownhostsfile")));
	assert(!strv_has(&files, "none") || files.len > 1);
}

/* Whatever a ProxyJump holds, its last hop is never taken for an option. */
static void try_jump(const char *hops)
{
	struct ssh_host far = host;
	far.alias = far.hostname = far.key_name;
	far.port = (char[]){ "22" };
	AUTO_FREE char *expanded = settings_expand(&far, hops);
	AUTO(strv) argv = { 0 };
	settings_jump(&far, "ssh", expanded, &argv);
	assert(streq(argv.items[argv.len - 2], "--") && (strchr(hops, '%') || streq(expanded, hops)));
}

/* The filter and the ssh inside know the same keys. */
static void try_known(const struct strv *lines)
{
	struct ssh_host hosts[2] = { 0 };
	AUTO(strv) written = { 0 };
	vec_each(line, lines)
		known_hosts_add(&hosts[0], *line);
	strv_split(&written, buf_text(&hosts[0].known_lines), hosts[0].known_lines.len, '\n');
	vec_each(line, &written)
		known_hosts_add(&hosts[1], *line);

	assert(hosts[0].known.len == hosts[1].known.len);
	for (size_t i = 0; i < hosts[0].known.len; i++) {
		struct known_key *first = &hosts[0].known.items[i];
		struct known_key *second = &hosts[1].known.items[i];
		assert(first->trust == second->trust &&
		       same_bytes(&first->blob, second->blob.data, second->blob.len));
		buf_free(&first->blob);
		buf_free(&second->blob);
	}
	for (size_t i = 0; i < ARRAY_LEN(hosts); i++) {
		free(hosts[i].known.items);
		buf_free(&hosts[i].known_lines);
	}
}

/* A cookie lies within the file, and once written for the sandbox serves that display alone. */
static void try_cookies(const uint8_t *data, size_t len)
{
	struct xauth_key key = { XAUTH_LOCAL, { "machine", strlen("machine") }, 1 };
	struct bytes cookie = xauth_find((struct bytes){ data, len }, key);
	if (!cookie.len)
		return;
	assert((const uint8_t *)cookie.data > data && (const uint8_t *)cookie.data + cookie.len <= data + len);

	AUTO(buf) file = { 0 };
	xauth_add(&file, key, cookie);
	struct bytes again = xauth_find((struct bytes){ file.data, file.len }, key);
	assert(again.len == cookie.len && memcmp(again.data, cookie.data, cookie.len) == 0);
	key.number++;
	assert(!xauth_find((struct bytes){ file.data, file.len }, key).len);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	try_requests(data, len);
	try_cookies(data, len);

	AUTO_FREE char *text = input_text(data, len);
	AUTO(display_name) display = { 0 };
	assert(!display_name_parse(&display, text) || DISPLAY_FIRST_PORT + display.number <= UINT16_MAX);

	AUTO(strv) lines = { 0 };
	strv_split(&lines, text, strlen(text), '\n');
	try_carrying(&lines);
	try_files(&lines);
	try_known(&lines);
	if (settings_find(&lines, "proxyjump"))
		try_jump(settings_find(&lines, "proxyjump"));
	return 0;
}
