#include "plan/own_program.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/path.h"

#define LIBRARIES "/run/agentwrap/lib"

struct loading {
	struct plan *plan;
	struct origin origin;
	struct buf *script;
};

static int show_library(struct dl_phdr_info *library, size_t size, void *data)
{
	struct loading *loading = data;
	AUTO_FREE char *real = *library->dlpi_name == '/' ? realpath(library->dlpi_name, NULL) : NULL;
	AUTO_FREE char *place = path_join(LIBRARIES, path_name(library->dlpi_name));
	if (real)
		plan_add(loading->plan, STEP_RO, place, real, loading->origin)->mode = S_IFREG;
	if (real && library->dlpi_addr == getauxval(AT_BASE))
		buf_printf(loading->script, "%s --library-path " LIBRARIES " ", place);
	return 0;
}

void plan_own_program(struct plan *plan, const char *path, const char *program, bool on_other_root,
		      struct origin origin)
{
	AUTO(buf) script = { 0 };
	buf_puts(&script, "#!/bin/sh\nunset LD_PRELOAD\nexec ");
	if (on_other_root && getauxval(AT_BASE))
		dl_iterate_phdr(show_library, &(struct loading){ plan, origin, &script });
	buf_printf(&script, "%s %s \"$@\"\n", program, path);
	plan_add(plan, STEP_FILE, path, script.data, origin)->mode = 0755;
}
