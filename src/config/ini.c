#include "config/ini.h"

#include <ctype.h>
#include <ini.h>
#include <sys/param.h>

#include "base/text.h"
#include "config/expand.h"
#include "config/options.h"

struct reader {
	struct policy *policy;
	struct ini_source source;
	struct error *err;
	bool is_for_projects; /* this is the second reading, which applies the [project] sections alone */

	char *rest;
	int line;
	int section_line;
	char *section;        /* its whole title, which inih would cut short */
	const char *overflow; /* the end of the line, which inih does not get */
};

void ini_cut_comment(char *line)
{
	if (!*line || !strpbrk(line + 1, ";#"))
		return;
	for (char *at = line; *++at;) {
		bool apart = isblank((unsigned char)at[-1]);
		bool opens = (*at == '"' || *at == '\'') && (apart || at[-1] == '=');
		char *closing = opens ? strchr(at + 1, *at) : NULL;
		if (closing) {
			at = closing;
		} else if (apart && (*at == ';' || *at == '#')) {
			*at = '\0';
			return;
		}
	}
}

/*
 * inih would take an indented line for a continuation, a long one for two and a quoted semicolon for a comment, and
 * would ignore what follows a section's name. It gets none of these.
 */
static char *next_line(char *out, int size, void *context)
{
	struct reader *reader = context;
	char *line = reader->err->text ? NULL : strsep(&reader->rest, "\n");
	if (!line)
		return NULL;
	reader->line++;
	ini_cut_comment(line);
	line = text_trim(line);

	bool holds_path = strncasecmp(line, "[project", strlen("[project")) == 0 && text_ends_with(line, "]");
	if (*line == '[' && !holds_path && strchr(line, ']') && strchr(line, ']')[1]) {
		error_set(reader->err, "text follows the section's name; give it a line of its own");
		return NULL;
	}
	if (*line == '[' && strchr(line, ']')) {
		replace_text(&reader->section, xstrndup(line + 1, strlen(line) - strlen("[]")));
		reader->section_line = reader->line;
		line[1] = ']';
		line[2] = '\0';
	}

	size_t len = MIN(strcspn(line, ";"), (size_t)size - 3);
	while (len && isspace((unsigned char)line[len - 1]))
		len--;
	reader->overflow = line + len;
	*(char *)mempcpy(out, line, len) = '\0';
	return out;
}

char *ini_unquote(char *text)
{
	text = text_trim(text);
	size_t len = strlen(text);
	if (len < 2 || (*text != '"' && *text != '\'') || strchr(text + 1, *text) != text + len - 1)
		return text;
	text[len - 1] = '\0';
	return text + 1;
}

static int read_value(struct setting *setting, char *value, struct error *err)
{
	static const char *const booleans[] = { "false", "true", "no", "yes", "off", "on", "0", "1", NULL };
	const struct option *option = setting->option;
	value = ini_unquote(value);
	if (!*value)
		return fail(err, "the value is empty; give one, or delete the line");
	if (text_after(value, NO_BREAK_SPACE) || text_ends_with(value, NO_BREAK_SPACE))
		return fail(err,
			    "a no-break space touches the value, as in text from a web page; type a plain one");

	if (option->arity == ARG_NONE) {
		int index = text_index(booleans, value);
		setting->on = (index % 2 == 1) != option->negated;
		return index < 0 ? fail(err, "'%s' is not a choice; use true or false", value) : 0;
	}
	if (option->arity == ARG_TWO) {
		char *joint = strstr(value, option->joiner);
		if (!joint)
			return fail(err, "'%s' lacks its second part; put '%s' between the two", value,
				    option->joiner);
		*joint = '\0';
		setting->second = ini_unquote(joint + strlen(option->joiner));
		value = ini_unquote(value);
	}
	setting->value = value;
	return 0;
}

static int fail_unknown(const char *section, const char *name, const char *key, struct error *err)
{
	if (!*section)
		return fail(err, "'%s' stands before any section; put a line such as [mounts] above it", name);
	const char *meant = option_suggest_key(key);
	error_set(err, "unknown key '%s' in [%s]", name, section);
	if (!meant)
		return fail_advice(err, "man 5 agentwrap lists the keys");
	int dot = (int)strcspn(meant, ".");
	return fail_advice(err, "did you mean '%s' in [%.*s]?", meant + dot + 1, dot, meant);
}

/* Sets what the section describes, unless that is the run itself. */
static int open_section(struct reader *reader, const char *kind, const char *subject, struct setting *setting)
{
	struct sections *sections = &reader->policy->sections;
	struct ini_source source = reader->source;
	bool is_sidecar = strcasecmp(kind, "sidecar") == 0;
	bool is_named = is_sidecar || strcasecmp(kind, "docs") == 0;
	if (!is_named && *subject)
		return fail(reader->err, "only [project], [sidecar] and [docs] take a name; write [%s]", kind);
	if (!is_named && strcasecmp(kind, "agent") != 0)
		return 0;
	if (!is_named && !source.profile)
		return fail(reader->err, "an agent is described by a profile; move [agent] to profiles/NAME.ini");
	if (is_named && !is_section_name(subject))
		return fail(reader->err,
			    "the section needs a name of up to %d letters, digits, - and _; write [%s NAME]",
			    SECTION_NAME_LIMIT, kind);

	struct origin origin =
		policy_origin(reader->policy, source.rank, "%s:%d", source.label, reader->section_line);
	setting->section = !is_named    ? (void *)sections_agent(sections, source.profile, origin)
			   : is_sidecar ? (void *)sections_sidecar(sections, subject, origin)
					: (void *)sections_docs(sections, subject, origin);
	if (sections->sidecars.len + sections->docs.len > SECTION_LIMIT)
		return fail(reader->err, "there can be %d sidecars and docs; delete some", SECTION_LIMIT);
	return 0;
}

