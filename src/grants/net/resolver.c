#include "grants/net/resolver.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"

#define RESOLV_CONF "/etc/resolv.conf"

static bool has_keyword(const char *line, const char *keyword)
{
	const char *rest = text_after(line, keyword);
	return rest && (*rest == ' ' || *rest == '\t');
}

bool resolver_rewrite(const char *host_file, const char *server, struct buf *out)
{
	bool four = false;
	bool six = false;
	AUTO(strv) lines = { 0 };
	strv_split(&lines, host_file, strlen(host_file), '\n');
	buf_printf(out, "nameserver %s\n", server);
	vec_each(line, &lines) {
		if (has_keyword(*line, "nameserver"))
			*((*line)[strcspn(*line, ":#;")] == ':' ? &six : &four) = true;
		else if (has_keyword(*line, "search") || has_keyword(*line, "domain") ||
			 has_keyword(*line, "options"))
			buf_printf(out, "%s\n", *line);
	}
	return four || !six;
}

/* The path that a dangling symlink points to. */
static char *dangling_end(const struct link *last)
{
	AUTO_FREE char *parent = path_parent(last->path);
	return path_absolute(parent, last->target);
}

void resolver_plan(struct grant_context *context, const char *server, struct origin origin)
{
	AUTO(resolved) found = { 0 };
	bool exists = resolve(RESOLV_CONF, &found) == 0;
	if (!exists && found.links.len)
		replace_text(&found.real, dangling_end(vec_last(&found.links)));
	if (context->facts->root) {
		replace_text(&found.real, xstrdup(RESOLV_CONF));
	} else if (!exists && path_within(found.real, "/etc")) {
		report_warning(context->report,
			       "%s: names will not resolve, since the host has no " RESOLV_CONF "; create it",
			       origin.label);
		return;
	}

	AUTO_FREE char *host_file = file_read_text(AT_FDCWD, RESOLV_CONF);
	AUTO(buf) contents = { 0 };
	if (!resolver_rewrite(host_file ? host_file : "", server, &contents))
		report_warning(context->report,
			       "%s: names may not resolve, since " RESOLV_CONF " has no IPv4 name server; add one",
			       origin.label);

	/* At the end of the links: a later mount, such as the private /run, would cover one that followed them. */
	plan_add_file(context->plan, found.real, &contents, (struct origin){ RANK_BUILT_IN, origin.label });
}
