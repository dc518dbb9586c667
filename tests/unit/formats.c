#include "base/text.h"
#include "config/formats/filter.h"
#include "unit.h"

/* The copy, with a line for each thing that it names; or NULL. */
static char *copy_of(const char *tool_name, const char *format, const char *text, bool has_proxy)
{
	AUTO(tool_list) list = { 0 };
	AUTO(buf) bytes = { 0 };
	struct env_rule passed = { ENV_SET, (char *)"PASSED=1", { RANK_CONFIG, "config" } };
	struct policy policy = { .env = { &passed, 1 }, .grants.domains.len = has_proxy };
	AUTO(filter) filter = { .policy = &policy };
	tool_list_read(&list);
	filter.tool = tool_list_find(&list, tool_name);
	buf_puts(&bytes, text);
	if (!filter_copy(&filter, format, &bytes))
		return NULL;
	vec_each(named, &filter.named)
		buf_printf(&filter.out, "> %s\n", named->value);
	return buf_take(&filter.out);
}

static const struct {
	const char *tool, *format, *text, *copy;
} copies[] = {
	{ "git", "git", "\xef\xbb\xbf# hush\r\n[User] ; hush\r\nname = A B # hush\r\nuseConfigOnly\r\n",
	  "[user]\n\tname = A B\n\tuseConfigOnly\n" },
	{ "git", "git", "[alias]\nx = \"!a; b \\\"c\\\" \\\\\"\ntoken = log\\\n -1\n",
	  "[alias]\n\tx = \"!a; b \\\"c\\\" \\\\\"\n\ttoken = log -1\n" },
	{ "git", "git", "[url \"https://me:hush@h.org/\"]\ninsteadOf = h:\n[a]\nb = https://me:hush@h.org\n",
	  "[url \"https://h.org/\"]\n\tinsteadOf = h:\n[a]\n\tb = https://h.org\n" },
	{ "git", "git", "[http \"https://h\"]\nextraHeader = X: hush\n[sendemail \"w\"]\nSMTPPASS = hu\\\nsh\n",
	  "" },
	{ "git", "git", "[credential]\nhelper = \"!f() { echo password=hush; }; f\"\nhelper = cache\n",
	  "[credential]\n\thelper = cache\n" },
	{ "git", "git", "[alias]\nup = !tool --password hush\n[user]\nsigningKey = AB12\n",
	  "[user]\n\tsigningKey = AB12\n" },
	{ "git", "git", "[includeIf \"gitdir:~/w/\"]\npath = w\n",
	  "[includeif \"gitdir:~/w/\"]\n\tpath = w\n> w\n" },
	{ "git", "git", "[user]\rname = A\r[github]\rtoken = hush\r", "" },
	{ "git", "git", "[user\nname = x\n", NULL },

	{ "npm", "ini",
	  "; hush\rregistry = \"https://r.org\"  ; hush\n//r.org/:_authToken=hush\nignore-scripts\nHush1\n",
	  "registry = \"https://r.org\"\nignore-scripts\n> https://r.org\n" },
	{ "npm", "ini", "_auth=hush\n//secret.org/:username=me\n//r/:_password=\"hush\"\nalways-auth=true\n",
	  "//secret.org/:username=me\nalways-auth=true\n" },
	{ "npm", "ini", "//a/:_authToken=${PASSED}\n//b/:_authToken=${NOT_SET}\n//c/:_authToken=${PASSED:-hush}\n",
	  "//a/:_authToken=${PASSED}\n" },
	{ "npm", "ini", "key=\"-----BEGIN PRIVATE KEY-----\nhush\nhush==\n-----END PRIVATE KEY-----\"\na=b",
	  "a=b\n" },
	{ "go", "ini", "GOPROXY=https://me:hush@p.org,direct\nGOFLAGS=-mod=mod\n",
	  "GOPROXY=https://p.org,direct\nGOFLAGS=-mod=mod\n> https://p.org,direct\n" },
	{ "pip", "python-ini", "[global]\nfind-links:\n  https://a\n\n# hush\n  https://me:hush@b\ntimeout = 1\n",
	  "[global]\nfind-links:\n\thttps://a\n\thttps://b\ntimeout = 1\n" },
	{ "pip", "python-ini", "[global]\n  password =\n    hush\n  timeout = 1\n", "[global]\ntimeout = 1\n" },
	{ "pip", "python-ini", "[global]\nuser = me\n  password = hush\n", "[global]\n" },
	{ "pip", "python-ini", "[global]\nhush\n", NULL },
	{ "yarn", "yarnrc", "\"//r/:_authToken\" hush\n\"@a:registry\" \"https://r\"\n",
	  "\"@a:registry\" \"https://r\"\n> https://r\n" },
	{ "gradle", "properties", "! hush\nrepoPassword : hu\\\n  sh\nsigning.key hush\na=b\\\\\nc=d # e\n",
	  "a=b\\\\\nc=d # e\n" },
	{ "gradle", "properties", "u=https\\://me\\:hush@h\norg.gradle.jvmargs=-Dx.password=hush\n",
	  "u=https\\://h\n" },

	{ "cargo", "toml",
	  "[registries.a] # hush\nindex = 'https://i'\ntoken = \"\"\"\nhush\n[x]\"\"\"\"\n[[b]]\nc.d = 1\n",
	  "[registries.a]\nindex = 'https://i'\n[[b]]\nc.d = 1\n> https://i\n" },
	{ "cargo", "toml",
	  "[env]\nA_TOKEN = { value = 'hush', force = true }\nB = ''\n[env.C_KEY]\nvalue = 'hush'\n",
	  "[env]\nB = ''\n[env.C_KEY]\n" },
	{ "cargo", "toml", "p = [ # hush\n \"https://me:hush@h\",\n '--token', 'hush',\n]\n",
	  "p = [\"https://h\", '--token']\n" },
	{ "bun", "toml", "[install]\nregistry = { token = \"hush\", url = \"https://r\" }\n",
	  "[install]\nregistry = {url = \"https://r\"}\n> https://r\n" },
	{ "jj", "toml", "[signing]\nbehavior = 'own'\nkey = 'AB12'\n", "[signing]\nkey = 'AB12'\n" },
	{ "uv", "toml", "a = \"open\n", NULL },
	{ "uv", "toml", "a = [1 \n", NULL },
	{ "uv", "toml", "a = 'b' c\n", NULL },

	{ "yarn", "yaml",
	  "---\nnpmRegistries:\n  \"//r\":\n    npmAuthToken: >-\n      hush\n\n      # hush\na: b # hush\n",
	  "\na: b\n" },
	{ "yarn", "yaml", "npmScopes:\n  a:\n    npmAuthIdent:\n      me:hush\n    npmRegistryServer: https://r\n",
	  "\nnpmScopes: \n  a: \n    npmRegistryServer: https://r\n> https://r\n" },
	{ "yarn", "yaml", "a: {npmAuthToken: hush, b: [c d, 'e''f']}\np:\n- token: hush\n  q: r\n",
	  "\na: {b: [c d, 'e''f']}\np: \n- \n  q: r\n" },
	{ "conda", "yaml", "channels:\n  - https://me:hush@c\n  - https://conda.anaconda.org/t/hush/c\nx: 1\n",
	  "\nchannels: \n  - https://c\nx: 1\n> https://c\n" },
	{ "conda", "yaml", "passwords:\n  a: hush\n'https://me:hush@h': 1\n", "\n" },
	{ "conda", "json", "{\"v\":{\"A_TOKEN\":\"hush\",\n\"B\":\"c\"}}\n", "{\"v\": {\"B\": \"c\"}}" },
	{ "conda", "json", "{} hush", NULL },
	{ "conda", "yaml", "a: 1\n---\nb: 2\n", NULL },
	{ "conda", "yaml", "a:\n    b: 1\n  c: 2\n", NULL },

	{ "maven", "xml", "<!-- hush --><s a='>'><id>x</id><password><![CDATA[hu<sh]]></password><b/></s>",
	  "<s a='>'>\n  <id>x</id>\n  <b/>\n</s>\n" },
	{ "maven", "xml", "<s><httpHeaders><p><value>hush</value></p></httpHeaders><t token=\"hush\"/></s>",
	  "<s>\n</s>\n" },
	{ "maven", "xml", "<s><a></s>", NULL },
	{ "maven", "xml", "<!DOCTYPE s [<!ENTITY p 'hush'>]><s/>", NULL },
};

