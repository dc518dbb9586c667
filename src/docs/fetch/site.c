/*
 * Docs from a web site. A link or a redirect could lead to a page of the user's private network and put it among
 * the docs, so each passes through queue_link(), which keeps the crawl below the URL that the user gave.
 */
#include <strings.h>

#include "base/path.h"
#include "base/set.h"
#include "base/text.h"
#include "docs/fetch/fetch.h"
#include "docs/fetch/http_client.h"
#include "docs/fetch/url.h"
#include "docs/html.h"

enum { REQUESTS_AT_ONCE = 4, URL_LIMIT = 2048 };

struct crawl {
	struct fetch *fetch;
	CURLM *client;
	char *scope;
	struct strv robots;
	VEC(const char *) urls; /* the start, and then all others as they were found */
	struct set known;       /* owns those, and the ones that robots.txt disallows */
	struct http_request requests[REQUESTS_AT_ONCE];
	char *last_failure; /* why the start, or what it redirects to, gave no page */
};

static void crawl_free(struct crawl *crawl)
{
	for (size_t i = 0; i < REQUESTS_AT_ONCE; i++)
		http_request_free(&crawl->requests[i]);
	http_client_close(crawl->client);
	set_free(&crawl->known);
	free(crawl->urls.items);
	strv_free(&crawl->robots);
	free(crawl->scope);
	free(crawl->last_failure);
}

static int compare_urls(const void *a, const void *b)
{
	return strcmp(a, b);
}

static int remember(struct crawl *crawl, const char *url, bool is_allowed, struct error *err)
{
	char *copy = xstrdup(url);
	set_add(&crawl->known, copy, compare_urls);
	if (is_allowed)
		vec_push(&crawl->urls, copy);
	return fetch_count(crawl->fetch, 1, 0, err);
}

/* Only text is kept, and these are not worth a request to find that out. */
static bool has_binary_extension(const char *url)
{
	const char *dot = strrchr(path_name(url), '.');
	return dot && text_index(ARGV("7z", "bz2", "deb", "dmg", "epub", "exe", "gif", "gz", "ico", "iso", "jar",
				      "jpeg", "jpg", "mp3", "mp4", "msi", "pdf", "png", "rpm", "svg", "tar", "tgz",
				      "webm", "webp", "whl", "xz", "zip", "zst"),
				 dot + 1) >= 0;
}

static int queue_link(struct crawl *crawl, const char *base, const char *link, struct error *err)
{
	AUTO_FREE char *url = url_resolve(base, link);
	if (!url || !text_after(url, crawl->scope) || strlen(url) > URL_LIMIT || has_binary_extension(url) ||
	    set_find(&crawl->known, url, compare_urls))
		return 0;
	return remember(crawl, url, robots_allow(&crawl->robots, url_path(url)), err);
}

/* SECONDS; url=LINK, where the link may stand in quotes. */
static char *refresh_target(const char *content)
{
	const char *key = strchr(content, ';') ? strcasestr(content, "url=") : NULL;
	if (!key)
		return NULL;
	const char *link = key + strlen("url=");
	if (*link != '\'' && *link != '"')
		return xstrdup(link);
	return xstrndup(link + 1, (size_t)(strchrnul(link + 1, *link) - (link + 1)));
}

static char *link_of(const struct html_element *element)
{
	const char *name = element->name;
	const char *content = streq(name, "meta") ? html_attribute(element, "content") : NULL;
	if (content)
		return refresh_target(content);
	const char *link = text_is_one_of(name, ARGV("a", "area", "base")) ? html_attribute(element, "href")
			   : text_is_one_of(name, ARGV("frame", "iframe")) ? html_attribute(element, "src")
									   : NULL;
	return link ? xstrdup(link) : NULL;
}

struct link_search {
	struct crawl *crawl;
	const char *url;
	char *base; /* NULL after a <base> that is no http or https URL */
	struct error *err;
};

static void on_element(void *context, const struct html_element *element)
{
	struct link_search *search = context;
	AUTO_FREE char *link = search->base && !search->err->text ? link_of(element) : NULL;
	if (!link || strlen(link) > URL_LIMIT)
		return;
	if (streq(element->name, "base"))
		replace_text(&search->base, url_resolve(search->url, link));
	else
		queue_link(search->crawl, search->base, link, search->err);
}

static int queue_links(struct crawl *crawl, const char *url, const char *html, struct error *err)
{
	struct link_search search = { crawl, url, xstrdup(url), err };
	if (html_parse(html, &(struct html_handler){ on_element }, &search) < 0) {
		AUTO_FREE char *rest = xasprintf("the rest of %s", url);
		fetch_skip(crawl->fetch, rest, "nested too deeply, or too many names of tags and attributes");
	}
	free(search.base);
	return err->text ? -1 : 0;
}

/* The index goes by a file's extension. */
static char *file_name(const struct crawl *crawl, const char *url, bool is_html)
{
	const char *rest = text_after(url, crawl->scope);
	AUTO_FREE char *path = url_decode(rest ? rest : "");
	bool has_extension = text_ends_with(path, ".html") || text_ends_with(path, ".htm");
	return xasprintf("%s%s%s", path, *path_name(path) ? "" : "index", is_html && !has_extension ? ".html" : "");
}

