#include "serve/pool.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/random.h>

#include "base/sys/clock.h"
#include "base/text.h"
#include "cmd/project/find.h"
#include "cmd/run/mode.h"
#include "cmd/ui/json.h"

/* Under the lock. */
static bool unlist(struct pool *pool, struct served_sandbox *lease)
{
	size_t kept = 0;
	vec_each(other, &pool->leases)
		if (*other != lease)
			pool->leases.items[kept++] = *other;
	bool was_there = kept < pool->leases.len;
	pool->leases.len = kept;
	lease->is_listed = false;
	return was_there;
}

void loan_free(struct loan *loan)
{
	struct served_sandbox *lease = take_ptr(&loan->lease);
	if (!lease)
		return;
	int64_t expiry = lease->order.terms.expiry;
	pthread_mutex_lock(&loan->pool->lock);
	lease->due = expiry ? clock_milliseconds() + expiry : 0;
	bool is_over = !--lease->users && !lease->is_listed;
	pthread_mutex_unlock(&loan->pool->lock);
	if (is_over)
		served_sandbox_delete(lease);
}

json_t *pool_destroy(const struct loan *loan, bool discard, struct error *err)
{
	struct served_sandbox *lease = loan->lease;
	if (discard && !lease->order.is_transient) {
		(void)fail_as(err, EPERM, "%s is the user's own sandbox, whose changes only the user can discard",
			      lease->order.name);
		return NULL;
	}
	pthread_mutex_lock(&loan->pool->lock);
	bool is_first = unlist(loan->pool, lease);
	pthread_mutex_unlock(&loan->pool->lock);
	int kept = is_first ? served_sandbox_close(lease, discard, err)
			    : fail_as(err, ENOENT, "the sandbox %s has just been destroyed", lease->order.name);
	return kept < 0 ? NULL : json_pack("{ss sb}", "id", lease->order.name, "kept", kept);
}

/* It counts from here on, but nobody finds it until it runs. */
static int reserve(struct pool *pool, struct served_sandbox *lease, struct error *err)
{
	size_t most = (size_t)pool->context->policy->serving.most;
	pthread_mutex_lock(&pool->lock);
	bool has_room = pool->leases.len < most;
	if (has_room)
		vec_push(&pool->leases, lease);
	pthread_mutex_unlock(&pool->lock);
	if (has_room)
		return 0;
	return fail_as(err, EAGAIN, "this server has its limit of %zu sandbox%s; destroy one first", most,
		       most == 1 ? "" : "es");
}

/* A name of NULL makes a transient one. */
static int add(struct pool *pool, const char *name, const struct terms *terms, const struct strv *variables,
	       struct loan *loan, struct error *err)
{
	struct order order = { WORK_RUN, "", !name, max_policy_has_cgroups(&pool->ceiling, terms), *terms };
	uint64_t number;
	if (getrandom(&number, sizeof(number), 0) != sizeof(number))
		return fail(err, "the kernel gives no random numbers");
	AUTO_FREE char *id = xasprintf("s-%012llx", (unsigned long long)(number >> 16));
	snprintf(order.name, sizeof(order.name), "%s", name ? name : id);
	struct served_sandbox *lease = served_sandbox_new(&pool->nursery, &order);
	lease->users = 1;
	*loan = (struct loan){ pool, lease };
	if (reserve(pool, lease, err) < 0)
		return -1;

	AUTO_FREE char *scratch = mode_scratch_project(pool->context->user);
	strv_extend(&lease->variables, variables);
	int guest = served_sandbox_locate(lease, &pool->context->state,
					  terms->mode == MODE_NONE ? scratch : pool->project, err) < 0
			    ? -1
			    : served_sandbox_enter(lease, err);
	if (guest < 0) {
		AUTO(error) later = { 0 };
		json_decref(pool_destroy(loan, false, &later));
		err->code = 0;
		return -1;
	}
	served_sandbox_leave(lease, guest);
	pthread_mutex_lock(&pool->lock);
	lease->is_listed = true;
	pthread_cond_signal(&pool->changed);
	pthread_mutex_unlock(&pool->lock);
	return 0;
}

int pool_create(struct pool *pool, const json_t *arguments, struct loan *loan, struct error *err)
{
	struct terms terms;
	AUTO(strv) variables = { 0 };
	if (max_policy_narrow(&pool->ceiling, arguments, &terms, &variables, err) < 0)
		return -1;
	return add(pool, NULL, &terms, &variables, loan, err);
}

static bool find(struct pool *pool, const char *id, struct loan *loan)
{
	pthread_mutex_lock(&pool->lock);
	vec_each(lease, &pool->leases) {
		if (!(*lease)->is_listed || !same_text((*lease)->order.name, id))
			continue;
		(*lease)->users++;
		*loan = (struct loan){ pool, *lease };
	}
	pthread_mutex_unlock(&pool->lock);
	return loan->lease;
}

