#include "grants/ssh/masks.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "plan/host/secrets.h"

static int mask_once(struct facts *facts, const char *path, struct origin origin, struct error *err)
{
	AUTO_FREE char *real = realpath(path, NULL);
	vec_each(secret, &facts->secrets)
		if (real && streq(secret->path, real))
			return 0;
	return real && secrets_add(facts, real, origin, err) < 0 ? -1 : 0;
}

int ssh_mask_host(struct facts *facts, const struct ssh_host *host, struct error *err)
{
	vec_each(file, &host->key_files) {
		AUTO_FREE char *private =
			xstrndup(*file, strlen(*file) - (text_ends_with(*file, ".pub") ? strlen(".pub") : 0));
		if (mask_once(facts, private, host->origin, err) < 0)
			return -1;
	}
	const char *usual = getenv("SSH_AUTH_SOCK");
	if (usual && mask_once(facts, usual, host->origin, err) < 0)
		return -1;
	return host->user_agent ? mask_once(facts, host->user_agent, host->origin, err) : 0;
}

static bool is_private_key(const char *path)
{
	enum { KEY_LIMIT = 64 << 10 };
	struct stat status;
	AUTO(buf) text = { 0 };
	return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       file_read(AT_FDCWD, path, KEY_LIMIT, &text) == 0 && strstr(buf_text(&text), "PRIVATE KEY-----");
}

int ssh_mask_directory(struct facts *facts, const char *dir, struct origin origin, struct error *err)
{
	AUTO_FD int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO(strv) names = { 0 };
	if (mask_once(facts, dir, origin, err) < 0)
		return -1;
	if (fd < 0 || dir_list(fd, &names) < 0)
		return 0;
	vec_each(name, &names) {
		AUTO_FREE char *path = path_join(dir, *name);
		if (is_private_key(path) && mask_once(facts, path, origin, err) < 0)
			return -1;
	}
	return 0;
}
