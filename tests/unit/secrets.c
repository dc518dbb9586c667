#include "config/secret_rule.h"
#include "sync/secrets/redact.h"
#include "unit.h"

#define P PLACEHOLDER
#define PEM "-----BEGIN RSA PRIVATE KEY-----\nMIIEow\nIBAAKC==\n-----END RSA PRIVATE KEY-----"

static const char secret_names[] =
	"GH_TOKEN TOKEN GITHUB_TOKEN_2 NPM_CONFIG__AUTH AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN OPENAI_API_KEY "
	"PGPASSWORD MYSQL_PWD DB_PASS SSHPASS GPG_PASSPHRASE SECRET_KEY_BASE APP_KEY STRIPE_APIKEY VAULT_SECRET_ID "
	"AZURE_DEVOPS_EXT_PAT DOCKER_AUTH_CONFIG COMPOSER_AUTH BW_SESSION OP_SESSION_my CI_JOB_JWT api_key "
	"TF_TOKEN_app_terraform_io CARGO_REGISTRIES_MY_TOKEN UV_INDEX_MY_PASSWORD ORG_GRADLE_PROJECT_signingKey "
	"_authToken _auth _password //registry.example.org/:_authToken npmAuthToken npmAuthIdent smtpPass "
	"sendemail.smtppass github.oauthtoken github.token password passphrase signing.password nexusPassword "
	"systemProp.https.proxyPassword gradle.publish.secret secret-key anaconda_token clientSecret APIKey "
	"BUNDLE_GITHUB__COM BUNDLE_GEM__FURY__IO OTEL_EXPORTER_OTLP_HEADERS OTEL_EXPORTER_OTLP_LOGS_HEADERS "
	"DB_PASS_PROD STRIPE_KEY_LIVE OPENAI_KEY_2 AZURE_STORAGE_KEY1 SIGNING_KEY_HEX GITHUB_PAT_WORK "
	"DB_PWD_STAGING_2 PASSWORD_USER_1 PGPW AUTH_HEADER TOKEN_HEADER";

TEST(a_name_can_make_a_secret)
{
	AUTO(strv) names = { 0 };
	strv_split_words(&names, secret_names, " ");
	vec_each(name, &names) {
		for (const char *const *value = ARGV("hunter2", "/9j4AAQ/SkZJRg", "9j4A/SkZJ", "my.secret.key",
						     "a.json$x", "a/b.keys");
		     *value; value++)
			ck_assert_msg(secret_rule_matches(*name, *value), "%s=%s", *name, *value);
		for (const char *const *value = ARGV("", "true", "0", "Off", "/run/secrets/x", "~/.key",
						     "config/sa.json", "sa.json", "certs/dev.key", "trust");
		     *value; value++)
			ck_assert_msg(!secret_rule_matches(*name, *value), "%s=%s", *name, *value);
	}
}

static const char plain_names[] =
	"GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL KEYTIMEOUT TOKENIZERS_PARALLELISM MAX_THINKING_TOKENS MAX_TOKENS "
	"CLAUDE_CODE_MAX_OUTPUT_TOKENS PWD OLDPWD XAUTHORITY SSH_AUTH_SOCK SSH_ASKPASS GIT_ASKPASS KEYMAP "
	"PYTHON_KEYRING_BACKEND GNOME_KEYRING_CONTROL PASSWORD_STORE_DIR GPG_KEY GPG_TTY XDG_SESSION_ID "
	"TERM_SESSION_ID STARSHIP_SESSION_KEY GIT_CONFIG_KEY_0 TOKEN_TTL JWT_EXPIRES_IN PASSWORD_MIN_LENGTH "
	"NEXTAUTH_URL AUTH_PROVIDER OAUTH_TOKEN_URL SECRET_NAME API_KEY_FILE STRIPE_PUBLISHABLE_KEY MONKEY BYPASS "
	"COMPASS PATH user.signingkey user.signingKey always-auth npmAlwaysAuth auth-type keyring-provider "
	"credential.helper credential-provider core.askpass branch.fix-token.remote alias.secret gpg.format "
	"BUNDLE_PATH BUNDLE_MIRROR__RUBYGEMS__ORG OTEL_SERVICE_NAME CORS_HEADERS SENTRY_ORG "
	"SORT_KEY_1 PUBLIC_KEY_HEX STRIPE_PUBLISHABLE_KEY_LIVE KEY_FILE_2 KEY_PREFIX PASS_RATE PROD 2 KEY_ID "
	"PASSWORD_HASHER CSRF_TOKEN_HEADER";

