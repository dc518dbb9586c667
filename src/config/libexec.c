#include "config/libexec.h"

#include "base/path.h"
#include "base/sys/file.h"

char *libexec_find(const char *name, struct error *err)
{
	static const char *const places[] = { ".", LIBEXEC_FROM_BIN };
	AUTO_FREE char *self = link_read(AT_FDCWD, "/proc/self/exe");
	if (!self) {
		error_set_errno(err, "cannot read /proc/self/exe");
		return NULL;
	}
	AUTO_FREE char *own = path_parent(self);
	AUTO_FREE char *program = NULL;
	for (size_t i = 0; i < ARRAY_LEN(places); i++) {
		AUTO_FREE char *dir = path_absolute(own, places[i]);
		replace_text(&program, path_join(dir, name));
		if (access(program, X_OK) == 0)
			return take_ptr(&program);
	}
	error_set(err, "%s is missing; install agentwrap with make install", program);
	return NULL;
}
