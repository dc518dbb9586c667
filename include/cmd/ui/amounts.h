/* Ages and sizes as people read them. The caller frees the results. */
#pragma once

#include <stdint.h>
#include <time.h>

char *describe_age(time_t then);
char *describe_size(uint64_t bytes);
