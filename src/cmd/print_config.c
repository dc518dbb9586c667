/* --print-config. */
#include "cmd/actions.h"
#include "config/embedded.h"

/* As comments, so that the whole still serves as a config. */
static void print_as_comments(const char *title, const char *list)
{
	AUTO(strv) lines = { 0 };
	strv_split(&lines, list, strlen(list), '\n');
	printf("\n## Built in: %s\n", title);
	vec_each(line, &lines)
		printf("%s%s\n", **line == '#' ? "" : **line ? "# " : "#", *line);
}

int cmd_print_config(struct context *context, struct error *err)
{
	fputs(shipped_config, stdout);
	print_as_comments("the home. The key skip drops an entry.", shipped_home);
	print_as_comments("the settings of tools. The key skip drops a file.", shipped_configs);
	print_as_comments("secrets. The option --keep-env passes one.", shipped_secrets);
	return 0;
}