TEST(an_ordinary_name_makes_none)
{
	AUTO(strv) names = { 0 };
	strv_split_words(&names, plain_names, " ");
	vec_each(name, &names)
		ck_assert_msg(!secret_rule_matches(*name, "A1B2C3D4"), "%s", *name);
}

TEST(a_vague_name_makes_a_secret_of_a_random_value)
{
	for (const char *const *name = ARGV("OPENAI_KEY_ALICE", "DB_PASS_EU", "PAT_ACME"); *name; name++) {
		ck_assert_msg(secret_rule_matches(*name, "x-a1b2c3d4e5f6"), "%s", *name);
		for (const char *const *value = ARGV("eu-west-1", "internationalization", "1700000000000"); *value;
		     value++)
			ck_assert_msg(!secret_rule_matches(*name, *value), "%s=%s", *name, *value);
	}
	for (const char *const *name = ARGV("GPG_KEY_ID", "KMS_KEY_ID", "SSH_KEY_FINGERPRINT", "SHA"); *name;
	     name++)
		ck_assert_msg(!secret_rule_matches(*name, "a1b2c3d4e5f6"), "%s", *name);
}

static const struct {
	const char *value;
	bool is_secret;
	const char *stripped;
} values[] = {
	{ "ghp_0123456789", true },
	{ "--header x sk-ant-api03-abc", true },
	{ "AKIAIOSFODNN7EXAMPLE", true },
	{ "eyJhbGciOiJIUzI1NiJ9.e30.abc", true },
	{ "hf_AbCdEfGhIjKlMnOpQrStUv", true },
	{ PEM, true },
	{ "Authorization: Bearer abc", true },
	{ "AUTHORIZATION: basic abc", true },
	{ "PRIVATE-TOKEN: abcdefgh", true },
	{ "Server=db;User Id=sa;Password=hunter2;", true },
	{ "-Xmx1g -Dhttp.proxyPassword=hunter2", true },
	{ "-Djavax.net.ssl.trustStorePassword=changeit -Djavax.net.ssl.keyStorePassword=changeit2", true },
	{ "{\"client_secret\": \"abcdefgh\"}", true },
	{ "https://example.org/a?access_token=abcdefgh", true },
	{ "https://hooks.slack.com/services/T0/B0/x", true },
	{ "https://u:p@example.org/?token=abcdefgh", true },
	{ "https://u:ghp_0123456789@localhost/", true },
	{ "bob:pw@proxy:8080", true },
	{ "--proxy=bob:p@ss@10.0.0.1:3128/", true },
	{ "app:pw@tcp(db.example.org:3306)/app", true },
	{ "jdbc:oracle:thin:scott/pw@db:1521/x", true },
	{ "https://a.blob.core.windows.net/c?sv=2020&sig=abc%2B", true },
	{ "app:pw@tcp(127.0.0.1:3306)/app app:pw@tcp(localhost)/app bob:pw@localhost:8080" },
	{ "me@one:22,me@two:22 mailto:me@example.org jdbc:oracle:thin:@db:1521/x npm:left-pad@1.3.0" },
	{ "debian:12@sha256:12ab34 /bin:/opt/node@18:/usr/bin" },
	{ "https://u:p@example.org/a", true, "https://example.org/a" },
	{ "redis://:p@cache:6379", true, "redis://cache:6379" },
	{ "https://u:p@ss@example.org", true, "https://example.org" },
	{ "postgres://u:p/ss@db/app", true, "postgres://db/app" },
	{ "https://ghp_0123456789@github.com/a", true, "https://github.com/a" },
	{ "https://0123456789abcdef0123@example.org", true, "https://example.org" },
	{ "https://u:p@localhost.example.org", true, "https://localhost.example.org" },
	{ "https://u:p@127.0.0.1.example.org", true, "https://127.0.0.1.example.org" },
	{ "http://a:b@one/ http://c:d@two/", true, "http://one/ http://two/" },
	{ "postgres://u:p@localhost:5432/app" },
	{ "http://u:p@127.0.0.2" },
	{ "http://u:p@[::1]:80/" },
	{ "ssh://git@example.org:22/a" },
	{ "https://myorg@dev.azure.com/myorg" },
	{ "https://example.org:8443/@scope/a" },
	{ "git@example.org:a/b.git" },
	{ "hf_transfer npm_config_user_agent_and_more sk-learn ASIA" },
	{ "/home/me/hf_llama3_8b_instruct_v2/bin:/opt/sk-assets-prod-eu-west-1 ops_dashboard_staging_2" },
	{ "rs=0:*.key=38;5;7:*.pem=01;31:" },
	{ "-Xmx1g -Djavax.net.ssl.trustStorePassword=changeit" },
	{ "() { local token=$1; }" },
	{ "-----BEGIN CERTIFICATE-----" },
	{ "://" },
	{ "" },
};

