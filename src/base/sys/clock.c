#include "base/sys/clock.h"

#include <limits.h>
#include <sys/param.h>

int64_t clock_milliseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t clock_earlier(int64_t a, int64_t b)
{
	return a && b ? MIN(a, b) : MAX(a, b);
}

int clock_timeout(int64_t deadline)
{
	if (!deadline)
		return -1;
	int64_t left = deadline - clock_milliseconds();
	return (int)MIN(MAX(left, 0), INT_MAX);
}

bool clock_is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}
