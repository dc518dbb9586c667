#include "run/agent/login_merge.h"
#include "unit.h"

#define TOKEN(name, stamp) "{\"type\":\"oauth\",\"access\":\"" name "\",\"expires\":" #stamp "}"
#define KEY(text) "{\"key\":\"" text "\"}"
#define A(value) "{\"a\":" value "}"
#define AB(first, second) "{\"a\":" first ",\"b\":" second "}"

static const struct {
	struct login_versions versions;
	const char *host;
	const char *inside;
	bool objects;
} cases[] = {
	/* One side changes. */
	{ { NULL, A(KEY("1")), NULL }, A(KEY("1")), A(KEY("1")) },
	{ { NULL, NULL, A(KEY("1")) }, A(KEY("1")), A(KEY("1")) },
	{ { A(KEY("1")), NULL, A(KEY("1")) }, NULL, NULL },
	{ { A(KEY("1")), "sealed", A(KEY("1")) }, "sealed", "sealed" },
	{ { A(TOKEN("x", 2)), A(TOKEN("y", 1)), A(TOKEN("x", 2)) }, A(TOKEN("y", 1)), A(TOKEN("y", 1)) },
	{ { A(TOKEN("x", 2)), A(TOKEN("x", 2)), A(TOKEN("y", 1)) }, A(TOKEN("x", 2)), A(TOKEN("x", 2)), true },
	{ { A(TOKEN("x", 2)), A(TOKEN("x", 2)), A(TOKEN("y", "9")) }, A(TOKEN("x", 2)), A(TOKEN("x", 2)), true },

	/* Both do: the stamp decides. */
	{ { A(TOKEN("x", 1)), A(TOKEN("y", 2)), A(TOKEN("z", 3)) }, A(TOKEN("z", 3)), A(TOKEN("z", 3)) },
	{ { A(TOKEN("x", 1)), A(TOKEN("y", 3)), A(TOKEN("z", 2)), true },
	  A(TOKEN("y", 3)),
	  A(TOKEN("y", 3)),
	  true },
	{ { A(KEY("1")), A(KEY("2")), A(KEY("3")), true }, A(KEY("2")), A(KEY("2")), true },
	{ { A(KEY("1")), A(KEY("2")), A(KEY("3")), false }, A(KEY("2")), A(KEY("2")) },
	{ { A(TOKEN("x", 1)), NULL, A(TOKEN("y", 2)), true }, NULL, NULL },
	{ { AB(KEY("1"), TOKEN("x", 1)), AB(KEY("2"), TOKEN("x", 1)), AB(KEY("1"), TOKEN("y", 3)) },
	  AB(KEY("2"), TOKEN("y", 3)),
	  AB(KEY("2"), TOKEN("y", 3)) },

	{ { AB(TOKEN("x", 20), TOKEN("x", 10)), AB(TOKEN("x", 20), TOKEN("x", 10)),
	    AB(TOKEN("y", 10), TOKEN("y", 30)) },
	  AB(TOKEN("x", 20), TOKEN("y", 30)),
	  AB(TOKEN("x", 20), TOKEN("y", 30)),
	  true },
	{ { A(TOKEN("x", 2)), A(TOKEN("x", 2)), A("{\"access\":\"y\"}") },
	  A(TOKEN("x", 2)),
	  A(TOKEN("x", 2)),
	  true },
	{ { A(TOKEN("x", 2)), A(TOKEN("x", 2)), A(KEY("1")) }, A(TOKEN("x", 2)), A(KEY("1")), true },
	{ { AB(KEY("1"), "2"), AB(KEY("1"), "2"), AB(KEY("2"), "1") }, AB(KEY("1"), "2"), AB(KEY("1"), "2"), true },

	/* A token that is still good is not replaced. */
	{ { A(TOKEN("x", 5000)), A(TOKEN("x", 5000)), A(TOKEN("y", 6000)) },
	  A(TOKEN("x", 5000)),
	  A(TOKEN("y", 6000)),
	  true },

	/* A removal lasts for the run. */
	{ { A(KEY("1")), A(KEY("1")), "{}" }, A(KEY("1")), "{}" },
	{ { A(KEY("1")), A(KEY("1")), NULL }, A(KEY("1")), NULL },
	{ { A(KEY("1")), A(KEY("1")), "{}", .restores = true }, A(KEY("1")), A(KEY("1")) },
	{ { A(KEY("1")), A(KEY("1")), NULL, .restores = true }, A(KEY("1")), A(KEY("1")) },

	{ { A(KEY("1")), A(KEY("1")), A("null") }, A(KEY("1")), A("null") },
	{ { A(KEY("1")), A(KEY("1")), A("null"), .restores = true }, A(KEY("1")), A(KEY("1")) },

	/* A field that the profile does not know may stay or go, but not change. */
	{ { NULL, A("{\"expires\":1,\"b\":1}"), A("{\"expires\":1}"), true },
	  A("{\"expires\":1}"),
	  A("{\"expires\":1}") },
	{ { A(A(AB("1", "2"))), A(A(AB("1", "2"))), A(A(A("3"))) }, A(A(AB("1", "2"))), A(A(A("3"))), true },

	/* What the profile does not allow. */
	{ { NULL, NULL, AB(KEY("!run"), "1") }, NULL, AB(KEY("!run"), "1"), true },
	{ { NULL, NULL, A(KEY("!run")) }, NULL, A(KEY("!run")), true },
	{ { NULL, NULL, A(KEY("\\u0021run")) }, NULL, A(KEY("\\u0021run")), true },
	{ { NULL, NULL, A("{\"url\":\"x\"}") }, NULL, A("{\"url\":\"x\"}"), true },
	{ { NULL, NULL, A("{\"key\":\"!\",\"key\":\"1\"}") }, NULL, A("{\"key\":\"!\",\"key\":\"1\"}"), true },
	{ { NULL, NULL, A("{\"key\":[\"!run\"]}") }, NULL, A("{\"key\":[\"!run\"]}"), true },
	{ { NULL, NULL, A("{\"key\":{\"access\":\"x\"}}") }, NULL, A("{\"key\":{\"access\":\"x\"}}"), true },
	{ { A(KEY("!own")), A(KEY("!own")), AB(KEY("!own"), KEY("1")) },
	  AB(KEY("!own"), KEY("1")),
	  AB(KEY("!own"), KEY("1")) },
	{ { A(KEY("1")), A(KEY("1")), "{\"a\":" }, A(KEY("1")), "{\"a\":", true },
};

