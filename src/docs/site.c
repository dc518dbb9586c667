/*
 * Docs from a web site. wget's own recursion follows a redirect to any host, and so could be led to put a page of
 * the user's private network among the docs. Links and redirects therefore all pass through offer().
 */
#include <search.h>

#include "base/path.h"
#include "base/text.h"
#include "docs/fetch.h"
#include "docs/html.h"
#include "docs/url.h"
#include "docs/wget.h"
#include "plan/host/kernel.h"

enum { REQUESTS_AT_ONCE = 4, URL_LIMIT = 2048 };

struct crawl {
	struct fetch *fetch;
	char *wget;
	char *scope;
	struct strv robots;
	struct strv urls;   /* the start, and then all others as they were found */
	struct strv barred; /* by robots.txt */
	void *known;        /* a search tree of both */
	struct worker workers[REQUESTS_AT_ONCE];
	char *refusal; /* why the start, or what it redirects to, gave no page */
};

static void keep_url(void *url)
{
}

static void crawl_free(struct crawl *crawl)
{
	for (size_t i = 0; i < REQUESTS_AT_ONCE; i++)
		worker_free(&crawl->workers[i]);
	tdestroy(crawl->known, keep_url);
	strv_free(&crawl->urls);
	strv_free(&crawl->barred);
	strv_free(&crawl->robots);
	free(crawl->wget);
	free(crawl->scope);
	free(crawl->refusal);
}

static int compare_urls(const void *a, const void *b)
{
	return strcmp(a, b);
}

static int remember(struct crawl *crawl, struct strv *list, const char *url, struct error *err)
{
	strv_add(list, url);
	if (!tsearch(*vec_last(list), &crawl->known, compare_urls))
		return fail_errno(err, "cannot remember %s", url);
	return fetch_count(crawl->fetch, 1, 0, err);
}

/* Only text is kept, and these are not worth a request to find that out. */
static bool is_surely_no_text(const char *url)
{
	const char *dot = strrchr(path_name(url), '.');
	return dot && text_index(ARGV("7z", "bz2", "deb", "dmg", "epub", "exe", "gif", "gz", "ico", "iso", "jar",
				      "jpeg", "jpg", "mp3", "mp4", "msi", "pdf", "png", "rpm", "svg", "tar", "tgz",
				      "webm", "webp", "whl", "xz", "zip", "zst"),
				 dot + 1) >= 0;
}

