#include "grants/net/abstract_socket.h"

#include <sys/un.h>

#include "base/sys/file.h"

enum { TABLE_LIMIT = 64 << 20 };

bool abstract_is_bound(const char *name)
{
	AUTO(buf) table = { 0 };
	AUTO_FREE char *line_end = xasprintf(" %s\n", name);
	return strlen(name) <= sizeof((struct sockaddr_un){ 0 }.sun_path) &&
	       file_read(AT_FDCWD, "/proc/net/unix", TABLE_LIMIT, &table) == 0 &&
	       strstr(buf_text(&table), line_end);
}

struct helper abstract_helper(const char *name, const char *path, struct origin origin)
{
	struct helper helper = { "the relay", origin, .program = "agentwrap-relay" };
	strv_add(&helper.settings, name + strlen("@"));
	vec_push(&helper.listeners, (struct listener){ AF_UNIX, xstrdup(path) });
	return helper;
}
