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
static bool unlist(struct pool *pool, struct served_sandbox *served)
{
	size_t kept = 0;
	vec_each(other, &pool->sandboxes)
		if (*other != served)
			pool->sandboxes.items[kept++] = *other;
	bool was_there = kept < pool->sandboxes.len;
	pool->sandboxes.len = kept;
	served->is_listed = false;
	return was_there;
}

void pool_ref_free(struct pool_ref *ref)
{
	struct served_sandbox *served = take_ptr(&ref->served);
	if (!served)
		return;
	int64_t expiry = served->request.settings.expiry;
	pthread_mutex_lock(&ref->pool->lock);
	served->due = expiry ? clock_milliseconds() + expiry : 0;
	bool is_over = !--served->users && !served->is_listed;
	pthread_mutex_unlock(&ref->pool->lock);
	if (is_over)
		served_sandbox_delete(served);
}

json_t *pool_destroy(const struct pool_ref *ref, bool discard, struct error *err)
{
	struct served_sandbox *served = ref->served;
	if (discard && !served->request.is_transient) {
		(void)fail_as(err, EPERM, "%s is the user's own sandbox, whose changes only the user can discard",
			      served->request.name);
		return NULL;
	}
	pthread_mutex_lock(&ref->pool->lock);
	bool is_first = unlist(ref->pool, served);
	pthread_mutex_unlock(&ref->pool->lock);
	int kept = is_first ? served_sandbox_close(served, discard, err)
			    : fail_as(err, ENOENT, "the sandbox %s has just been destroyed", served->request.name);
	return kept < 0 ? NULL : json_pack("{ss sb}", "id", served->request.name, "kept", kept);
}

/* It counts from here on, but nobody finds it until it runs. */
static int reserve(struct pool *pool, struct served_sandbox *served, struct error *err)
{
	size_t most = (size_t)pool->context->policy->serving.most;
	pthread_mutex_lock(&pool->lock);
	bool has_room = pool->sandboxes.len < most;
	if (has_room)
		vec_push(&pool->sandboxes, served);
	pthread_mutex_unlock(&pool->lock);
	if (has_room)
		return 0;
	return fail_as(err, EAGAIN, "this server has its limit of %zu sandbox%s; destroy one first", most,
		       most == 1 ? "" : "es");
}

/* A name of NULL makes a transient one. */
static int add(struct pool *pool, const char *name, const struct served_settings *settings,
	       const struct strv *variables, struct pool_ref *ref, struct error *err)
{
	struct worker_request request = { WORK_RUN, "", !name, max_policy_has_cgroups(&pool->max_policy, settings),
					  *settings };
	uint64_t number;
	if (getrandom(&number, sizeof(number), 0) != sizeof(number))
		return fail(err, "the kernel gives no random numbers");
	AUTO_FREE char *id = xasprintf("s-%012llx", (unsigned long long)(number >> 16));
	snprintf(request.name, sizeof(request.name), "%s", name ? name : id);
	struct served_sandbox *served = served_sandbox_new(&pool->zygote, &request);
	served->users = 1;
	*ref = (struct pool_ref){ pool, served };
	if (reserve(pool, served, err) < 0)
		return -1;

	AUTO_FREE char *scratch = mode_none_project(pool->context->user);
	strv_extend(&served->variables, variables);
	int connection = served_sandbox_locate(served, &pool->context->state,
					       settings->mode == MODE_NONE ? scratch : pool->project, err) < 0
				 ? -1
				 : served_sandbox_attach(served, err);
	if (connection < 0) {
		AUTO(error) later = { 0 };
		json_decref(pool_destroy(ref, false, &later));
		err->code = 0;
		return -1;
	}
	served_sandbox_keep_connection(served, connection);
	pthread_mutex_lock(&pool->lock);
	served->is_listed = true;
	pthread_cond_signal(&pool->changed);
	pthread_mutex_unlock(&pool->lock);
	return 0;
}

int pool_create(struct pool *pool, const json_t *arguments, struct pool_ref *ref, struct error *err)
{
	struct served_settings settings;
	AUTO(strv) variables = { 0 };
	if (max_policy_narrow(&pool->max_policy, arguments, &settings, &variables, err) < 0)
		return -1;
	return add(pool, NULL, &settings, &variables, ref, err);
}

static bool find(struct pool *pool, const char *id, struct pool_ref *ref)
{
	pthread_mutex_lock(&pool->lock);
	vec_each(served, &pool->sandboxes) {
		if (!(*served)->is_listed || !same_text((*served)->request.name, id))
			continue;
		(*served)->users++;
		*ref = (struct pool_ref){ pool, *served };
	}
	pthread_mutex_unlock(&pool->lock);
	return ref->served;
}