static int borrow_own(struct pool *pool, struct loan *loan, struct error *err)
{
	struct terms terms = pool->ceiling.terms;
	terms.expiry = 0;
	if (find(pool, pool->own, loan))
		return 0;
	if (add(pool, terms.mode == MODE_NONE ? NULL : pool->context->state.name, &terms, &(struct strv){ 0 }, loan,
		err) < 0)
		return -1;
	replace_text(&pool->own, xstrdup(loan->lease->order.name));
	return 0;
}

int pool_borrow(struct pool *pool, const char *id, struct loan *loan, struct error *err)
{
	if (id)
		return find(pool, id, loan)
			       ? 0
			       : fail_as(err, ENOENT,
					 "there is no sandbox '%.64s'; if it has expired, its changes to a project are kept for the user under that name",
					 id);
	pthread_mutex_lock(&pool->own_lock);
	int result = borrow_own(pool, loan, err);
	pthread_mutex_unlock(&pool->own_lock);
	return result;
}

static json_t *describe(const struct pool *pool, const struct served_sandbox *lease)
{
	json_t *object = json_pack("{ss so so sI}", "id", lease->order.name, "project",
				   json_text(lease->order.terms.mode == MODE_NONE ? NULL : pool->project),
				   "directory", json_text(lease->plan.cwd), "created", (json_int_t)lease->created);
	json_object_update_new(object, terms_describe(&lease->order.terms));
	return object;
}

json_t *pool_describe(const struct loan *loan)
{
	return describe(loan->pool, loan->lease);
}

json_t *pool_list(struct pool *pool)
{
	json_t *list = json_array();
	pthread_mutex_lock(&pool->lock);
	vec_each(lease, &pool->leases)
		if ((*lease)->is_listed)
			json_array_append_new(list, describe(pool, *lease));
	pthread_mutex_unlock(&pool->lock);
	return list;
}

size_t pool_count(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	size_t count = pool->leases.len;
	pthread_mutex_unlock(&pool->lock);
	return count;
}

/* Under the lock: one that has expired; or else *next is the earliest time at which one can. */
static struct served_sandbox *find_expired(const struct pool *pool, int64_t *next)
{
	int64_t now = clock_milliseconds();
	vec_each(each, &pool->leases) {
		struct served_sandbox *lease = *each;
		int64_t due = lease->users ? now + MAX(lease->order.terms.expiry, 10) : lease->due;
		if (!lease->order.terms.expiry)
			continue;
		if (due <= now)
			return lease;
		*next = clock_earlier(*next, due);
	}
	return NULL;
}

/* Under the lock, which it lets go meanwhile. */
static void expire(struct pool *pool, struct served_sandbox *lease)
{
	AUTO(error) err = { 0 };
	unlist(pool, lease);
	pthread_mutex_unlock(&pool->lock);
	if (served_sandbox_close(lease, false, &err) < 0)
		report_error(pool->context->report, &err);
	served_sandbox_delete(lease);
	pthread_mutex_lock(&pool->lock);
}

static void *reap(void *argument)
{
	struct pool *pool = argument;
	pthread_mutex_lock(&pool->lock);
	while (pool->reaps) {
		int64_t next = 0;
		struct served_sandbox *lease = find_expired(pool, &next);
		if (lease)
			expire(pool, lease);
		else if (next)
			pthread_cond_clockwait(&pool->changed, &pool->lock, CLOCK_MONOTONIC,
					       &(struct timespec){ next / 1000, next % 1000 * 1000000 });
		else
			pthread_cond_wait(&pool->changed, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

static int choose_project(struct pool *pool, struct error *err)
{
	struct context as_run = *pool->context;
	struct policy policy = *as_run.policy;
	AUTO(strv) paths = { 0 };
	policy.action = ACTION_RUN;
	as_run.policy = &policy;
	if (!policy.projects.len)
		return 0;
	if (find_projects(&as_run, &paths, err) < 0)
		return -1;
	pool->project = xstrdup(paths.items[0]);
	return 0;
}

int pool_open(struct pool *pool, struct error *err)
{
	struct context *context = pool->context;
	if (state_open(&context->state, context->user, true, err) < 0 || choose_project(pool, err) < 0)
		return -1;
	max_policy_find(&pool->ceiling, context->policy);
	AUTO(loan) trial = { 0 };
	if (zygote_start(&pool->nursery, context, pool->project, pool->ceiling.site.dir, err) < 0 ||
	    pool_create(pool, NULL, &trial, err) < 0)
		return -1;
	json_auto_t *outcome = pool_destroy(&trial, true, err);
	if (!outcome)
		return -1;
	pool->reaps = true;
	if (!(errno = pthread_create(&pool->reaper, NULL, reap, pool)))
		return 0;
	pool->reaps = false;
	return fail_errno(err, "cannot start a thread");
}

void pool_free(struct pool *pool)
{
	if (pool->reaps) {
		pthread_mutex_lock(&pool->lock);
		pool->reaps = false;
		pthread_cond_signal(&pool->changed);
		pthread_mutex_unlock(&pool->lock);
		pthread_join(pool->reaper, NULL);
	}
	vec_each(lease, &pool->leases)
		served_sandbox_delete(*lease);
	zygote_free(&pool->nursery);
	max_policy_free(&pool->ceiling);
	free(pool->leases.items);
	free(pool->project);
	free(pool->own);
}
