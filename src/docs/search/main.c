/* agentwrap-docs: the sidecar that searches offline docs. Only agentwrap starts it. */
#include <stdio.h>

#include "base/escape.h"
#include "base/text.h"
#include "docs/search/tools.h"

static int serve(char *const *indexes, struct error *err)
{
	AUTO(library) library = { 0 };
	for (; *indexes; indexes++)
		if (library_add(&library, *indexes, err) < 0)
			return -1;
	return tools_serve(&library, err);
}

static int dispatch(int argc, char **argv, struct error *err)
{
	if (argc >= 3 && streq(argv[1], "serve"))
		return serve(argv + 2, err);
	return fail_usage(err, "usage: agentwrap-docs serve INDEX...");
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