TEST_EACH(a_value_can_make_a_secret, values)
{
	ck_assert_msg(secret_rule_matches("X", values[row].value) == values[row].is_secret, "%s",
		      values[row].value);
	assert_made(secret_rule_strip_logins(values[row].value), values[row].stripped);
}

static struct buf text_of(const char *text)
{
	return (struct buf){ (char *)text, strlen(text) };
}

static const char *const copies[][3] = {
	{ ".env", "A=1\n\n# the API key: see the wiki\nTOKEN=\nB='x' # c", NULL },
	{ ".env", "\xef\xbb\xbfTOKEN=x\r\nA=1\r\n", "\xef\xbb\xbfTOKEN=" P "\r\nA=1\r\n" },
	{ ".env", "  export TOKEN = 'a b' # was c\n", "  export TOKEN = '" P "'\n" },
	{ ".env", "TOKEN=\"a\\\"\nb\"\nA=1", "TOKEN=\"" P "\"\nA=1" },
	{ ".env", "TOKEN=\"open\nA=1\n", "TOKEN=\"" P "\"\nA=1\n" },
	{ ".env", "TOKEN=a\\\nb\nA=1\n", "TOKEN=" P "\nA=1\n" },
	{ ".env", "TOKEN=#x\nSECRET: y\n", "TOKEN=" P "\nSECRET: " P "\n" },
	{ ".env", "A=\"" PEM "\"\nB=1\n", "A=\"" P "\"\nB=1\n" },
	{ ".env", "A=" PEM "\nB=1\n", "A=" P "\nB=1\n" },
	{ ".env", "# A=\"" PEM "\"\nB=1\n", "# A=\"" P "\"\nB=1\n" },
	{ ".env", "#TOKEN=old\n# was ghp_0123456789\n", "#TOKEN=" P "\n# " P "\n" },
	{ ".env", "A=1 # ghp_0123456789\n", "A=1 # " P "\n" },
	{ ".env", "A=\"open\nTOKEN=abcdefgh\nB=\"x\"\n", "A=\"" P "\"\n" },
	{ ".env", "DB=postgres://u:p@db/app\n", "DB=postgres://" P "@db/app\n" },
	{ ".env", "DB=postgres://${U}:${PGPW}@db/app\nDSN=app:${PGPW}@db:5432\nTOKEN=\"${GH_TOKEN}\"\n", NULL },
	{ ".env", "DB=a://u:${PW:-p}@db\nTOKEN=$ecret\nAPI_KEY=x${A}\n",
	  "DB=a://" P "@db\nTOKEN=" P "\nAPI_KEY=" P "\n" },
	{ ".git/config", "[a]\n\tb = c ; d\n", NULL },
	{ ".git/logs/HEAD", "0 1 A\tpull https://u:p@h/r: ok\n", "0 1 A\tpull https://h/r: ok\n" },
};

TEST_EACH(a_copy_lacks_the_secrets_and_nothing_else, copies)
{
	AUTO(buf) shown = { 0 };
	struct buf real = text_of(copies[row][1]);
	ck_assert(redact(copies[row][0], &real, NULL, &shown) == (copies[row][2] != NULL));
	ck_assert_str_eq(buf_text(&shown), copies[row][2] ? copies[row][2] : real.data);

	AUTO(redacted_merge) merge = { 0 };
	if (redact_format_of(copies[row][0]) == FORMAT_GIT_LOG)
		return;
	redact_merge(copies[row][0], &real, &real, &shown, &merge);
	ck_assert(buf_equal(&merge.content, &real) && !merge.conflicts && !merge.leaves_out);
}

