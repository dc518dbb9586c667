#include "cmd/setup/add_ons.h"

#include "base/path.h"
#include "base/text.h"
#include "base/words.h"

#define HEADER_DELIMITER "---\n"
#define ARGUMENTS "$ARGUMENTS"
#define MANUAL_SKILL "agentwrap-manual"

/* A shipped command or sub-agent, taken apart. */
struct prompt {
	char *name;
	char *description;
	const char *body;
};

static void prompt_free(struct prompt *prompt)
{
	free(prompt->name);
	free(prompt->description);
}

/* What follows the first mark in text; "" if there is none. */
static const char *text_past(const char *text, const char *mark)
{
	const char *found = strstr(text, mark);
	return found ? found + strlen(mark) : "";
}

static struct prompt prompt_parse(const char *file, const char *text)
{
	const char *description = text_past(text, "\ndescription: ");
	return (struct prompt){ xstrndup(file, strcspn(file, ".")),
				xstrndup(description, strcspn(description, "\n")),
				text_past(text, "\n" HEADER_DELIMITER) };
}

static void put_toml(struct buf *out, const char *key, const char *value)
{
	bool is_long = strchr(value, '\n') != NULL;
	buf_printf(out, "%s = %s", key, is_long ? "\"\"\"\n" : "\"");
	for (; *value; value++)
		buf_printf(out, "%s%c", strchr("\"\\", *value) ? "\\" : "", *value);
	buf_puts(out, is_long ? "\"\"\"\n" : "\"\n");
}

static void write_toml_command(const struct prompt *prompt, struct buf *out)
{
	AUTO_FREE char *body = words_fill(prompt->body, ARGV(ARGUMENTS, "{{args}}"));
	put_toml(out, "description", prompt->description);
	put_toml(out, "prompt", body);
}

static void write_skill_command(const struct prompt *prompt, struct buf *out)
{
	AUTO_FREE char *body =
		words_fill(prompt->body, ARGV(ARGUMENTS, "(see the message in which the user named this skill)"));
	buf_printf(out,
		   HEADER_DELIMITER
		   "name: %s\ndescription: %s. Use it only when the user names it.\n" HEADER_DELIMITER "%s",
		   prompt->name, prompt->description, body);
}

static void write_mode_sub_agent(const struct prompt *prompt, struct buf *out)
{
	buf_printf(out, HEADER_DELIMITER "description: %s\nmode: subagent\n" HEADER_DELIMITER "%s",
		   prompt->description, prompt->body);
}

static void write_toml_sub_agent(const struct prompt *prompt, struct buf *out)
{
	put_toml(out, "name", prompt->name);
	put_toml(out, "description", prompt->description);
	put_toml(out, "developer_instructions", prompt->body);
}

static const struct kind {
	const char *name;
	const char *from;                                              /* below profiles/add-ons/ */
	const char *suffix;                                            /* takes the place of ".md" */
	void (*convert)(const struct prompt *prompt, struct buf *out); /* NULL for a plain copy */
} kinds[] = {
	{ "commands", "commands" },
	{ "toml-commands", "commands", ".toml", write_toml_command },
	{ "skill-commands", "commands", "/SKILL.md", write_skill_command },
	{ "skills", "skills" },
	{ "sub-agents", "sub-agents" },
	{ "mode-sub-agents", "sub-agents", ".md", write_mode_sub_agent },
	{ "toml-sub-agents", "sub-agents", ".toml", write_toml_sub_agent },
};

static const struct kind *find_kind(const struct pair *line, struct error *err)
{
	AUTO(strv) names = { 0 };
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		if (streq(kinds[i].name, line->first))
			return &kinds[i];
		strv_add(&names, kinds[i].name);
	}
	AUTO_FREE char *all = words_join(&names, ", ");
	error_set(err, "%s: '%s' is not a kind of add-on; use one of %s", line->origin.label, line->first, all);
	return NULL;
}

static void add_file(struct add_ons *add_ons, const struct pair *line, const char *name, const char *text)
{
	AUTO_FREE char *path = path_join(line->second, name);
	vec_each(earlier, add_ons)
		if (streq(earlier->path, path)) {
			replace_text(&earlier->text, xstrdup(text));
			earlier->line = line;
			return;
		}
	vec_push(add_ons, (struct add_on){ take_ptr(&path), xstrdup(text), line });
}

static void add_converted(struct add_ons *add_ons, const struct pair *line, const struct kind *kind,
			  const char *file, const char *text)
{
	AUTO(prompt) prompt = prompt_parse(file, text);
	AUTO_FREE char *name = xasprintf("%s%s", prompt.name, kind->suffix);
	AUTO(buf) converted = { 0 };
	kind->convert(&prompt, &converted);
	add_file(add_ons, line, name, buf_text(&converted));
}

static void add_manual_pages(struct add_ons *add_ons, const struct pair *line)
{
	for (const struct shipped_file *page = shipped_pages; page->name; page++) {
		AUTO_FREE char *name = path_join(MANUAL_SKILL, page->name);
		add_file(add_ons, line, name, (const char *)page->text);
	}
}

static void add_kind(struct add_ons *add_ons, const struct pair *line, const struct kind *kind)
{
	for (const struct shipped_file *file = shipped_add_ons; file->name; file++) {
		const char *name = path_below(file->name, kind->from);
		if (name && kind->convert)
			add_converted(add_ons, line, kind, name, (const char *)file->text);
		else if (name)
			add_file(add_ons, line, name, (const char *)file->text);
		if (name && streq(name, MANUAL_SKILL "/SKILL.md"))
			add_manual_pages(add_ons, line);
	}
}

int add_ons_make(const struct agent *agent, struct add_ons *add_ons, struct error *err)
{
	vec_each(line, &agent->add_ons) {
		const struct kind *kind = find_kind(line, err);
		if (!kind)
			return -1;
		add_kind(add_ons, line, kind);
	}
	return 0;
}

void add_ons_free(struct add_ons *add_ons)
{
	vec_each(add_on, add_ons) {
		free(add_on->path);
		free(add_on->text);
	}
	free(add_ons->items);
}
