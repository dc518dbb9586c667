#include <sys/socket.h>

#include "base/sys/fd.h"
#include "grants/ssh/helper/filter.h"
#include "grants/ssh/host.h"
#include "grants/ssh/key.h"
#include "unit.h"

enum { NOW = 1000 };

/* Writes the arguments as the layout says: 1, 4 and 8 for an int of that size, s for text, b for a struct buf. */
static struct buf encode(const char *layout, ...)
{
	struct buf out = { 0 };
	va_list args;
	va_start(args, layout);
	for (; *layout; layout++) {
		if (*layout == 's') {
			const char *text = va_arg(args, const char *);
			wire_put_string(&out, text, strlen(text));
		} else if (*layout == 'b') {
			AUTO(buf) part = va_arg(args, struct buf);
			wire_put_string(&out, buf_text(&part), part.len);
		} else {
			wire_put_number(&out, (uint64_t)va_arg(args, int), (size_t)(*layout - '0'));
		}
	}
	va_end(args);
	return out;
}

static struct buf key_of(const char *name)
{
	return encode("ss", "ssh-ed25519", name);
}

static struct ssh_host sample_host(void)
{
	struct ssh_host host = { .name = "forge", .key_name = xstrdup("forge.test") };
	strv_add(&host.users, "git");
	vec_push(&host.known, (struct known_key){ TRUST_KEY, key_of("host") });
	vec_push(&host.known, (struct known_key){ TRUST_AUTHORITY, key_of("ca") });
	vec_push(&host.known, (struct known_key){ TRUST_AUTHORITY, key_of("old ca") });
	vec_push(&host.known, (struct known_key){ TRUST_REVOKED, key_of("old ca") });
	vec_push(&host.known, (struct known_key){ TRUST_REVOKED, key_of("stolen") });
	vec_push(&host.identities, (struct identity){ key_of("mine") });
	return host;
}

static struct buf bind_request(const char *host_key, int forwarded)
{
	return encode("1sbss1", AGENT_EXTENSION, "session-bind@openssh.com", key_of(host_key), "id", "signature",
		      forwarded);
}

static struct buf login(const char *session, const char *user, const char *service, const char *method)
{
	return encode("s1sss1sb", session, 50, user, service, method, 1, "ssh-ed25519", key_of("mine"));
}

static struct buf sign_request(const char *key, struct buf data)
{
	return encode("1bb4", AGENT_SIGN, key_of(key), data, 0);
}

static struct buf good_request(void)
{
	return sign_request("mine", login("id", "git", "ssh-connection", "publickey"));
}

static int check(struct ssh_filter *filter, struct buf taken)
{
	AUTO(buf) request = taken;
	return ssh_filter_check(filter, wire_of(&request), NOW).kind;
}

static struct ssh_filter bound_to(const struct ssh_host *host)
{
	struct ssh_filter filter = { host };
	ck_assert_int_eq(check(&filter, bind_request("host", 0)), DECISION_BIND);
	filter.bound = true;
	return filter;
}

TEST(a_key_signs_only_once_the_binding_has_been_checked)
{
	AUTO(ssh_host) host = sample_host();
	AUTO(ssh_filter) filter = { &host };
	ck_assert_int_eq(check(&filter, sign_request("mine", login("", "git", "ssh-connection", "publickey"))),
			 DECISION_REFUSE);
	ck_assert_int_eq(check(&filter, bind_request("host", 0)), DECISION_BIND);
	ck_assert_int_eq(check(&filter, good_request()), DECISION_REFUSE);
	filter.bound = true;
	ck_assert_int_eq(check(&filter, good_request()), DECISION_SIGN);
}

static const struct {
	const char *key;
	const char *session;
	const char *user;
	const char *service;
	const char *method;
	int kind;
} logins[] = {
	{ "mine", "id", "git", "ssh-connection", "publickey", DECISION_SIGN },
	{ "other", "id", "git", "ssh-connection", "publickey", DECISION_REFUSE },
	{ "mine", "id2", "git", "ssh-connection", "publickey", DECISION_REFUSE },
	{ "mine", "id", "gi", "ssh-connection", "publickey", DECISION_WRONG_USER },
	{ "mine", "id", "git2", "ssh-connection", "publickey", DECISION_WRONG_USER },
	{ "mine", "id", "git", "other", "publickey", DECISION_REFUSE },
	{ "mine", "id", "git", "ssh-connection", "hostbased", DECISION_REFUSE },
};

TEST_EACH(a_key_signs_only_a_login_of_this_session_and_user, logins)
{
	AUTO(ssh_host) host = sample_host();
	AUTO(ssh_filter) filter = bound_to(&host);
	struct buf data = login(logins[row].session, logins[row].user, logins[row].service, logins[row].method);
	ck_assert_int_eq(check(&filter, sign_request(logins[row].key, data)), logins[row].kind);
}

