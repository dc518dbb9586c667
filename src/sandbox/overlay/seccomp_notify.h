/* A rename or an fallocate() that the kernel holds back until a seccomp listener has answered it. */
#pragma once

#include <stdint.h>

struct notified_call {
	int listener;
	uint64_t id;
	/* What the caller named, as paths through /proc. Both are NULL if its memory cannot be read. */
	char *from;
	char *to;
	unsigned flags; /* RENAME_*, or FALLOC_FL_* */
	/* Of an fallocate(); else NULL. */
	char *file;
	uint64_t offset;
	uint64_t length;
};

/* Takes the next waiting call. Returns -1 if its caller has gone meanwhile. */
int notified_call_receive(struct notified_call *call, int listener);

/* Lets the kernel carry the call out. */
void notified_call_continue(const struct notified_call *call);

/* Ends the call in the kernel's place, with an errno or 0. */
void notified_call_finish(const struct notified_call *call, int failure);
void notified_call_free(struct notified_call *call);
