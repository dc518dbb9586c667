/* ssh gives up on an included file that is neither root's nor the user's, and inside root's belong to nobody. */
#include <glob.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "grants/ssh/includes.h"

static const struct origin includes = { RANK_BUILT_IN, "ssh's config" };

static void copy_includes(struct grant_context *context, const char *text);

static bool is_public(const char *path, mode_t type)
{
	struct stat status;
	AUTO_FREE char *parent = path_parent(path);
	return stat(path, &status) == 0 && (status.st_mode & S_IFMT) == type &&
	       (status.st_mode & (type == S_IFDIR ? S_IXOTH : S_IROTH)) &&
	       (streq(parent, "/") || is_public(parent, S_IFDIR));
}

/* A copy shows nothing new: the sandbox could read the file anyway. */
static void copy_file(struct grant_context *context, const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);
	const struct host_mount *mount = real ? facts_mount_over(context->facts, real, MOUNT_RO) : NULL;
	if (!mount || !mount->system || facts_hides(context->facts, real, "/") ||
	    plan_has_place(context->plan, real) || !is_public(real, S_IFREG))
		return;
	AUTO_FREE char *text = file_read_text(AT_FDCWD, real);
	if (!text)
		return;
	plan_add(context->plan, STEP_FILE, real, text, includes);
	copy_includes(context, text);
}

static void copy_matches(struct grant_context *context, const char *pattern)
{
	AUTO_FREE char *full = path_absolute("/etc/ssh", pattern);
	glob_t found;
	if (glob(full, 0, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		copy_file(context, found.gl_pathv[i]);
	globfree(&found);
}

static void copy_includes(struct grant_context *context, const char *text)
{
	static const char separators[] = " \t\r=\"";
	AUTO(strv) lines = { 0 };
	strv_split(&lines, text, strlen(text), '\n');
	vec_each(line, &lines) {
		char *rest;
		const char *word = strtok_r(*line, separators, &rest);
		if (!word || strcasecmp(word, "include") != 0)
			continue;
		while ((word = strtok_r(NULL, separators, &rest)) && *word != '#')
			copy_matches(context, word);
	}
}

int grant_ssh_includes(struct grant_context *context, struct error *err)
{
	AUTO_FREE char *text = file_read_text(AT_FDCWD, SSH_SYSTEM_CONFIG);
	if (text)
		copy_includes(context, text);
	return 0;
}
