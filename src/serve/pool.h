/* A server's sandboxes: their number, their ids and their expiry. Thread-safe. An unknown id fails with ENOENT. */
#pragma once

#include "serve/max_policy.h"
#include "serve/served_sandbox.h"

struct pool {
	struct context *context;
	char *project; /* its real path; NULL if there is none */
	struct max_policy max_policy;
	struct zygote zygote;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct served_sandbox *) sandboxes;
	pthread_t expiry_thread;
	bool is_expiring;

	pthread_mutex_t default_lock;
	char *default_id; /* the id of the sandbox that serves when none is named; or NULL */
};

#define POOL_INIT(server)                                                                                    \
	{                                                                                                    \
		.context = (server), .max_policy = { .site = CGROUP_SITE_INIT }, .zygote = { .socket = -1 }, \
		.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER,                      \
		.default_lock = PTHREAD_MUTEX_INITIALIZER                                                    \
	}

/* Before any thread. Makes one sandbox on trial, so that a server which cannot does not start. */
int pool_open(struct pool *pool, struct error *err);
/* Nothing may be in use. Returns once every run has ended and is cleared up. */
void pool_free(struct pool *pool);

/* A counted reference to a sandbox, which keeps it from expiring. */
struct pool_ref {
	struct pool *pool;
	struct served_sandbox *served;
};

void pool_ref_free(struct pool_ref *ref);

/* Too many sandboxes fail with EAGAIN. */
int pool_create(struct pool *pool, const json_t *arguments, struct pool_ref *ref, struct error *err);

/* An id of NULL is the project's own sandbox, or a scratch one; it is made on first use, and never expires. */
int pool_get(struct pool *pool, const char *id, struct pool_ref *ref, struct error *err);

/* The result says whether pending changes were kept. */
json_t *pool_destroy(const struct pool_ref *ref, bool discard, struct error *err);

json_t *pool_describe(const struct pool_ref *ref);
json_t *pool_list(struct pool *pool);
size_t pool_count(struct pool *pool);