static int get_default(struct pool *pool, struct pool_ref *ref, struct error *err)
{
	struct served_settings settings = pool->max_policy.settings;
	settings.expiry = 0;
	if (find(pool, pool->default_id, ref))
		return 0;
	if (add(pool, settings.mode == MODE_NONE ? NULL : pool->context->state.name, &settings, &(struct strv){ 0 },
		ref, err) < 0)
		return -1;
	replace_text(&pool->default_id, xstrdup(ref->served->request.name));
	return 0;
}

int pool_get(struct pool *pool, const char *id, struct pool_ref *ref, struct error *err)
{
	if (id)
		return find(pool, id, ref)
			       ? 0
			       : fail_as(err, ENOENT,
					 "there is no sandbox '%.64s'; if it has expired, its changes to a project are kept for the user under that name",
					 id);
	pthread_mutex_lock(&pool->default_lock);
	int result = get_default(pool, ref, err);
	pthread_mutex_unlock(&pool->default_lock);
	return result;
}

json_t *pool_describe(const struct pool_ref *ref)
{
	const struct served_sandbox *served = ref->served;
	json_t *object =
		json_pack("{ss so so sI}", "id", served->request.name, "project",
			  json_text(served->request.settings.mode == MODE_NONE ? NULL : ref->pool->project),
			  "directory", json_text(served->plan.cwd), "created", (json_int_t)served->created);
	json_object_update_new(object, served_settings_describe(&served->request.settings));
	return object;
}

json_t *pool_list(struct pool *pool)
{
	json_t *list = json_array();
	pthread_mutex_lock(&pool->lock);
	vec_each(served, &pool->sandboxes)
		if ((*served)->is_listed)
			json_array_append_new(list, pool_describe(&(struct pool_ref){ pool, *served }));
	pthread_mutex_unlock(&pool->lock);
	return list;
}

size_t pool_count(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	size_t count = pool->sandboxes.len;
	pthread_mutex_unlock(&pool->lock);
	return count;
}

/* Under the lock: one that has expired; or else *next is the earliest time at which one can. */
static struct served_sandbox *find_expired(const struct pool *pool, int64_t *next)
{
	int64_t now = clock_milliseconds();
	vec_each(each, &pool->sandboxes) {
		struct served_sandbox *served = *each;
		int64_t due = served->users ? now + MAX(served->request.settings.expiry, 10) : served->due;
		if (!served->request.settings.expiry)
			continue;
		if (due <= now)
			return served;
		*next = clock_earlier(*next, due);
	}
	return NULL;
}

/* Under the lock, which it lets go meanwhile. */
static void expire(struct pool *pool, struct served_sandbox *served)
{
	AUTO(error) err = { 0 };
	unlist(pool, served);
	pthread_mutex_unlock(&pool->lock);
	if (served_sandbox_close(served, false, &err) < 0)
		report_error(pool->context->report, &err);
	served_sandbox_delete(served);
	pthread_mutex_lock(&pool->lock);
}

static void *expire_idle(void *argument)
{
	struct pool *pool = argument;
	pthread_mutex_lock(&pool->lock);
	while (pool->is_expiring) {
		int64_t next = 0;
		struct served_sandbox *served = find_expired(pool, &next);
		if (served)
			expire(pool, served);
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
	max_policy_find(&pool->max_policy, context->policy);
	AUTO(pool_ref) trial = { 0 };
	if (zygote_start(&pool->zygote, context, pool->project, pool->max_policy.site.dir, err) < 0 ||
	    pool_create(pool, NULL, &trial, err) < 0)
		return -1;
	json_auto_t *outcome = pool_destroy(&trial, true, err);
	if (!outcome)
		return -1;
	pool->is_expiring = true;
	if (!(errno = pthread_create(&pool->expiry_thread, NULL, expire_idle, pool)))
		return 0;
	pool->is_expiring = false;
	return fail_errno(err, "cannot start a thread");
}

void pool_free(struct pool *pool)
{
	if (pool->is_expiring) {
		pthread_mutex_lock(&pool->lock);
		pool->is_expiring = false;
		pthread_cond_signal(&pool->changed);
		pthread_mutex_unlock(&pool->lock);
		pthread_join(pool->expiry_thread, NULL);
	}
	vec_each(served, &pool->sandboxes)
		served_sandbox_delete(*served);
	zygote_free(&pool->zygote);
	max_policy_free(&pool->max_policy);
	free(pool->sandboxes.items);
	free(pool->project);
	free(pool->default_id);
}
