/* The most that one set of docs may hold. agentwrap-agents(7) states them. */
#pragma once

enum {
	DOCS_FILE_MIB = 16,    /* a larger file is left out */
	DOCS_TOTAL_MIB = 1024, /* of the files; of a clone; of a site's responses; of the text */
	DOCS_ENTRY_LIMIT = 100000,
	DOCS_DEPTH_LIMIT = 64,
	DOCS_PATH_LIMIT = 1024,

	DOCS_FILE_LIMIT = DOCS_FILE_MIB << 20,
	DOCS_TOTAL_LIMIT = DOCS_TOTAL_MIB << 20,
};
