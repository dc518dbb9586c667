#include "sync/held/git_commands.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/text.h"
#include "config/expand.h"

static const char *const command_keys[] = {
	"filter.*.clean",
	"filter.*.smudge",
	"filter.*.process",
	"diff.*.command",
	"diff.*.textconv",
	"diff.external",
	"difftool.*.cmd",
	"difftool.*.path",
	"merge.*.driver",
	"mergetool.*.cmd",
	"mergetool.*.path",
	"core.fsmonitor",
	"core.editor",
	"sequence.editor",
	"core.pager",
	"pager.*",
	"interactive.difffilter",
	"core.sshcommand",
	"core.askpass",
	"core.gitproxy",
	"credential.helper",
	"credential.*.helper",
	"gpg.program",
	"gpg.*.program",
	"gpg.ssh.defaultkeycommand",
	"trailer.*.cmd",
	"trailer.*.command",
	"hook.*.command",
	"submodule.*.update",
	"remote.*.uploadpack",
	"remote.*.receivepack",
	"tar.*.command",
	"sendemail.*cmd",
	"core.alternaterefscommand",
	"browser.*.cmd",
	"guitool.*.cmd",
	"man.*.cmd",
	"imap.tunnel",
	NULL,
};

static const char *const interpreters[] = {
	".", "source", "sh", "[bd]ash", "[kz]sh", "python*", "perl", "ruby", "node", NULL,
};

struct reading {
	const char *home;
	bool is_alias;
	bool expects_program; /* at the start, and after an interpreter */
	struct strv *paths;
};

/* Whether the shell would join what starts at an offset to the text before it, such as a "$(...)". */
static bool is_joined(const char *command, size_t at)
{
	while (at && strchr("\"'", command[at - 1]))
		at--;
	return at && !strchr(" \t\n;|&!(<>=", command[at - 1]);
}

/*
 * Any word of a command may be the script, though a name alone only if there is such a file. An alias is apt to
 * name data as well, as in "!echo $1 >>.gitignore", so there a word must look like a program.
 */
static void add_word(const struct reading *reading, const char *dir, const char *word)
{
	struct stat status;
	AUTO_FREE char *named = expand_home(word, reading->home);
	AUTO_FREE char *path = path_absolute(dir, named);
	bool exists = stat(path, &status) == 0;
	if (reading->is_alias && !reading->expects_program && !(exists && (status.st_mode & S_IXUSR)))
		return;
	if (exists ? S_ISREG(status.st_mode) : strchr(word, '/') != NULL)
		strv_add(reading->paths, path);
}

void git_command_files(const struct gitconfig_entry *entry, const char *top, const char *home, struct strv *paths)
{
	struct reading reading = { home, text_after(entry->key, "alias.") != NULL, true, paths };
	if (reading.is_alias ? *entry->value != '!' : !text_matches_any(entry->key, command_keys, 0))
		return;
	AUTO_FREE char *copy = xstrdup(entry->value);
	char *rest = copy;
	for (const char *word; (word = strsep(&rest, " \t\n\"';|&!()`<>"));) {
		add_word(&reading, top, word);
		/* An expansion before a path stands for the top, as in "$(git rev-parse --show-toplevel)/x". */
		const char *slash = strchr(word, '/');
		if (slash && (*word == '$' || (slash == word && is_joined(entry->value, (size_t)(word - copy))))) {
			AUTO_FREE char *below = xasprintf(".%s", slash);
			bool at_home = text_after(word, "$HOME/") || text_after(word, "${HOME}/");
			add_word(&reading, at_home ? home : top, below);
		}
		if (*word && *word != '-')
			reading.expects_program = text_matches_any(path_name(word), interpreters, 0);
	}
}