TEST_EACH(a_copy_has_the_settings_but_no_secret_and_no_comment, copies)
{
	assert_made(copy_of(copies[row].tool, copies[row].format, copies[row].text, false), copies[row].copy);
}

TEST_EACH(a_copy_of_a_copy_is_the_same, copies)
{
	AUTO_FREE char *once = copy_of(copies[row].tool, copies[row].format, copies[row].text, false);
	AUTO_FREE char *text = once ? xstrdup(once) : NULL;
	char *names = text ? strstr(text, "\n> ") : NULL;
	if (names)
		names[1] = '\0';
	if (text)
		assert_made(copy_of(copies[row].tool, copies[row].format, text, false), once);
}

TEST(a_proxy_setting_goes_only_where_the_run_has_its_own)
{
	assert_made(copy_of("npm", "ini", "https-proxy=http://p\n", false), "https-proxy=http://p\n");
	assert_made(copy_of("npm", "ini", "https-proxy=http://p\n", true), "");
	assert_made(copy_of("conda", "yaml", "proxy_servers:\n  http: http://p\n", true), "\n");
}

static const struct {
	const char *format, *start, *piece;
} deep_texts[] = {
	{ "toml", "a = ", "[" }, { "toml", "a", ".a" }, { "yaml", "a:\n", "- " },
	{ "xml", "", "<a>" },    { "ini", "", "a-" },
};

TEST_EACH(nesting_and_keys_have_a_limit, deep_texts)
{
	AUTO(buf) text = { 0 };
	buf_puts(&text, deep_texts[row].start);
	while (text.len < CONFIG_SIZE_LIMIT)
		buf_puts(&text, deep_texts[row].piece);
	assert_made(copy_of("uv", deep_texts[row].format, text.data, false), NULL);
}

TEST(a_secret_in_a_comment_is_suspected_and_an_example_is_not)
{
	ck_assert(filter_suspects("# _authToken = 4f1d\n"));
	ck_assert(filter_suspects("<!-- <password>hush2</password> -->"));
	ck_assert(filter_suspects("; url = https://me:hush@h"));
	ck_assert(!filter_suspects("<!-- <password>proxypass</password> <port>80</port> -->"));
}
