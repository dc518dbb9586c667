#include "run/record.h"

#include <errno.h>

#include "sys/fd.h"

void record_add(struct record *record, const void *data, size_t len)
{
	if (record->fd >= 0 && !record->failure && write_all(record->fd, data, len) < 0)
		record->failure = errno;
}