static int offer(struct crawl *crawl, const char *base, const char *link, struct error *err)
{
	AUTO_FREE char *url = url_resolve(base, link);
	if (!url || !text_after(url, crawl->scope) || strlen(url) > URL_LIMIT || is_surely_no_text(url) ||
	    tfind(url, &crawl->known, compare_urls))
		return 0;
	return remember(crawl, robots_allow(&crawl->robots, url_path(url)) ? &crawl->urls : &crawl->barred, url,
			err);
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

static char *link_of(const struct html_token *tag)
{
	if (text_index(ARGV("a", "area", "base"), tag->name) >= 0)
		return html_attribute(tag, "href");
	if (text_index(ARGV("frame", "iframe"), tag->name) >= 0)
		return html_attribute(tag, "src");
	AUTO_FREE char *content = streq(tag->name, "meta") ? html_attribute(tag, "content") : NULL;
	return content ? refresh_target(content) : NULL;
}

static int offer_links(struct crawl *crawl, const char *url, const char *html, struct error *err)
{
	AUTO_FREE char *base = xstrdup(url);
	struct html_token token;
	while (base && html_next(&html, &token)) {
		AUTO_FREE char *link = token.kind == HTML_OPEN ? link_of(&token) : NULL;
		if (!link || strlen(link) > URL_LIMIT)
			continue;
		if (streq(token.name, "base"))
			replace_text(&base, url_resolve(url, link));
		else if (offer(crawl, base, link, err) < 0)
			return -1;
	}
	return 0;
}

/* The index goes by a file's ending. */
static char *file_name(const struct crawl *crawl, const char *url, bool is_html)
{
	const char *rest = text_after(url, crawl->scope);
	AUTO_FREE char *path = url_decode(rest ? rest : "");
	bool has_ending = text_ends_with(path, ".html") || text_ends_with(path, ".htm");
	return xasprintf("%s%s%s", path, *path_name(path) ? "" : "index", is_html && !has_ending ? ".html" : "");
}

static int keep_page(struct crawl *crawl, const char *url, const struct answer *answer, struct error *err)
{
	const char *type = answer->type ? answer->type : "text/plain";
	bool is_html = streq(type, "text/html") || streq(type, "application/xhtml+xml");
	AUTO_FREE char *path = file_name(crawl, url, is_html);
	bool is_text = is_html || text_after(type, "text/") || strlen(buf_text(&answer->body)) == answer->body.len;
	if (!is_text || !fetch_accepts(crawl->fetch, path, answer->body.len))
		return 0;
	if (fetch_store(crawl->fetch, path, &answer->body, err) < 0)
		return -1;
	return is_html ? offer_links(crawl, url, buf_text(&answer->body), err) : 0;
}

static int fail_for_now(const char *url, int status, struct error *err)
{
	return fail(err, "%s answered with status %d; try again later", url, status);
}

static int take_answer(struct crawl *crawl, const char *url, const struct answer *answer, struct error *err)
{
	int status = answer->status;
	if (fetch_count(crawl->fetch, 0, answer->body.len, err) < 0)
		return -1;
	if (status / 100 == 2)
		return keep_page(crawl, url, answer, err);
	/* These pass, and docs with holes should not replace whole ones. */
	if (status == 429 || (status >= 502 && status <= 504))
		return fail_for_now(url, status, err);
	if (status / 100 == 3 && answer->location) {
		replace_text(&crawl->refusal,
			     xasprintf("%s redirects to %.300s; if that is the site, make it the url", url,
				       answer->location));
		return offer(crawl, url, answer->location, err);
	}
	AUTO_FREE char *reason = xasprintf("status %d", status);
	replace_text(&crawl->refusal, xasprintf("%s answered with %s; check the URL", url, reason));
	fetch_leave_out(crawl->fetch, url, reason);
	return 0;
}

static int await(const struct crawl *crawl, struct worker *worker, const char *url, struct answer *answer,
		 struct error *err)
{
	struct report *report = crawl->fetch->report;
	/* A step that is taken back shows the line while a server is slow. */
	while (worker_is_busy(worker)) {
		report->done--;
		progress_step(report);
	}
	int result = wget_finish(worker, answer, err);
	worker_free(worker);
	return result < 0 ? fail_context(err, "cannot fetch %s", url) : 0;
}

static int read_robots(struct crawl *crawl, struct error *err)
{
	AUTO_FREE char *url = url_resolve(crawl->scope, "/robots.txt");
	AUTO(answer) answer = { 0 };
	if (wget_start(crawl->workers, crawl->wget, url, err) < 0 ||
	    await(crawl, crawl->workers, url, &answer, err) < 0)
		return -1;
	/* The rules are then unknown, which is not the same as none. */
	if (answer.status == 429 || answer.status >= 500)
		return fail_for_now(url, answer.status, err);
	if (answer.status == 200)
		robots_read(buf_text(&answer.body), &crawl->robots);
	if (!robots_allow(&crawl->robots, url_path(crawl->scope)))
		return fail(err, "%s asks programs to keep out of %s; take the docs from git or a download instead",
			    url, url_path(crawl->scope));
	return 0;
}

static int plan_start(struct crawl *crawl, struct error *err)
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
	return remember(crawl, &crawl->urls, start, err);
}

int fetch_site(struct fetch *fetch, struct error *err)
{
	AUTO(crawl) crawl = { .fetch = fetch, .wget = kernel_find_program("wget", err) };
	fetch_phase(fetch, "fetching", "pages");
	if (!crawl.wget || plan_start(&crawl, err) < 0 || read_robots(&crawl, err) < 0)
		return -1;

	for (size_t done = 0, started = 0; done < crawl.urls.len; done++) {
		for (; started < crawl.urls.len && started < done + REQUESTS_AT_ONCE; started++)
			if (wget_start(&crawl.workers[started % REQUESTS_AT_ONCE], crawl.wget,
				       crawl.urls.items[started], err) < 0)
				return -1;
		const char *url = crawl.urls.items[done];
		AUTO(answer) answer = { 0 };
		if (await(&crawl, &crawl.workers[done % REQUESTS_AT_ONCE], url, &answer, err) < 0 ||
		    take_answer(&crawl, url, &answer, err) < 0)
			return -1;
		progress_step(fetch->report);
	}
	return !fetch->files && crawl.refusal ? fail(err, "%s", crawl.refusal) : 0;
}
