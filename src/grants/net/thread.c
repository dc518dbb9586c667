#include "grants/net/thread.h"

#include <errno.h>
#include <pthread.h>

enum { STACK_SIZE = 512 << 10 };

int thread_start(void *(*run)(void *argument), void *argument)
{
	pthread_t thread;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	int failure = pthread_create(&thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	errno = failure;
	return failure ? -1 : 0;
}