static char *without_blanks(const char *text)
{
	struct buf bare = { 0 };
	for (text = text ? text : "missing"; *text; text++)
		if (!strchr(" \n", *text))
			buf_add(&bare, text, 1);
	return buf_take(&bare);
}

TEST_EACH(each_side_gets_what_is_newest_and_allowed, cases)
{
	struct pair fields[] = {
		{ "*/type", "oauth" }, { "*/access", "*" }, { "*/expires", "*" }, { "*/key", "[!!]*" }, { "b", "*" }
	};
	struct agent agent = { .valid = { fields, ARRAY_LEN(fields) },
			       .stamps = { (char *[]){ "*/expires", "b" }, 2 },
			       .providers = { (struct name_rule[]){ { "a KEY host" }, { "b KEY host" } }, 2 },
			       .expiries = { (char *[]){ "expires" }, 1 },
			       .api_keys = { (char *[]){ "key" }, 1 } };
	AUTO(login_outcome) outcome = { 0 };
	login_merge(&agent, &cases[row].versions, &outcome);
	AUTO_FREE char *host = without_blanks(outcome.host);
	AUTO_FREE char *inside = without_blanks(outcome.inside);
	ck_assert_str_eq(host, cases[row].host ? cases[row].host : "missing");
	ck_assert_str_eq(inside, cases[row].inside ? cases[row].inside : "missing");
	ck_assert_int_eq(outcome.refusal != NULL, cases[row].objects);
}
