#include "run/grants/advice.h"

#include "base/text.h"
#include "config/live_grants.h"
#include "grants/proxy/allowlist.h"

/* options is "--allow-domain VALUE", and perhaps more. A value with brackets is quoted. */
static bool is_granted(const char *options, const struct strv *granted)
{
	AUTO(strv) words = { 0 };
	AUTO(policy) asked = { .home = "/", .cwd = "/" };
	AUTO(policy) allowed = { .home = "/", .cwd = "/" };
	AUTO(error) unreadable = { 0 };
	strv_split_words(&words, options, " '");
	AUTO_FREE char *word = xasprintf(WORD_DOMAIN "%s", words.len > 1 ? words.items[1] : "");
	if (grant_words_apply(&asked, &(struct strv){ &word, 1 }, &unreadable) < 0 ||
	    grant_words_apply(&allowed, granted, &unreadable) < 0 || !asked.grants.domains.len)
		return false;
	const struct domain_rule *rule = asked.grants.domains.items;
	return allowlist_allows(&allowed.grants.domains, rule->host, rule->port ? rule->port : 443) ||
	       allowlist_allows(&allowed.grants.domains, rule->host, rule->port ? rule->port : 80);
}

char *grant_advice_update(const char *warning, const struct strv *granted, bool has_ended)
{
	const char *advice = strstr(warning, GRANT_ADVICE);
	const char *options = advice ? advice + strlen(GRANT_ADVICE) : NULL;
	if (options && granted && granted->len && is_granted(options, granted))
		return NULL;
	return options && has_ended ? xasprintf("%.*s; allow it with: agentwrap --resume %s",
						(int)(advice - warning), warning, options)
				    : xstrdup(warning);
}
