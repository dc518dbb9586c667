/* Deadlines, in milliseconds on the monotonic clock. A deadline of 0 never comes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

int64_t clock_milliseconds(void);

int64_t clock_earlier(int64_t a, int64_t b);

/* The time left, as poll() takes it. */
int clock_timeout(int64_t deadline);

/* For the times of files, which may be any at all. */
bool clock_is_later(struct timespec a, struct timespec b);