/* The key's own section may be left out, since no two of these share a name. */
static const struct option *find_project_key(const char *name)
{
	const char *const *section = ARGV("run", "sync", "mounts", "env", "network", "grants", "output");
	for (; *section; section++) {
		AUTO_FREE char *prefix = xasprintf("%s.", *section);
		AUTO_FREE char *key =
			xasprintf("%s%s", strncasecmp(name, prefix, strlen(prefix)) ? prefix : "", name);
		if (option_by_key(key))
			return option_by_key(key);
	}
	return NULL;
}

static int apply_setting(struct reader *reader, struct policy *policy, struct setting *setting, const char *name,
			 char *value)
{
	const char *key = setting->option->key;
	if (!policy->restart_key && (!text_after(key, "network.") || streq(key, "network.allow")) &&
	    !streq(key, "run.profile"))
		policy->restart_key = key;
	setting->origin = policy_origin(policy, reader->is_for_projects ? RANK_PROJECT : reader->source.rank,
					"%s:%d", reader->source.label, reader->line);
	if (read_value(setting, value, reader->err) < 0 || setting->option->apply(policy, setting, reader->err) < 0)
		return fail_context(reader->err, "%s", name);
	return 0;
}

/* The first reading only checks it, so that a mistake shows whichever project is at hand. */
static int apply_project_key(struct reader *reader, const char *subject, const char *name, char *value)
{
	struct policy *policy = reader->policy;
	struct setting setting = { .option = find_project_key(name) };
	AUTO_FREE char *path = expand_home(subject, policy->home);
	if (reader->source.profile || *path != '/') {
		reader->line = reader->section_line;
		return fail(reader->err, reader->source.profile
						 ? "a profile is for any project; move [project] to the config"
						 : "the section needs a full path; write [project ~/DIR]");
	}
	if (!setting.option)
		return fail(reader->err, "unknown key '%s' in [project]; man 5 agentwrap lists the keys", name);

	policy->has_project_sections = true;
	AUTO(policy) unused = { .home = policy->home, .cwd = policy->cwd };
	if (!reader->is_for_projects)
		return apply_setting(reader, &unused, &setting, name, value);
	AUTO_FREE char *real = realpath(path, NULL);
	if (!real || !strv_has(policy->for_projects, real))
		return 0;
	policy->project_line = reader->line;
	return apply_setting(reader, policy, &setting, name, value);
}

static int apply_key(struct reader *reader, const char *name, char *value)
{
	AUTO_FREE char *title = xstrdup(reader->section ? reader->section : "");
	char *subject = text_trim(title);
	const char *kind = strsep(&subject, " \t");
	if (strcasecmp(kind, "project") == 0)
		return apply_project_key(reader, subject ? ini_unquote(subject) : "", name, value);
	if (reader->is_for_projects)
		return 0;
	AUTO_FREE char *key = xasprintf("%s.%s", kind, name);
	struct setting setting = { .option = option_by_key(key) };
	if (!setting.option)
		return fail_unknown(kind, name, key, reader->err);
	if (open_section(reader, kind, subject ? ini_unquote(subject) : "", &setting) < 0) {
		reader->line = reader->section_line;
		return -1;
	}
	return apply_setting(reader, reader->policy, &setting, name, value);
}

/* A refusal ends the reading by way of next_line(), so that inih reports only what it cannot parse. */
static int on_key(void *context, const char *section, const char *name, const char *value)
{
	struct reader *reader = context;
	if (reader->source.only && text_index(reader->source.only, name) < 0)
		return true;
	AUTO_FREE char *whole = xasprintf("%s%s", value ? value : "", reader->overflow);
	if (apply_key(reader, name, whole) < 0 && reader->source.forgives)
		error_free(reader->err);
	return true;
}

static int read_once(struct policy *policy, const char *text, struct ini_source source, bool is_for_projects,
		     struct error *err)
{
	AUTO_FREE char *copy = xstrdup(text);
	struct reader reader = { policy, source, err, is_for_projects, .rest = copy };
	int bad_line = ini_parse_stream(next_line, &reader, on_key, &reader);
	free(reader.section);
	if (bad_line)
		error_set(err, "this is neither '[section]' nor 'key = value'; correct it, or start it with #");
	return err->text ? fail_context(err, "%s:%d", source.label, bad_line ? bad_line : reader.line) : 0;
}

/* A project's keys come after the others, wherever its section stands. */
int policy_read_ini(struct policy *policy, const char *text, struct ini_source source, struct error *err)
{
	if (read_once(policy, text, source, false, err) < 0)
		return -1;
	return policy->for_projects && !source.profile ? read_once(policy, text, source, true, err) : 0;
}
