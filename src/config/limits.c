/* Parses sizes, durations, and the limits on memory, processors and processes. */
#include <ctype.h>

#include "base/text.h"
#include "config/setters.h"

/* The bytes that a text such as 1.5G stands for. */
static int64_t size_parse(const char *text, struct error *err)
{
	static const char *const units[] = { "",   "K",  "M", "G",   "T",   "B",   "KB",  "MB",
					     "GB", "TB", "B", "KiB", "MiB", "GiB", "TiB", NULL };
	enum { POWERS = 5 };
	AUTO_FREE char *digits = xstrndup(text, strspn(text, "0123456789."));
	const char *unit = text + strlen(digits);
	int power = text_index(units, unit + strspn(unit, " ")) % POWERS;
	char *end;
	double size = strtod(digits, &end);
	for (int i = 0; i < power; i++)
		size *= 1024;
	if (*end || power < 0 || size < 1 || size >= (double)INT64_MAX)
		return fail(err, "'%s' is not a size; write one like 500M or 8G", text);
	return (int64_t)size;
}

int set_size(struct policy *policy, const struct setting *setting, struct error *err)
{
	return (*(int64_t *)setting_field(policy, setting) = size_parse(setting->value, err)) < 0 ? -1 : 0;
}

int set_size_or_none(struct policy *policy, const struct setting *setting, struct error *err)
{
	*(int64_t *)setting_field(policy, setting) = SIZE_NONE;
	return streq(setting->value, "0") ? 0 : set_size(policy, setting, err);
}

/* Reads one number and its unit. Only a number that stands alone needs none. */
static bool read_span(const char **text, bool alone, double *seconds)
{
	static const char units[] = "smhd";
	static const int scales[] = { 1, 60, 3600, 86400 };
	AUTO_FREE char *digits = xstrndup(*text, strspn(*text, "0123456789."));
	char *end;
	double count = strtod(digits, &end);
	*text += strlen(digits);
	const char *unit = **text ? strchr(units, tolower((unsigned char)*(*text)++)) : alone ? units : NULL;
	if (!*digits || *end || !unit)
		return false;
	*seconds += count * scales[unit - units];
	return true;
}

/* In milliseconds; 0 if it is none. */
static int64_t duration_parse(const char *whole)
{
	enum { YEAR = 365 * 86400 };
	double seconds = 0;
	bool valid = true;
	for (const char *text = whole; valid && *text;)
		valid = read_span(&text, text == whole, &seconds);
	return valid && seconds <= YEAR ? (int64_t)(seconds * 1000) : 0;
}

struct moment moment_parse(const char *label)
{
	enum { MOST_DIGITS = 18 };
	const char *text = label + 1;
	size_t digits = strspn(text, "0123456789");
	if (!text[digits])
		return (struct moment){ .number = digits > MOST_DIGITS ? 0 : strtoll(text, NULL, 10) };
	return (struct moment){ .age = isalpha((unsigned char)text[strlen(text) - 1]) ? duration_parse(text) : 0 };
}

int set_duration(struct policy *policy, const struct setting *setting, struct error *err)
{
	int64_t milliseconds = duration_parse(setting->value);
	if (!milliseconds)
		return fail(err, "'%s' is not a duration; write one like 90s, 20m or 1h30m, of up to 365d",
			    setting->value);
	*(int64_t *)setting_field(policy, setting) = milliseconds;
	return 0;
}

static int set_limit(struct policy *policy, const struct setting *setting, int64_t value)
{
	*(struct limit *)setting_field(policy, setting) = (struct limit){ value, setting->origin };
	return 0;
}

int set_memory(struct policy *policy, const struct setting *setting, struct error *err)
{
	enum { LEAST = 8 << 20 };
	int64_t bytes = size_parse(setting->value, err);
	if (bytes >= 0 && bytes < LEAST)
		return fail(err, "no program starts in %s bytes; give at least 8M, with its unit", setting->value);
	return bytes < 0 ? -1 : set_limit(policy, setting, bytes);
}

/* 0 unless text is a number made of these characters. */
static double plain_number(const char *text, const char *characters)
{
	char *end;
	double number = strtod(text, &end);
	return *end || text[strspn(text, characters)] ? 0 : number;
}

int set_cpus(struct policy *policy, const struct setting *setting, struct error *err)
{
	enum { MOST = 8192 };
	double count = plain_number(setting->value, "0123456789.");
	if (count < 0.01 || count > MOST)
		return fail(err, "'%s' is not a number of processors; write one like 2 or 0.5, from 0.01 to %d",
			    setting->value, MOST);
	return set_limit(policy, setting, (int64_t)(count * 1000 + 0.5));
}

int set_pids(struct policy *policy, const struct setting *setting, struct error *err)
{
	enum { MOST = 4000000 };
	double count = plain_number(setting->value, "0123456789");
	if (count < 1 || count > MOST)
		return fail(err, "'%s' is not a number of processes; write one from 1 to %d", setting->value, MOST);
	return set_limit(policy, setting, (int64_t)count);
}
