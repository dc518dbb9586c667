#include <errno.h>

#include "serve/auth.h"
#include "serve/max_policy.h"
#include "unit.h"

static const struct max_policy max_policy = { { MODE_WRITE, true, 300000, 60000, 512 << 20, 1000, 100 },
					      .site = { .dir = 0 },
					      .limits_cpu = true };

static const struct {
	const char *arguments;
	int failure;
	struct served_settings settings;
} requests[] = {
	{ "{}", 0, { MODE_WRITE, true, 300000, 60000, 512 << 20, 1000, 100 } },
	{ "{\"mode\": \"read\", \"network\": false, \"timeout\": 0.25, \"expire\": 60, \"memory\": 16777216, \"cpus\": 0.1, \"pids\": 7}",
	  0,
	  { MODE_READ, false, 250, 60000, 16 << 20, 100, 7 } },
	{ "{\"mode\": \"review\"}", EPERM },
	{ "{\"memory\": 536870913}", EPERM },
	{ "{\"cpus\": 1.001}", EPERM },
	{ "{\"pids\": 101}", EPERM },
	{ "{\"memory\": 0}", EINVAL },
	{ "{\"cpus\": 0.0001}", EINVAL },
	{ "{\"timeout\": -1}", EINVAL },
	{ "{\"expire\": 1e300}", EINVAL },
};

TEST_EACH(a_client_gets_what_it_asks_below_the_ceiling_and_cannot_lift_a_limit, requests)
{
	json_auto_t *arguments = json_loads(requests[row].arguments, 0, NULL);
	AUTO(strv) variables = { 0 };
	AUTO(error) err = { 0 };
	struct served_settings settings;
	int result = max_policy_narrow(&max_policy, arguments, &settings, &variables, &err);
	ck_assert_int_eq(err.code, requests[row].failure);
	json_auto_t *got = served_settings_describe(&settings);
	json_auto_t *wanted = served_settings_describe(&requests[row].settings);
	ck_assert(requests[row].failure ? result < 0 : json_equal(got, wanted));
}

static const struct {
	const char *text;
	const char *host; /* NULL if it needs a token */
	uint16_t port;
} addresses[] = { { "80", "127.0.0.1", 80 },
		  { "LocalHost:0", "localhost", 0 },
		  { "[::1]:65535", "::1", 65535 },
		  { "127.1.2.3:1", "127.1.2.3", 1 },
		  { "0:1" },
		  { "[::]:1" },
		  { "169.254.0.1:1" },
		  { "[::ffff:10.0.0.1]:1" },
		  { "[::127.0.0.1]:1" } };

TEST_EACH(only_loopback_is_served_without_a_token_of_the_users, addresses)
{
	AUTO(auth) auth = { 0 };
	AUTO(error) err = { 0 };
	int result = auth_read_address(&auth, addresses[row].text, &(struct strv){ 0 }, &err);
	ck_assert_pstr_eq(result < 0 ? NULL : auth.host, addresses[row].host);
	if (result < 0)
		assert_has(err.text, TOKEN_VARIABLE);
	else
		ck_assert_int_eq(auth.port, addresses[row].port);
}

TEST(a_token_from_a_file_loses_its_line_end_and_leaves_the_environment)
{
	char variable[] = TOKEN_VARIABLE "=secret\r\n";
	AUTO(auth) auth = { 0 };
	ck_assert(!auth_accepts_token(&auth, "Bearer "));
	putenv(variable);
	auth_take_token(&auth);
	ck_assert_ptr_null(getenv(TOKEN_VARIABLE));
	ck_assert_ptr_null(memmem(variable, sizeof(variable), "secret", strlen("secret")));
	ck_assert(auth_accepts_token(&auth, "Bearer secret"));
	ck_assert(!auth_accepts_token(&auth, "Bearer Secret"));
}
