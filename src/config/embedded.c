#include "config/embedded.h"

#include <string.h>

#define EMBED(name, file)                                                                                          \
	__asm__(".pushsection .rodata\n.global " #name "\n.hidden " #name "\n" #name ":\n.incbin \"profiles/" file \
		"\"\n.byte 0\n.popsection")

EMBED(shipped_config, "config.ini");
EMBED(shipped_old_template, "template-0.1.0.list");
EMBED(shipped_home, "home.list");
EMBED(shipped_configs, "configs.list");
EMBED(shipped_held, "held.list");
EMBED(shipped_polling, "polling.list");
EMBED(shipped_rebuildable, "rebuildable.list");
EMBED(shipped_build_directories, "build-directories.list");
EMBED(shipped_secrets, "secrets.list");
EMBED(shipped_worktrees, "worktrees.list");
EMBED(shipped_bashrc, "bashrc");
EMBED(shipped_tool_script, "git-tool.sh");
EMBED(shipped_node_proxy, "proxy.cjs");
EMBED(shipped_instructions, "instructions.md");

void shipped_lines(const char *text, struct strv *lines)
{
	AUTO(strv) all = { 0 };
	strv_split(&all, text, strlen(text), '\n');
	vec_each(line, &all)
		if (**line && **line != '#')
			strv_add(lines, *line);
}

void shipped_entries(const char *text, const char *kind, struct strv *entries)
{
	AUTO_FREE char *start = xasprintf("\n%s\t", kind);
	while ((text = strstr(text, start))) {
		text += strlen(start);
		strv_take(entries, xstrndup(text, strcspn(text, "\n")));
	}
}
