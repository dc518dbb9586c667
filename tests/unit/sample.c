#include "sample.h"

static mode_t mode_for(char type)
{
	return type == 'f' ? S_IFREG | 0644 : type == 'd' ? S_IFDIR | 0755 : 0;
}

struct changes sample_changes(const char *const *words)
{
	struct changes changes = { 0 };
	for (const char *word; (word = *words++);)
		vec_push(&changes, (struct change){ .path = xstrdup(word + 3),
						    .host.mode = mode_for(word[0]),
						    .ours.mode = mode_for(word[1]) });
	changes_sort(&changes);
	return changes;
}
