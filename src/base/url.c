#include "base/url.h"

#include <arpa/inet.h>
#include <stdint.h>

static void split_host(struct url *url, const char *text, enum url_form form)
{
	const char *bracket = *text == '[' ? strchr(text, ']') : NULL;
	url->bracketed = bracket && (!bracket[1] || bracket[1] == ':');
	bool is_bare = form == URL_SSH
			       ? strchr(text, ':') != strrchr(text, ':')
			       : form == URL_AUTHORITY && inet_pton(AF_INET6, text, &(struct in6_addr){ 0 }) == 1;
	const char *end = url->bracketed ? bracket + 1 : strchrnul(text, is_bare ? '\0' : ':');
	url->host = xstrndup(text + url->bracketed, (size_t)(end - text) - (url->bracketed ? strlen("[]") : 0));
	url->port = *end ? xstrdup(end + 1) : NULL;
}

struct url url_parse(const char *text, enum url_form form)
{
	static const char *const host_ends[] = {
		[URL_FULL] = "/?#", [URL_PROXY] = "/", [URL_AUTHORITY] = "", [URL_SSH] = ""
	};
	struct url url = { 0 };
	const char *slashes = form == URL_AUTHORITY || form == URL_SSH ? NULL : strstr(text, "://");
	if (slashes) {
		url.scheme = xstrndup(text, (size_t)(slashes - text));
		text = slashes + strlen("://");
	}
	const char *at = memrchr(text, '@', form == URL_FULL ? strcspn(text, host_ends[form]) : strlen(text));
	if (at) {
		url.login = xstrndup(text, (size_t)(at - text));
		text = at + 1;
	}
	url.rest = text + strcspn(text, host_ends[form]);
	AUTO_FREE char *host = xstrndup(text, (size_t)(url.rest - text));
	split_host(&url, host, form);
	return url;
}

void url_free(struct url *url)
{
	free(url->scheme);
	free(url->login);
	free(url->host);
	free(url->port);
}

int url_port_number(const char *text)
{
	unsigned long number = strtoul(text, NULL, 10);
	return *text && !text[strspn(text, "0123456789")] && number <= UINT16_MAX ? (int)number : -1;
}
