#include "cmd/ui/patch.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/escape.h"
#include "base/text.h"

enum { SHORT_ID = 7 };

unsigned patch_mode(mode_t mode)
{
	if (!S_ISREG(mode))
		return mode & S_IFMT;
	return S_IFREG | (mode & S_IXUSR ? 0755 : 0644);
}

/* git compares names as NTFS would, on every system: in any case, and up to a colon or trailing dots and spaces. */
static bool is_spelling_of(const char *name, const char *reserved)
{
	if (strncasecmp(name, reserved, strlen(reserved)) != 0)
		return false;
	name += strlen(reserved);
	return strchr("/\\:", name[strspn(name, ". ")]) != NULL;
}

static bool is_reserved(const char *name, mode_t mode)
{
	if (is_spelling_of(name, ".git") || is_spelling_of(name, "git~1"))
		return true;
	return S_ISLNK(mode) && (is_spelling_of(name, ".gitmodules") || strncasecmp(name, "gitmod~", 7) == 0 ||
				 strncasecmp(name, "gi7eba~", 7) == 0);
}

bool patch_can_carry(const char *path, mode_t mode)
{
	for (const char *at = path; *at; at++)
		if ((at == path || at[-1] == '/' || at[-1] == '\\') && is_reserved(at, mode))
			return false;
	return S_ISREG(mode) || S_ISLNK(mode);
}

void patch_begin_comment(const struct view *view)
{
	view_puts(view, STYLE_FAINT, "# ");
}

static void print_line(const struct patch_out *out, enum style style, const char *text)
{
	if (out->form == PATCH_COMMENTED)
		patch_begin_comment(out->view);
	view_puts(out->view, style, text);
	view_end_line(out->view);
}

PRINTF_LIKE(3, 4) static void say(const struct patch_out *out, enum style style, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	print_line(out, style, text);
}

/* A person gets letters beyond ASCII as they are; git's own default writes them in octal. */
static char *quote(const struct patch_out *out, const char *side, const char *path)
{
	AUTO_FREE char *name = xasprintf("%s%s", side, path);
	AUTO_FREE char *safe = escape_path(name);
	if (out->form != PATCH_EXACT)
		return take_ptr(&safe);

	AUTO(buf) ascii = { 0 };
	for (const char *at = safe; *at; at++)
		buf_printf(&ascii, *at & 0x80 ? "\\%03o" : "%c", (unsigned char)*at);
	return *safe == '"' || streq(buf_text(&ascii), safe) ? buf_take(&ascii) : xasprintf("\"%s\"", ascii.data);
}

static void print_modes(const struct patch_out *out, const struct file_patch *patch)
{
	unsigned old = patch_mode(patch->old.mode);
	unsigned new = patch_mode(patch->new.mode);
	if (!old || !new) {
		say(out, STYLE_BOLD, "%s file mode %06o", old ? "deleted" : "new", old | new);
	} else if (old != new) {
		say(out, STYLE_BOLD, "old mode %06o", old);
		say(out, STYLE_BOLD, "new mode %06o", new);
	}
}

static void print_rename(const struct patch_out *out, const struct file_patch *patch)
{
	AUTO_FREE char *from = quote(out, "", patch->old.path);
	AUTO_FREE char *to = quote(out, "", patch->new.path);
	say(out, STYLE_BOLD, "similarity index 100%%");
	say(out, STYLE_BOLD, "rename from %s", from);
	say(out, STYLE_BOLD, "rename to %s", to);
}

static void print_index(const struct patch_out *out, const struct file_patch *patch)
{
	int width = patch->binary ? (int)sizeof(patch->old.id) : SHORT_ID;
	unsigned mode = patch_mode(patch->old.mode);
	if (mode == patch_mode(patch->new.mode))
		say(out, STYLE_BOLD, "index %.*s..%.*s %06o", width, patch->old.id, width, patch->new.id, mode);
	else
		say(out, STYLE_BOLD, "index %.*s..%.*s", width, patch->old.id, width, patch->new.id);
}

/* The tab tells where a name with a space ends. */
static void print_label(const struct patch_out *out, const char *mark, const char *label)
{
	say(out, STYLE_BOLD, "%s %s%s", mark, label, strchr(label, ' ') ? "\t" : "");
}

void patch_print_file(const struct patch_out *out, const struct file_patch *patch)
{
	AUTO_FREE char *old = quote(out, "a/", patch->old.path);
	AUTO_FREE char *new = quote(out, "b/", patch->new.path);
	say(out, STYLE_BOLD, "diff --git %s %s", old, new);
	print_modes(out, patch);
	if (!streq(patch->old.path, patch->new.path))
		print_rename(out, patch);
	if (!patch->differs)
		return;
	if (*patch->old.id && *patch->new.id)
		print_index(out, patch);

	const char *old_label = patch->old.mode ? old : "/dev/null";
	const char *new_label = patch->new.mode ? new : "/dev/null";
	if (patch->binary && out->form == PATCH_EXACT) {
		say(out, STYLE_PLAIN, "GIT binary patch");
	} else if (patch->binary) {
		say(out, STYLE_PLAIN, "Binary files %s and %s differ (%" PRId64 " -> %" PRId64 " bytes)", old_label,
		    new_label, patch->old.size, patch->new.size);
	} else if (patch->hunks.len) {
		print_label(out, "---", old_label);
		print_label(out, "+++", new_label);
	}
	vec_each(hunk, &patch->hunks)
		patch_print_hunk(out, hunk);
}

static char *range(int start, int lines)
{
	return lines == 1 ? xasprintf("%d", start) : xasprintf("%d,%d", start, lines);
}

void patch_print_hunk(const struct patch_out *out, const struct hunk *hunk)
{
	AUTO_FREE char *old = range(hunk->old_start, hunk->old_lines);
	AUTO_FREE char *new = range(hunk->new_start, hunk->new_lines);
	const char *heading = hunk->heading ? hunk->heading : "";
	AUTO_FREE char *shown = out->form == PATCH_EXACT ? xstrdup(heading) : escape_text(heading);
	say(out, STYLE_CYAN, "@@ -%s +%s @@%s%s", old, new, *shown ? " " : "", shown);
	if (out->form == PATCH_EXACT) {
		fwrite(hunk->body.data, 1, hunk->body.len, out->view->out);
		return;
	}

	AUTO(buf) safe = { 0 };
	escape_lines(hunk->body.data, hunk->body.len, &safe);
	char *rest = safe.data;
	for (const char *line; (line = strsep(&rest, "\n")) && *line;)
		print_line(out, *line == '+' ? STYLE_GREEN : *line == '-' ? STYLE_RED : STYLE_PLAIN, line);
}

void file_patch_free(struct file_patch *patch)
{
	hunks_free(&patch->hunks);
}
