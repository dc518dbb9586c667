#include "config/inner_sandbox.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "config/expand.h"
#include "config/tools/settings.h"

enum answer { UNSAID, OFF, ON };

static enum answer ask_text(const struct buf *text, const char *key)
{
	AUTO(settings) settings = { 0 };
	if (strstr(buf_text(text), strrchr(key, '.') ? strrchr(key, '.') + 1 : key))
		settings_parse(&settings, FORMAT_JSON, text);
	vec_each(setting, &settings)
		if (streq(setting->key, key))
			return streq(setting->value, "true") ? ON : OFF;
	return UNSAID;
}

static enum answer ask_file(const char *dir, const char *name, const char *key)
{
	AUTO_FREE char *path = path_absolute(dir, name);
	AUTO(buf) text = { 0 };
	struct stat status;
	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    file_read(AT_FDCWD, path, SMALL_FILE_LIMIT, &text) < 0)
		return UNSAID;
	return ask_text(&text, key);
}

/* The flag's value is the settings themselves, or their file. */
static enum answer ask_command(const struct policy *policy, const char *flag, const char *key)
{
	vec_each_reverse(word, &policy->command) {
		const char *rest = text_after(*word, flag);
		const char *value = !rest ? NULL : *rest == '=' ? rest + 1 : !*rest ? word[1] : NULL;
		if (value && strchr(value, '{'))
			return ask_text(&(struct buf){ (char *)value, strlen(value) }, key);
		if (value)
			return ask_file(policy->cwd, value, key);
	}
	return UNSAID;
}

/* The agent starts in the first project, and looks no further up than the top of a repository. */
static enum answer ask_project(const struct policy *policy, const char *name, const char *key)
{
	AUTO_FREE char *dir = path_absolute(policy->cwd, policy->projects.len ? policy->projects.items[0] : ".");
	for (; !path_within(policy->home, dir); replace_text(&dir, path_parent(dir))) {
		AUTO_FREE char *git = path_join(dir, ".git");
		enum answer answer = ask_file(dir, name, key);
		if (answer != UNSAID || file_exists(AT_FDCWD, git))
			return answer;
	}
	return UNSAID;
}

bool inner_sandbox_is_on(const struct policy *policy, const struct agent *agent)
{
	vec_each(place, &agent->inner_on) {
		AUTO_FREE char *name = expand_path(place->first, policy->home);
		enum answer answer = !name          ? UNSAID
				     : *name == '-' ? ask_command(policy, name, place->second)
				     : *name == '/' ? ask_file("/", name, place->second)
						    : ask_project(policy, name, place->second);
		if (answer != UNSAID)
			return answer == ON;
	}
	return !agent->inner_on.len;
}
