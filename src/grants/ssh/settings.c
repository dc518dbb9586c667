#include "grants/ssh/settings.h"

#include "base/text.h"
#include "config/expand.h"

void destination_add(const struct url *destination, struct strv *argv)
{
	if (destination->login)
		strv_add_all(argv, ARGV("-l", destination->login));
	if (destination->port)
		strv_add_all(argv, ARGV("-p", destination->port));
	strv_add_all(argv, ARGV("--", destination->host));
}

static const char *value_in(const char *line, const char *key)
{
	const char *rest = text_after(line, key);
	return rest && *rest == ' ' ? rest + 1 : NULL;
}

const char *settings_find(const struct strv *lines, const char *key)
{
	vec_each(line, lines)
		if (value_in(*line, key))
			return value_in(*line, key);
	return NULL;
}

void settings_list(const struct strv *lines, const char *key, struct strv *values)
{
	vec_each(line, lines)
		if (value_in(*line, key))
			strv_add(values, value_in(*line, key));
}

/* ssh -G puts the files on one line, and does not quote the spaces in their names. For no file it prints "none". */
void settings_files(const struct strv *lines, const char *key, const char *home, struct strv *files)
{
	const char *list = settings_find(lines, key);
	if (!list || strcasecmp(list, "none") == 0)
		return;
	for (const char *end; *list; list = end + (*end != '\0')) {
		end = list + 1;
		while (*end && !(*end == ' ' && (end[1] == '/' || end[1] == '~')))
			end++;
		AUTO_FREE char *file = xstrndup(list, (size_t)(end - list));
		strv_take(files, expand_home(file, home));
	}
}

/*
 * None of these names a file, a program, a forwarding or a secret. A default is left out because naming it is not
 * the same: only while HostKeyAlgorithms is unset does ssh prefer the kind of key that it knows.
 */
void settings_copy_harmless(const struct strv *lines, const struct strv *defaults, struct strv *copied)
{
	static const char *const harmless[] = {
		"addressfamily",
		"batchmode",
		"casignaturealgorithms",
		"ciphers",
		"compression",
		"connecttimeout",
		"hostkeyalgorithms",
		"ipqos",
		"kbdinteractiveauthentication",
		"kexalgorithms",
		"loglevel",
		"macs",
		"passwordauthentication",
		"preferredauthentications",
		"pubkeyacceptedalgorithms",
		"pubkeyauthentication",
		"rekeylimit",
		"requiredrsasize",
		"sendenv",
		"serveralivecountmax",
		"serveraliveinterval",
		"tcpkeepalive",
	};
	vec_each(line, lines)
		for (size_t i = 0; i < ARRAY_LEN(harmless); i++)
			if (value_in(*line, harmless[i]) && !strv_has(defaults, *line))
				strv_add(copied, *line);
}

/* A master that persisted would outlive the run. One that is there already still serves. */
void settings_jump(const struct ssh_host *host, const char *ssh, const char *hops, struct strv *argv)
{
	strv_add_all(argv, ARGV(ssh, "-o", "ControlMaster=no", "-W"));
	strv_take(argv, xasprintf("[%s]:%s", host->hostname, host->port));
	const char *comma = strrchr(hops, ',');
	if (comma) {
		strv_add(argv, "-J");
		strv_take(argv, xstrndup(hops, (size_t)(comma - hops)));
	}
	AUTO(url) last = url_parse(comma ? comma + 1 : hops, URL_SSH);
	destination_add(&last, argv);
}

static const char *token_value(const struct ssh_host *host, char letter)
{
	switch (letter) {
	case '%':
		return "%";
	case 'h':
		return host->hostname;
	case 'k':
		return host->has_key_alias ? host->key_name : host->alias;
	case 'n':
		return host->alias;
	case 'p':
		return host->port;
	case 'r':
		return host->users.items[0];
	default:
		return NULL;
	}
}

char *settings_expand(const struct ssh_host *host, const char *text)
{
	struct buf out = { 0 };
	for (; *text; text++) {
		const char *value = *text == '%' ? token_value(host, text[1]) : NULL;
		buf_add(&out, value ? value : text, value ? strlen(value) : 1);
		text += value != NULL;
	}
	return buf_take(&out);
}

char *settings_quote(const char *text)
{
	struct buf out = { 0 };
	buf_puts(&out, "\"");
	for (; *text; text++)
		buf_printf(&out, "%s%c", strchr("\"\\", *text) ? "\\" : "", *text);
	buf_puts(&out, "\"");
	return buf_take(&out);
}
