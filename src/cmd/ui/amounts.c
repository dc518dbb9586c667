#include "cmd/ui/amounts.h"

#include "base/alloc.h"
#include "base/text.h"

char *describe_age(time_t then)
{
	static const struct {
		const char *name;
		time_t seconds;
	} units[] = { { "day", 86400 }, { "hour", 3600 }, { "minute", 60 } };
	for (size_t i = 0; i < ARRAY_LEN(units); i++) {
		long long count = (time(NULL) - then) / units[i].seconds;
		if (count > 0)
			return xasprintf("%lld %s%s ago", count, units[i].name, plural((size_t)count));
	}
	return xstrdup("just now");
}

char *describe_size(uint64_t bytes)
{
	const char *unit = "KMGT";
	double size = (double)bytes / 1024;
	for (; size >= 1000 && unit[1]; unit++)
		size /= 1024;
	return xasprintf("%.*f%c", size < 10, size, *unit);
}