TEST(a_connection_binds_once_to_a_known_host_and_never_for_forwarding)
{
	AUTO(ssh_host) host = sample_host();
	AUTO(ssh_filter) again = bound_to(&host);
	AUTO(ssh_filter) forwarded = { &host };
	AUTO(ssh_filter) foreign = { &host };
	AUTO(ssh_filter) authority = { &host };
	ck_assert_int_eq(check(&again, bind_request("host", 0)), DECISION_REFUSE);
	ck_assert_int_eq(check(&forwarded, bind_request("host", 1)), DECISION_REFUSE);
	ck_assert_int_eq(check(&forwarded, bind_request("host", 0)), DECISION_REFUSE);
	ck_assert_int_eq(check(&foreign, bind_request("foreign", 0)), DECISION_REFUSE);
	ck_assert_int_eq(check(&authority, bind_request("ca", 0)), DECISION_REFUSE);

	AUTO(buf) offered = { 0 };
	AUTO(buf) none = encode("14", AGENT_IDENTITIES, 0);
	ssh_filter_list(&foreign, &offered);
	ck_assert(wire_equal(wire_of(&offered), wire_of(&none)));
}

TEST(no_other_request_passes)
{
	AUTO(ssh_host) host = sample_host();
	AUTO(ssh_filter) filter = bound_to(&host);
	for (int type = 0; type <= UINT8_MAX; type++) {
		ck_assert_int_eq(check(&filter, encode("1", type)),
				 type == AGENT_LIST ? DECISION_LIST : DECISION_REFUSE);
		ck_assert_int_eq(check(&filter, encode("1b", type, key_of("mine"))), DECISION_REFUSE);
	}
}

/* The copy has no spare byte, so that the sanitizers see a read past its end. */
static int check_part(struct ssh_filter *filter, const struct buf *request, size_t len)
{
	AUTO_FREE unsigned char *copy = xcalloc(len, 1);
	memcpy(copy, request->data, len);
	return ssh_filter_check(filter, (struct wire){ copy, len }, NOW).kind;
}

TEST(a_request_that_is_cut_short_or_too_long_is_refused)
{
	AUTO(ssh_host) host = sample_host();
	AUTO(ssh_filter) filter = bound_to(&host);
	AUTO(buf) sign = good_request();
	AUTO(buf) bind = bind_request("host", 0);
	for (size_t len = 1; len <= sign.len + 1; len++)
		ck_assert_int_eq(check_part(&filter, &sign, len),
				 len == sign.len ? DECISION_SIGN : DECISION_REFUSE);
	for (size_t len = 1; len <= bind.len + 1; len++) {
		AUTO(ssh_filter) fresh = { &host };
		ck_assert_int_eq(check_part(&fresh, &bind, len), len == bind.len ? DECISION_BIND : DECISION_REFUSE);
	}
	struct buf longer = login("id", "git", "ssh-connection", "publickey");
	buf_puts(&longer, "more");
	ck_assert_int_eq(check(&filter, sign_request("mine", longer)), DECISION_REFUSE);
}

static const struct {
	const char *key;
	int type;
	const char *principal;
	int from;
	int until;
	const char *options;
	const char *authority;
	bool accepted;
} certificates[] = {
	{ "new", 2, "forge.test", NOW, NOW + 1, "", "ca", true },
	{ "new", 2, "*.test", NOW, NOW + 1, "", "ca", true },
	{ "host", 2, "other.test", 0, 0, "", "foreign", true },
	{ "new", 2, "other.test", NOW, NOW + 1, "", "ca", false },
	{ "new", 1, "forge.test", NOW, NOW + 1, "", "ca", false },
	{ "new", 2, "forge.test", NOW + 1, NOW + 2, "", "ca", false },
	{ "new", 2, "forge.test", 0, NOW, "", "ca", false },
	{ "new", 2, "forge.test", NOW, NOW + 1, "critical", "ca", false },
	{ "new", 2, "forge.test", NOW, NOW + 1, "", "foreign", false },
	{ "new", 2, "forge.test", NOW, NOW + 1, "", "host", false },
	{ "new", 2, "forge.test", NOW, NOW + 1, "", "old ca", false },
	{ "stolen", 2, "forge.test", NOW, NOW + 1, "", "ca", false },
};

TEST_EACH(a_certificate_counts_for_its_name_and_time_or_for_a_known_key, certificates)
{
	AUTO(ssh_host) host = sample_host();
	__auto_type it = &certificates[row];
	AUTO(buf)
	blob = encode("sss84sb88sssbs", "ssh-ed25519-cert-v01@openssh.com", "nonce", it->key, 0, it->type, "id",
		      encode("ss", "first", it->principal), it->from, it->until, it->options, "", "",
		      key_of(it->authority), "signature");
	ck_assert_int_eq(key_is_known(&host, wire_of(&blob), NOW), it->accepted);
	while (--blob.len)
		ck_assert(!key_is_known(&host, wire_of(&blob), NOW));
}

TEST(a_message_past_the_limit_is_refused_unread)
{
	int pair[2];
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	AUTO(buf) sent = encode("s4", "short", WIRE_LIMIT + 1);
	AUTO(buf) message = { 0 };
	ck_assert_int_eq(write_all(pair[0], sent.data, sent.len), 0);
	ck_assert_int_eq(wire_receive(pair[1], &message), 0);
	ck_assert_str_eq(message.data, "short");
	ck_assert_int_eq(wire_receive(pair[1], &message), -1);
}
