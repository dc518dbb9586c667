#include "plan/host/user.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/text.h"
#include "config/expand.h"
#include "plan/host/resolve.h"

int user_probe(struct user *user, struct error *err)
{
	user->uid = geteuid();
	user->gid = getegid();
	if (user->uid != getuid() || user->gid != getgid())
		return fail(err, "agentwrap must not be set-id; remove the bit with chmod ug-s");

	const char *home = getenv("HOME");
	if (!home || !*home) {
		const struct passwd *entry = getpwuid(user->uid);
		home = entry ? entry->pw_dir : "";
	}
	if (*home != '/')
		return fail(err, "cannot tell where the home is; set HOME to its full path");

	user->home = path_absolute("/", home);
	user->real_home = resolve_loosely(user->home);
	user->cwd = getcwd(NULL, 0);
	if (!user->cwd)
		user->cwd = xstrdup("/");

	const char *moved = getenv("AGENTWRAP_HOME");
	AUTO_FREE char *state = expand_home(moved && *moved ? moved : "~/.agent_sandboxes", user->home);
	user->state = path_absolute(user->cwd, state);
	user->real_state = resolve_loosely(user->state);
	return 0;
}

void user_free(struct user *user)
{
	free(user->home);
	free(user->real_home);
	free(user->cwd);
	free(user->state);
	free(user->real_state);
}

/* Reads an account file into text. True if it can be read and no line of it has the id in its third field. */
static bool lacks_id(const struct image_root *root, const char *path, unsigned id, struct buf *text)
{
	enum { ACCOUNTS_LIMIT = 64 << 20 };
	AUTO_FD int file = root ? image_root_open(root, path) : open(path, O_RDONLY | O_CLOEXEC);
	if (file < 0 || read_all(file, ACCOUNTS_LIMIT, text) < 0)
		return root && errno == ENOENT;

	AUTO_FREE char *wanted = xasprintf("%u", id);
	AUTO_FREE char *copy = xstrdup(buf_text(text));
	char *rest = copy;
	for (char *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");
		strsep(&line, ":");
		if (line && streq(strsep(&line, ":"), wanted))
			return false;
	}
	if (text->len && !text_ends_with(text->data, "\n"))
		buf_puts(text, "\n");
	return true;
}

static const char *unlisted_name(void)
{
	const char *name = getenv("USER");
	return name && *name && !strpbrk(name, ":\n") ? name : "user";
}

char *user_passwd_file(const struct user *user, const struct image_root *root)
{
	AUTO(buf) text = { 0 };
	if (!lacks_id(root, "/etc/passwd", user->uid, &text))
		return NULL;
	const struct passwd *entry = getpwuid(user->uid);
	const char *name = entry ? entry->pw_name : unlisted_name();
	buf_printf(&text, "%s:x:%u:%u:%s:%s:/bin/bash\n", name, user->uid, user->gid,
		   entry ? entry->pw_gecos : name, user->home);
	return buf_take(&text);
}

char *user_group_file(const struct user *user, const struct image_root *root)
{
	AUTO(buf) text = { 0 };
	if (!lacks_id(root, "/etc/group", user->gid, &text))
		return NULL;
	const struct group *entry = getgrgid(user->gid);
	buf_printf(&text, "%s:x:%u:\n", entry ? entry->gr_name : unlisted_name(), user->gid);
	return buf_take(&text);
}