static const struct {
	const char *base, *host, *ours, *merged;
	bool leaves_out, conflicts;
} merges[] = {
	{ "TOKEN=" P, "TOKEN=x", "TOKEN=" P "\nA=1\n", "TOKEN=x\nA=1\n" },
	{ "TOKEN=x\r\n", "TOKEN=y\r\n", "A=1\nTOKEN=" P "\n", "A=1\r\nTOKEN=y\r\n" },
	{ "TOKEN=x\nA=1\nB=1\n", "TOKEN=x\nA=1\nB=2\n", "TOKEN=" P "\nB=1\n", "TOKEN=x\nB=2\n" },
	{ "TOKEN=x\n", "", "TOKEN=" P "\nA=1\n", "A=1\n" },
	{ "TOKEN=x\n", "TOKEN=x\n", "TOKEN=" P "\nNEW_TOKEN=mine\n", "TOKEN=x\nNEW_TOKEN=mine\n" },
	{ "TOKEN=x\nA=1\n", "TOKEN=x\nA=2\n", "TOKEN=" P "\nA=3\n", "TOKEN=x\nA=3\n", .conflicts = true },
	{ "TOKEN=x\n", "TOKEN=x\n", "TOKEN=" P "\nTOKEN=\nA=1\n", "TOKEN=x\nA=1\n", true },
	{ "TOKEN=x\n", "TOKEN=x\n", "A=" P "\n", "TOKEN=x\n", true },
	{ "TOKEN=x\n", "TOKEN=x\n", "#TOKEN=" P "\n", "TOKEN=x\n", true },
	{ "D=a://u:p@db\n", "D=a://u:p@db\n", "D=a://" P "@localhost\n", "D=a://u:p@db\n", true },
	{ "TOKEN=\"x\n", "TOKEN=\"x\n", "TOKEN=\"" P "\"\nA=1\"\n", "TOKEN=\"x\n", true },
	{ "TOKEN=x\n", "TOKEN=x\nB='b'\n", "A='\nTOKEN=" P "\n", "TOKEN=x\nB='b'\n", true },
};

TEST_EACH(a_merge_keeps_each_secret_and_brings_no_placeholder, merges)
{
	struct buf base = text_of(merges[row].base);
	struct buf host = text_of(merges[row].host);
	struct buf ours = text_of(merges[row].ours);
	AUTO(redacted_merge) merge = { 0 };
	redact_merge(".env", &base, &host, &ours, &merge);
	ck_assert_str_eq(buf_text(&merge.content), merges[row].merged);
	ck_assert(merge.leaves_out == merges[row].leaves_out && merge.conflicts == merges[row].conflicts);
}

static const struct {
	const char *path, *real, *text, *withheld, *passed;
} versions[] = {
	{ ".env", "TOKEN=x\n", "TOKEN=x\nA=ghp_0123456789\n", "TOKEN=" P "\nA=ghp_0123456789\n",
	  "TOKEN=x\nA=ghp_0123456789\n" },
	{ ".env", "TOKEN=x\n", "A=" P "\r\nTOKEN=" P, "A=" P "\r\nTOKEN=" P, "A=" P "\r\nTOKEN=x" },
	{ ".env", "TOKEN=x\n", "TOKEN=mine\nTOKEN=x\n", "TOKEN=mine\nTOKEN=" P "\n", "TOKEN=mine\nTOKEN=x\n" },
	{ "config", "[a]\nb=c\n", "[a]\ntoken=mine\n", "[a]\ntoken=mine\n", "[a]\ntoken=mine\n" },
};

TEST_EACH(only_the_hosts_secrets_leave_or_enter_another_version, versions)
{
	struct buf real = text_of(versions[row].real);
	for (int passes = 0; passes < 2; passes++) {
		AUTO(buf) text = { 0 };
		buf_puts(&text, versions[row].text);
		redact_like(versions[row].path, &real, passes ? &(struct redact_keep){ .whole_file = true } : NULL,
			    &text);
		ck_assert_str_eq(buf_text(&text), passes ? versions[row].passed : versions[row].withheld);
	}
}
