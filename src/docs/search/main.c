/* agentwrap-docs: the sidecar that searches offline docs, as an MCP server with the tools "search" and "read". */
#include <stdio.h>

#include "base/escape.h"
#include "base/text.h"
#include "docs/search/search.h"
#include "serve/mcp/arguments.h"
#include "serve/mcp/stdio.h"

enum { DEFAULT_HITS = 8, LINE_LIMIT = 64 << 10 };

static json_t *describe(const char *name, const char *description, const char *required, json_t *properties)
{
	return json_pack("{ss ss s{ss so s[s]} s{sb sb}}", "name", name, "description", description, "inputSchema",
			 "type", "object", "properties", properties, "required", required, "annotations",
			 "readOnlyHint", true, "openWorldHint", false);
}

static json_t *describe_all(const struct indexes *indexes)
{
	json_t *names = json_array();
	vec_each(index, &indexes->open)
		json_array_append_new(names, json_string(index->name));
	AUTO_FREE char *all = indexes_names(indexes);
	AUTO_FREE char *purpose = xasprintf(
		"Search the offline documentation (%s) by keywords. Each hit gives a file under /docs, its line, its "
		"part for the read tool, its headings and a snippet. The best comes first.",
		all);

	json_t *search = json_pack("{s{ss ss} s{ss so ss} s{ss si si si}}", "query", "type", "string",
				   "description", "A few words or identifiers, without operators", "docs", "type",
				   "string", "enum", names, "description", "Search only these docs", "limit",
				   "type", "integer", "minimum", 1, "maximum", HIT_LIMIT, "default", DEFAULT_HITS);
	json_t *read = json_pack("{s{ss ss} s{ss si si ss}}", "path", "type", "string", "description",
				 "As search gives it, such as /docs/NAME/guide.html", "part", "type", "integer",
				 "minimum", 1, "default", 1, "description", "The part to start from");
	return json_pack("[oo]", describe("search", purpose, "query", search),
			 describe("read", "Read a page of the offline documentation as plain text.", "path", read));
}

static int read_number(const json_t *arguments, const char *key, int most, int *number, struct error *err)
{
	const json_t *value = argument_find(arguments, key);
	double given = json_number_value(value);
	if (value && (given < 1 || given > most || given != (int)given))
		return fail(err, "%s must be a whole number from 1 to %d", key, most);
	*number = value ? (int)given : *number;
	return 0;
}

static int call_search(const struct indexes *indexes, const json_t *arguments, struct buf *out, struct error *err)
{
	const char *query = NULL;
	const char *docs = NULL;
	int limit = DEFAULT_HITS;
	if (argument_text(arguments, "query", true, &query, err) < 0 ||
	    argument_text(arguments, "docs", false, &docs, err) < 0 ||
	    read_number(arguments, "limit", HIT_LIMIT, &limit, err) < 0)
		return -1;
	return indexes_search(indexes, docs, query, (size_t)limit, out, err);
}

static int call_read(const struct indexes *indexes, const json_t *arguments, struct buf *out, struct error *err)
{
	const char *path = NULL;
	int part = 1;
	if (argument_text(arguments, "path", true, &path, err) < 0 ||
	    read_number(arguments, "part", INT32_MAX, &part, err) < 0)
		return -1;
	return indexes_read(indexes, path, part, out, err);
}

static json_t *call(void *indexes, const char *name, const json_t *arguments, int cancel)
{
	AUTO(buf) out = { 0 };
	AUTO(error) err = { 0 };
	if (streq(name, "search"))
		call_search(indexes, arguments, &out, &err);
	else if (streq(name, "read"))
		call_read(indexes, arguments, &out, &err);
	else
		return NULL;
	return err.text ? mcp_result(err.text, strlen(err.text), true) : mcp_result(buf_text(&out), out.len, false);
}

/* On standard input and output, until the input ends. */
static int serve(struct indexes *indexes, struct error *err)
{
	json_auto_t *tools = describe_all(indexes);
	struct mcp_server server = {
		.name = "agentwrap-docs",
		.instructions =
			"Offline documentation lies under /docs. Search it before you guess at an interface.",
		.tools = tools,
		.call = call,
		.subject = indexes,
		.line_limit = LINE_LIMIT
	};
	return mcp_serve(&server, -1, err);
}

static int dispatch(int argc, char **argv, struct error *err)
{
	if (argc < 3 || !streq(argv[1], "serve"))
		return fail_usage(err, "usage: agentwrap-docs serve INDEX...");
	AUTO(indexes) indexes = { 0 };
	for (int i = 2; i < argc; i++)
		if (indexes_add(&indexes, argv[i], err) < 0)
			return -1;
	return serve(&indexes, err);
}

int main(int argc, char **argv)
{
	AUTO(error) err = { 0 };
	if (dispatch(argc, argv, &err) == 0)
		return 0;
	error_advise_default(&err);
	AUTO_FREE char *text = escape_text(err.text);
	fprintf(stderr, "%s\n", text);
	return err.usage ? 2 : 1;
}
