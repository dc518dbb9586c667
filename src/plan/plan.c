#include "plan/plan.h"

#include "base/path.h"
#include "base/text.h"
#include "plan/command.h"
#include "plan/configs.h"
#include "plan/environment.h"
#include "plan/filesystem.h"
#include "plan/kept.h"

const char *const step_names[] = {
	"ro",       "rw",   "device", "project", "overlay", "kept", "tmpfs",
	"ro-tmpfs", "proc", "devpts", "symlink", "file",    "mask",
};

struct step *plan_add(struct plan *plan, enum step_kind kind, const char *dest, const char *source,
		      struct origin origin)
{
	size_t order = plan->steps.len ? vec_last(&plan->steps)->order + 1 : 0;
	vec_push(&plan->steps, (struct step){ .kind = kind,
					      .dest = xstrdup(dest),
					      .source = source ? xstrdup(source) : NULL,
					      .origin = origin,
					      .order = order });
	return vec_last(&plan->steps);
}

void plan_add_file(struct plan *plan, const char *dest, const struct buf *contents, struct origin origin)
{
	struct buf copy = { 0 };
	buf_add(&copy, buf_text(contents), contents->len);
	struct step *step = plan_add(plan, STEP_FILE, dest, NULL, origin);
	step->size = copy.len;
	step->source = buf_take(&copy);
}

void plan_note_grant(struct plan *plan, const char *name, struct origin origin, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vec_push(&plan->grants, (struct remark){ name, xvasprintf(format, args), origin });
	va_end(args);
}

void plan_remove(struct plan *plan, size_t index)
{
	struct step *step = &plan->steps.items[index];
	free(step->dest);
	free(step->source);
	memmove(step, step + 1, (--plan->steps.len - index) * sizeof(*step));
}

static int compare_steps(const void *left, const void *right)
{
	const struct step *a = left;
	const struct step *b = right;
	int by_place = path_compare(a->dest, b->dest);
	return by_place ? by_place : (a->order > b->order) - (a->order < b->order);
}

void plan_order(struct plan *plan)
{
	vec_sort(&plan->steps, compare_steps);
	for (size_t i = plan->steps.len; i > 1; i--)
		if (streq(plan->steps.items[i - 2].dest, plan->steps.items[i - 1].dest) &&
		    !plan->steps.items[i - 1].covers_image)
			plan_remove(plan, i - 2);
	vec_each(step, &plan->steps)
		step->order = (size_t)(step - plan->steps.items);
}

bool plan_has_place(const struct plan *plan, const char *place)
{
	vec_each(step, &plan->steps)
		if (streq(step->dest, place))
			return true;
	return false;
}

const struct step *plan_parent(const struct plan *plan, const char *path)
{
	const struct step *parent = NULL;
	vec_each(step, &plan->steps)
		if (step->kind != STEP_SYMLINK && path_inside(path, step->dest) &&
		    (!parent || path_within(step->dest, parent->dest)))
			parent = step;
	return parent;
}

static void note_limit(struct plan *plan, const char *name, struct limit limit, int scale)
{
	if (limit.value)
		vec_push(&plan->terms,
			 (struct remark){ name, xasprintf("%.15g", (double)limit.value / scale), limit.origin });
}

static void note_choice(struct plan *plan, const char *name, struct choice choice, const char *const *words)
{
	if (choice.value)
		vec_push(&plan->terms, (struct remark){ name, xstrdup(words[choice.value]), choice.origin });
}

static void note_terms(struct plan *plan, const struct policy *policy)
{
	note_choice(plan, "mode", policy->mode, mode_words);
	note_choice(plan, "dirty", policy->dirty, dirty_words);
	for (size_t i = 0; i < policy->hide.len; i++)
		vec_push(&plan->terms,
			 (struct remark){ "hide", xstrdup(policy->hide.items[i]), policy->hide_origins.items[i] });
	note_limit(plan, "memory", policy->limits.memory, 1);
	note_limit(plan, "cpus", policy->limits.cpus, 1000);
	note_limit(plan, "pids", policy->limits.pids, 1);
}

int plan_build(struct plan *plan, const struct facts *facts, const char *history, struct error *err)
{
	plan->network = facts->policy->network;
	note_terms(plan, facts->policy);
	if (facts->root)
		vec_push(&plan->terms, (struct remark){ facts->root->home ? "box" : "image",
							xstrdup(facts->root->label), facts->root->origin });
	if (plan_filesystem(plan, facts, err) < 0)
		return -1;
	plan_kept(plan, facts);
	plan_configs(plan, facts);
	plan_environment(plan, facts);
	plan_command(plan, facts, history);
	plan_order(plan);
	return 0;
}

void helper_free(struct helper *helper)
{
	vec_each(listener, &helper->listeners)
		free(listener->path);
	free(helper->listeners.items);
	free(helper->word);
	strv_free(&helper->shared);
	serializer_free(&helper->settings);
	if (helper->release)
		helper->release(helper->data);
}

void plan_drop_helpers(struct plan *plan)
{
	vec_each(helper, &plan->helpers)
		helper_free(helper);
	plan->helpers.len = 0;
}

static void remarks_free(struct remarks *remarks)
{
	vec_each(remark, remarks)
		free(remark->detail);
	free(remarks->items);
}

void plan_free(struct plan *plan)
{
	remarks_free(&plan->grants);
	remarks_free(&plan->terms);
	plan_drop_helpers(plan);
	vec_each(service, &plan->services)
		strv_free(&service->argv);
	free(plan->helpers.items);
	free(plan->services.items);
	while (plan->steps.len)
		plan_remove(plan, plan->steps.len - 1);
	vec_each(variable, &plan->environment)
		free(variable->text);
	vec_each(prefix, &plan->prefixes)
		free(prefix->text);
	free(plan->prefixes.items);
	strv_free(&plan->withheld);
	free(plan->steps.items);
	free(plan->environment.items);
	strv_free(&plan->profile_words);
	strv_free(&plan->shell);
	strv_free(&plan->launcher);
	strv_free(&plan->argv);
	free(plan->cwd);
}
