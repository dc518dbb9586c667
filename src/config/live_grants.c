#include "config/live_grants.h"

#include "base/escape.h"
#include "base/text.h"
#include "config/options.h"

char *domain_word(const struct domain_rule *rule)
{
	if (!rule->port)
		return xasprintf(WORD_DOMAIN "%s", rule->host);
	return xasprintf(strchr(rule->host, ':') ? WORD_DOMAIN "[%s]:%u" : WORD_DOMAIN "%s:%u", rule->host,
			 rule->port);
}

char *host_port_word(const struct port_rule *rule)
{
	return xasprintf(WORD_HOST_PORT "%u", rule->host);
}

char *publish_word(const struct port_rule *rule)
{
	return rule->host == rule->inside ? xasprintf(WORD_PUBLISH "%u", rule->host)
					  : xasprintf(WORD_PUBLISH "%u:%u", rule->host, rule->inside);
}

static char *mount_word(const struct mount_rule *rule)
{
	return streq(rule->source, rule->dest) ? xasprintf(WORD_MOUNT "%s", rule->source)
					       : xasprintf(WORD_MOUNT "%s:%s", rule->source, rule->dest);
}

static void add_once(struct strv *words, char *word)
{
	if (strv_has(words, word))
		free(word);
	else
		strv_take(words, word);
}

void grant_words_list(const struct policy *policy, enum rank least, struct strv *words)
{
	vec_each(rule, &policy->grants.domains)
		if (rule->origin.rank >= least)
			add_once(words, domain_word(rule));
	vec_each(rule, &policy->grants.host_ports)
		if (rule->origin.rank >= least)
			add_once(words, host_port_word(rule));
	vec_each(rule, &policy->grants.published)
		if (rule->origin.rank >= least)
			add_once(words, publish_word(rule));
	vec_each(rule, &policy->mounts)
		if (rule->origin.rank >= least && rule->kind == MOUNT_RO)
			add_once(words, mount_word(rule));
}

static int apply_word(struct policy *policy, const char *word, struct error *err)
{
	for (const char *const *start = ARGV(WORD_DOMAIN, WORD_HOST_PORT, WORD_PUBLISH, WORD_MOUNT); *start;
	     start++) {
		const char *value = text_after(word, *start);
		if (!value || !*value)
			continue;
		AUTO_FREE char *flag = xstrndup(*start + strlen("--"), strlen(*start) - strlen("--="));
		struct setting setting = { option_by_flag(flag), value, .on = true,
					   .origin = policy_origin(policy, RANK_COMMAND_LINE, "--%s", flag) };
		return setting.option->apply(policy, &setting, err) < 0 ? fail_context(err, "--%s", flag) : 0;
	}
	return fail(err, "%s cannot change during a run; give it to a new one", word);
}

int grant_words_apply(struct policy *policy, const struct strv *words, struct error *err)
{
	vec_each(word, words)
		if (apply_word(policy, *word, err) < 0)
			return -1;
	return 0;
}

char *grant_words_show(const struct strv *words)
{
	struct buf line = { 0 };
	vec_each(word, words) {
		const char *equals = strchrnul(*word, '=');
		AUTO_FREE char *value = escape_shell(equals + (*equals != '\0'));
		buf_printf(&line, "%s%.*s %s", line.len ? " " : "", (int)(equals - *word), *word, value);
	}
	return buf_take(&line);
}

void later_grants_note(struct strv *later, const char *word, bool is_granted)
{
	for (size_t i = later->len; i > 0; i--)
		if (streq(later->items[i - 1] + 1, word))
			strv_remove(later, i - 1);
	strv_take(later, xasprintf("%c%s", is_granted ? '+' : '-', word));
}

#define drop_spelled(word, rules, spell, release)               \
	do {                                                    \
		size_t kept = 0;                                \
		vec_each(rule, rules) {                         \
			AUTO_FREE char *own = spell(rule);      \
			if (!streq(own, word))                  \
				(rules)->items[kept++] = *rule; \
			else                                    \
				release;                        \
		}                                               \
		(rules)->len = kept;                            \
	} while (0)

static void drop_word(struct grants *grants, const char *word)
{
	drop_spelled(word, &grants->domains, domain_word, free(rule->host));
	drop_spelled(word, &grants->host_ports, host_port_word, (void)0);
	drop_spelled(word, &grants->published, publish_word, (void)0);
}

int later_grants_apply(struct policy *policy, struct error *err)
{
	vec_each(change, &policy->later_grants) {
		const char *word = *change + 1;
		drop_word(&policy->grants, word);
		if (**change == '-' || (text_after(word, WORD_DOMAIN) && policy->network.value != NETWORK_NONE))
			continue;
		if (apply_word(policy, word, err) < 0)
			return -1;
		/* There is no line from which the user could take it once its source has gone. */
		if (text_after(word, WORD_MOUNT))
			vec_last(&policy->mounts)->if_missing = MISSING_SKIP;
	}
	return 0;
}

void later_grants_drop_revoked(const struct strv *later, struct grants *grants)
{
	vec_each(change, later)
		if (**change == '-')
			drop_word(grants, *change + 1);
}
