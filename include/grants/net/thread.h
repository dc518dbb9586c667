/* Short-lived threads, for the calls that wait while a connection is set up. */
#pragma once

/* Starts a detached thread with a small stack. Returns -1 with errno set. */
int thread_start(void *(*run)(void *argument), void *argument);