static int keep_page(struct crawl *crawl, const char *url, const struct http_request *request, struct error *err)
{
	AUTO_FREE char *type =
		request->type ? xstrndup(request->type, strcspn(request->type, "; \t")) : xstrdup("text/plain");
	bool is_html = text_index(ARGV("text/html", "application/xhtml+xml"), type) >= 0;
	AUTO_FREE char *path = file_name(crawl, url, is_html);
	bool is_text = is_html || strncasecmp(type, "text/", strlen("text/")) == 0 ||
		       strlen(buf_text(&request->body)) == request->body.len;
	if (!is_text || !fetch_accepts(crawl->fetch, path, request->body.len))
		return 0;
	if (fetch_store(crawl->fetch, path, &request->body, err) < 0)
		return -1;
	return is_html ? queue_links(crawl, url, buf_text(&request->body), err) : 0;
}

static int fail_temporarily(const char *url, int status, struct error *err)
{
	return fail(err, "%s answered with status %d; try again later", url, status);
}

static int handle_response(struct crawl *crawl, const char *url, const struct http_request *request,
			   struct error *err)
{
	int status = (int)request->status;
	if (fetch_count(crawl->fetch, 0, request->body.len, err) < 0)
		return -1;
	if (status / 100 == 2)
		return keep_page(crawl, url, request, err);
	/* These errors are temporary, and docs that lack pages should not replace complete ones. */
	if (status == 429 || (status >= 502 && status <= 504))
		return fail_temporarily(url, status, err);
	if (status / 100 == 3 && request->location) {
		replace_text(&crawl->last_failure,
			     xasprintf("%s redirects to %.300s; if that is the site, make it the url", url,
				       request->location));
		return queue_link(crawl, url, request->location, err);
	}
	AUTO_FREE char *reason = xasprintf("status %d", status);
	replace_text(&crawl->last_failure, xasprintf("%s answered with %s; check the URL", url, reason));
	fetch_skip(crawl->fetch, url, reason);
	return 0;
}

static int await(const struct crawl *crawl, struct http_request *request, const char *url, struct error *err)
{
	struct report *report = crawl->fetch->report;
	/* A step that is taken back shows the progress line while a server is slow. */
	while (http_request_is_busy(request)) {
		report->done--;
		progress_step(report);
	}
	return http_request_finish(request, err) < 0 ? fail_context(err, "cannot fetch %s", url) : 0;
}

static int read_robots(struct crawl *crawl, struct error *err)
{
	AUTO_FREE char *url = url_resolve(crawl->scope, "/robots.txt");
	AUTO(http_request) request = { 0 };
	if (http_request_start(&request, crawl->client, url, err) < 0 || await(crawl, &request, url, err) < 0)
		return -1;
	/* The rules are then unknown, which is not the same as none. */
	if (request.status == 429 || request.status >= 500)
		return fail_temporarily(url, (int)request.status, err);
	if (request.status == 200)
		robots_read(buf_text(&request.body), &crawl->robots);
	if (!robots_allow(&crawl->robots, url_path(crawl->scope)))
		return fail(err, "%s asks programs to keep out of %s; take the docs from git or a download instead",
			    url, url_path(crawl->scope));
	return 0;
}

static int queue_start(struct crawl *crawl, struct error *err)
{
	const struct fetch *fetch = crawl->fetch;
	AUTO_FREE char *start = url_resolve(NULL, fetch->source->url);
	if (start && *fetch->subdir) {
		AUTO_FREE char *top = url_scope(start);
		AUTO_FREE char *below = xasprintf("./%s/", fetch->subdir);
		replace_text(&start, url_resolve(top, below));
	}
	if (!start)
		return fail(err, "url is not a site's address; write https://HOST/PATH, and any login in ~/.netrc");
	crawl->scope = url_scope(start);
	return remember(crawl, start, true, err);
}

int fetch_site(struct fetch *fetch, struct error *err)
{
	AUTO(crawl) crawl = { .fetch = fetch, .client = http_client_open(err) };
	fetch_begin_phase(fetch, "fetching", "pages");
	if (!crawl.client || queue_start(&crawl, err) < 0 || read_robots(&crawl, err) < 0)
		return -1;

	for (size_t done = 0, started = 0; done < crawl.urls.len; done++) {
		for (; started < crawl.urls.len && started < done + REQUESTS_AT_ONCE; started++)
			if (http_request_start(&crawl.requests[started % REQUESTS_AT_ONCE], crawl.client,
					       crawl.urls.items[started], err) < 0)
				return -1;
		const char *url = crawl.urls.items[done];
		struct http_request *request = &crawl.requests[done % REQUESTS_AT_ONCE];
		if (await(&crawl, request, url, err) < 0 || handle_response(&crawl, url, request, err) < 0)
			return -1;
		http_request_free(request);
		progress_step(fetch->report);
	}
	return !fetch->files && crawl.last_failure ? fail(err, "%s", crawl.last_failure) : 0;
}
