#include "state/redacted.h"

#include "base/path.h"
#include "base/text.h"

bool redacted_is_dotenv_name(const char *name)
{
	const char *rest = text_after(name, ".env");
	return rest && (!*rest || *rest == '.' || *rest == '~');
}

bool redacted_is_dotenv(const char *path)
{
	if (!redacted_is_dotenv_name(path_name(path)))
		return false;
	int depth = 0;
	for (; *path; path++)
		depth += *path == '/';
	return depth <= DOTENV_DEPTH;
}

bool redacted_is_in_git_directory(const char *path)
{
	return text_after(path, ".git/") || strstr(path, "/.git/");
}
