#include "config/config_file.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/utf8.h"
#include "config/embedded.h"
#include "config/ini.h"
#include "config/legacy_script.h"
#include "config/migrate.h"

char *settings_plain_lines(const char *text)
{
	struct buf out = { 0 };
	for (text += utf8_mark_length(text); *text; text++)
		if (text[0] != '\r' || text[1] != '\n')
			buf_add(&out, *text == '\r' ? "\n" : text, 1);
	return buf_take(&out);
}

char *settings_read(const char *path, const char *name, struct error *err)
{
	AUTO(buf) raw = { 0 };
	if (file_read(AT_FDCWD, path, SMALL_FILE_LIMIT, &raw) == 0) {
		if (strlen(buf_text(&raw)) == raw.len)
			return settings_plain_lines(buf_text(&raw));
		error_set(err, "%s holds NUL bytes, as UTF-16 does; save it as UTF-8", name);
	} else if (errno == EFBIG) {
		error_set(err, "%s is larger than 1 MiB; shorten it", name);
	} else {
		error_set_errno(err, "cannot read %s", name);
		error_advise(err, "make it a readable file, or remove it to get the shipped one");
	}
	return NULL;
}

int policy_read_config(struct policy *policy, const char *path, struct error *err)
{
	struct stat status;
	if (lstat(path, &status) < 0 && errno == ENOENT)
		return policy_read_ini(policy, shipped_config, (struct ini_source){ "template", RANK_CONFIG }, err);

	AUTO_FREE char *name = path_abbreviate(path, policy->home);
	AUTO_FREE char *text = settings_read(path, name, err);
	if (!text)
		return -1;
	if (is_script_config(text))
		return policy_read_script(policy, text, name, err);
	AUTO_FREE char *migrated = migrate_text(path, text);
	if (migrated)
		strv_take(
			&policy->warnings,
			xasprintf(
				"%s has the mounts that 0.1.0 wrote there, which are built in now and so are ignored; "
				"delete those lines",
				name));
	return policy_read_ini(policy, migrated ? migrated : text, (struct ini_source){ name, RANK_CONFIG }, err);
}
