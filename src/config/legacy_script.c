#include "config/legacy_script.h"

#include "base/sys/fd.h"
#include "base/sys/process.h"
#include "base/text.h"
#include "config/options.h"

/* In the order in which they take effect. */
static const struct {
	const char *array;
	const char *key;
} arrays[] = {
	{ "SANDBOX_RO_MOUNTS", "mounts.ro" },
	{ "SANDBOX_RW_MOUNTS", "mounts.rw" },
	{ "SANDBOX_NO_MOUNTS", "mounts.skip" },
	{ "SANDBOX_ENV", "env.set" },
};

static bool assigns_array(const char *line)
{
	for (size_t i = 0; i < ARRAY_LEN(arrays); i++) {
		const char *name = strstr(line, arrays[i].array);
		const char *after = name ? name + strlen(arrays[i].array) : "";
		if (*after == '=' || *after == '[' || text_after(after, "+="))
			return true;
	}
	return false;
}

bool is_script_config(const char *text)
{
	AUTO(strv) lines = { 0 };
	strv_split(&lines, text, strlen(text), '\n');
	vec_each(item, &lines) {
		const char *line = text_trim(*item);
		bool section = line[0] == '[' && line[strcspn(line, " ]$\"")] == ']';
		if (section)
			return false;
		if (*line != '#' && *line != ';' && assigns_array(line))
			return true;
	}
	return text_after(text, "# agentwrap config v1\n") != NULL;
}

/* Prints each element as its array's number and its text, and a last field that proves that the end was reached. */
static char *evaluator(void)
{
	struct buf program = { 0 };
	for (size_t i = 0; i < ARRAY_LEN(arrays); i++)
		buf_printf(&program, "%s=(); ", arrays[i].array);
	buf_puts(&program, "\"$BASH\" -n /dev/stdin || exit; ");
	/* Status 1 is a last condition that was false; anything above is a missing command or worse. */
	buf_puts(&program, "trap '[ $? -lt 126 ] || exit 2' ERR; . /dev/stdin >&2; [ $? -le 1 ] || exit 2; ");
	for (size_t i = 0; i < ARRAY_LEN(arrays); i++)
		buf_printf(&program, "for item in \"${%s[@]}\"; do printf '%zu%%s\\0' \"$item\"; done; ",
			   arrays[i].array, i);
	buf_puts(&program, "printf end");
	return buf_take(&program);
}

static int apply_element(struct policy *policy, size_t array, char *text, const char *name, struct error *err)
{
	struct setting setting = { .option = option_by_key(arrays[array].key),
				   .origin = policy_origin(policy, RANK_CONFIG, "%s: %s", name,
							   arrays[array].array) };
	AUTO(buf) literal = { 0 };
	if (setting.option->arity == ARG_TWO) {
		setting.value = strsep(&text, "=");
		setting.second = text;
		if (!text)
			return fail(err, "%s: '%s' has no value; write VAR=VALUE", setting.origin.label,
				    setting.value);
	} else {
		/* bash has expanded the variables, so a dollar sign that is left is part of the name. */
		for (; *text; text++)
			buf_add(&literal, *text == '$' ? "$$" : text, *text == '$' ? 2 : 1);
		setting.value = buf_text(&literal);
	}
	return setting.option->apply(policy, &setting, err) < 0 ? fail_context(err, "%s", setting.origin.label) : 0;
}

int policy_read_script(struct policy *policy, const char *text, const char *name, struct error *err)
{
	AUTO_FREE char *program = evaluator();
	AUTO_FD int input = memory_file(text, strlen(text));
	AUTO(capture) capture = { 0 };
	if (input < 0)
		return fail_errno(err, "cannot evaluate %s", name);
	int code = process_capture(ARGV("bash", "--norc", "-c", program, name), NULL, input, &capture, err);
	if (code < 0)
		return fail_context(err, "%s is a bash script", name);

	AUTO(strv) fields = { 0 };
	strv_split(&fields, capture.out.data, capture.out.len, '\0');
	if (code != 0 || !fields.len || !streq(*vec_last(&fields), "end"))
		return fail(
			err,
			"bash cannot evaluate %s: %s; correct it, or replace it with what --print-config prints",
			name, capture_complaint(&capture));

	vec_each(field, &fields) {
		size_t array = (size_t)(**field - '0');
		if (array < ARRAY_LEN(arrays) && (*field)[1] &&
		    apply_element(policy, array, *field + 1, name, err) < 0)
			return -1;
	}
	return 0;
}
