/* The settings of other tools. A dotfiles repository can be a project, so a sandbox may have written them. */
#include "config/formats/filter.h"
#include "config/formats/git_syntax.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(tool_list) list = { 0 };
	AUTO(buf) text = { 0 };
	tool_list_read(&list);
	buf_add(&text, data, size);
	for (const char *const *format =
		     ARGV("git", "ini", "python-ini", "yarnrc", "properties", "toml", "yaml", "xml", "json");
	     *format; format++) {
		AUTO(filter) filter = { list.tools.items, &(struct policy){ 0 } };
		bool is_valid = filter_copy(&filter, *format, &text);
		assert(is_valid || (!filter.out.len && !filter.named.len));
		assert(strlen(buf_text(&filter.out)) == filter.out.len);
		/* git stops at a config that it cannot read, so a copy must be valid. */
		AUTO(gitconfig) again = { 0 };
		assert(!streq(*format, "git") || gitconfig_parse(&again, &filter.out));
	}
	return 0;
}
