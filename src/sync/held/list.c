#include "sync/held/list.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/text.h"
#include "config/embedded.h"

static const char *const kind_names[] = { "always",      "packages", "work-trees", "activation",
					  "interpreter", "startup",  "installed",  "site-paths",
					  "paths",       "bytecode", NULL };

static void add_row(struct held_list *list, char *line)
{
	AUTO(strv) words = { 0 };
	strv_split_words(&words, strsep(&line, "\t"), " ");
	vec_each(word, &words) {
		struct held_pattern pattern = { take_ptr(word), .row = list->rows.len };
		if (strchr("~$/", *pattern.spelled)) {
			vec_push(&list->user_files, pattern);
			continue;
		}
		AUTO_FREE char *lower = text_lower(pattern.spelled);
		pattern.anchored = path_join("/", lower);
		buf_add(&list->initials, lower, 1);
		vec_push(&list->patterns, pattern);
	}
	vec_push(&list->rows, (struct held_row){ line });
}

static void add_detail(struct held_row *row, char *line)
{
	const char *name = strsep(&line, " ");
	if (streq(name, "kind"))
		row->kind = text_index(kind_names, line);
	else if (streq(name, "format"))
		row->format = text_index(settings_format_names, line);
	else if (streq(name, "stays"))
		row->stays = true;
	struct strv *lists[] = { &row->harmless, &row->commands, &row->paths, &row->sources,
				 &row->starts,   &row->mentions, &row->loads, &row->scripts };
	int at = text_index(
		ARGV("harmless", "commands", "paths", "sources", "starts", "mentions", "loads", "scripts"), name);
	if (at >= 0)
		strv_split_words(lists[at], line, " ");
}

void held_list_load(struct held_list *list)
{
	shipped_lines(shipped_held, &list->lines);
	vec_each(line, &list->lines)
		if (**line != '\t')
			add_row(list, *line);
		else if (list->rows.len)
			add_detail(vec_last(&list->rows), *line + 1);
}

static void row_free(struct held_row *row)
{
	strv_free(&row->harmless);
	strv_free(&row->commands);
	strv_free(&row->paths);
	strv_free(&row->sources);
	strv_free(&row->starts);
	strv_free(&row->mentions);
	strv_free(&row->loads);
	strv_free(&row->scripts);
}

static void pattern_free(struct held_pattern *pattern)
{
	free(pattern->spelled);
	free(pattern->anchored);
}

void held_list_free(struct held_list *list)
{
	vec_free(&list->rows, row_free);
	vec_free(&list->patterns, pattern_free);
	vec_free(&list->user_files, pattern_free);
	strv_free(&list->lines);
	buf_free(&list->initials);
}

bool held_row_hold_script(struct held_row *row, const char *key)
{
	AUTO(strv) harmless = { 0 };
	strv_take(&harmless, xasprintf("!%s", key));
	if (strv_has(&row->harmless, harmless.items[0]))
		return false;
	strv_extend(&harmless, &row->harmless);
	strv_free(&row->harmless);
	strv_extend(&row->harmless, &harmless);
	if (row->mentions.len && !strv_has(&row->mentions, row->scripts.items[0]))
		strv_add(&row->mentions, row->scripts.items[0]);
	return true;
}

bool held_glob_matches(const char *glob, const struct key_value *setting)
{
	const char *value = strchr(glob, '=');
	AUTO_FREE char *key = xstrndup(glob, strcspn(glob, "="));
	return fnmatch(key, setting->key, 0) == 0 && (!value || fnmatch(value + 1, setting->value, 0) == 0);
}

bool held_pattern_starts(const struct held_pattern *pattern, const char *rest)
{
	const char *own = pattern->anchored + 1;
	for (; *own == *rest && *own && *own != '/'; own++)
		rest++;
	if (*own != '*')
		return (!*own || *own == '/') && (!*rest || *rest == '/');
	size_t tail = strcspn(++own, "/");
	size_t len = strcspn(rest, "/");
	return len >= tail && memcmp(rest + len - tail, own, tail) == 0;
}

static bool is_exception(const struct held_row *row)
{
	return row->kind == HELD_PACKAGES || row->kind == HELD_WORK_TREES || held_row_needs_virtualenv(row);
}

static bool covers(const struct held_list *list, const struct held_pattern *pattern, const char *rest, bool is_link)
{
	bool stands_for_more = is_link && !is_exception(&list->rows.items[pattern->row]);
	if (!held_pattern_starts(pattern, rest))
		return false;
	if (stands_for_more && path_inside(pattern->anchored + 1, rest))
		return true;
	return text_ends_with(pattern->anchored, "/") ? pattern_covers(pattern->anchored, rest, stands_for_more)
						      : fnmatch(pattern->anchored + 1, rest, FNM_PATHNAME) == 0;
}

/* The first pattern with this initial that covers rest from its start, or NULL. */
static const struct held_pattern *find(const struct held_list *list, char initial, const char *rest, bool is_link)
{
	for (const char *at = list->initials.data; initial && (at = strchr(at, initial)); at++)
		if (covers(list, &list->patterns.items[at - list->initials.data], rest, is_link))
			return &list->patterns.items[at - list->initials.data];
	return NULL;
}

static const char *skip_name(const char *rest)
{
	rest += strcspn(rest, "/");
	return rest + (*rest == '/');
}

struct held_match held_list_match(const struct held_list *list, const char *path, bool is_link)
{
	AUTO_FREE char *lower = text_lower(path);
	struct held_match match = { 0 };
	for (const char *rest = lower; *rest; rest = skip_name(rest)) {
		const struct held_pattern *pattern = find(list, *rest, rest, is_link);
		pattern = pattern ? pattern : find(list, '*', rest, is_link);
		if (!pattern)
			continue;
		const struct held_row *row = &list->rows.items[pattern->row];
		match.start = match.in_package ? match.start : (size_t)(rest - lower);
		match.in_package |= row->kind == HELD_PACKAGES;
		if (row->kind == HELD_WORK_TREES || (match.in_package && row->kind < HELD_ACTIVATION))
			continue;
		match.row = row;
		/* The file's own name may yet have a row that holds more. */
		if (!held_row_needs_virtualenv(row))
			break;
	}
	return match;
}

bool held_list_is_in_package(const struct held_list *list, const char *dir)
{
	AUTO_FREE char *inside = path_join(dir, "-");
	return held_list_match(list, inside, false).in_package;
}
