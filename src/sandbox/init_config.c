#include "sandbox/init_config.h"

static void serialize_step(struct serializer *serializer, struct step *step)
{
	serialize_value(serializer, &step->kind);
	serialize_value(serializer, &step->order);
	serialize_value(serializer, &step->mode);
	serialize_value(serializer, &step->size);
	serialize_text(serializer, &step->dest);
	serialize_string(serializer, &step->source, step->size);
	serialize_text(serializer, &step->origin.label);
	bool *flags[] = { &step->system,        &step->is_home,   &step->is_project,
			  &step->is_scratch,    &step->is_image,  &step->covers_image,
			  &step->without_nodev, &step->read_only, &step->tries_kernel };
	for (size_t i = 0; i < ARRAY_LEN(flags); i++)
		serialize_value(serializer, flags[i]);
}

/* Only what the helper takes from init. Its own settings may hold credentials. */
static void serialize_helper(struct serializer *serializer, struct helper *helper)
{
	serialize_text(serializer, &helper->origin.label);
	serialize_value(serializer, &helper->takes_userns);
	serialize_value(serializer, &helper->takes_network);
	serialize_strv(serializer, &helper->shared);
	serialize_length(serializer, &helper->listeners);
	vec_each(listener, &helper->listeners) {
		serialize_value(serializer, &listener->family);
		serialize_value(serializer, &listener->port);
		serialize_value(serializer, &listener->address);
		serialize_text(serializer, &listener->path);
	}
}

static void serialize_plan(struct serializer *serializer, struct plan *plan)
{
	serialize_length(serializer, &plan->steps);
	vec_each(step, &plan->steps)
		serialize_step(serializer, step);
	serialize_length(serializer, &plan->helpers);
	vec_each(helper, &plan->helpers)
		serialize_helper(serializer, helper);
	serialize_text(serializer, &plan->kept);
	serialize_value(serializer, &plan->network.value);
	serialize_value(serializer, &plan->capabilities);
	serialize_value(serializer, &plan->as_root);
	serialize_value(serializer, &plan->nested);
	serialize_value(serializer, &plan->has_left_keyring);
	serialize_value(serializer, &plan->process_limit);
}

static void serialize_overlay(struct serializer *serializer, struct overlay *overlay, const struct plan *plan)
{
	size_t index = serializer->unpacking ? 0 : (size_t)(overlay->step - plan->steps.items);
	serialize_value(serializer, &index);
	serializer->failed |= index >= plan->steps.len;
	overlay->step = serializer->failed ? NULL : &plan->steps.items[index];
	serialize_text(serializer, &overlay->dir);
	serialize_value(serializer, &overlay->engine);
	serialize_value(serializer, &overlay->has_stubs);
}

void init_config_serialize(struct serializer *serializer, void *init_config)
{
	struct init_config *config = init_config;
	struct overlays *overlays = (struct overlays *)config->overlays;
	serialize_value(serializer, &config->uid);
	serialize_value(serializer, &config->gid);
	serialize_value(serializer, &config->renames);
	serialize_value(serializer, &config->has_network);
	serialize_plan(serializer, (struct plan *)config->plan);
	serialize_length(serializer, overlays);
	vec_each(overlay, overlays)
		serialize_overlay(serializer, overlay, config->plan);
	/* The numbers say only which descriptors follow. */
	serialize_length(serializer, config->trees);
	vec_each(tree, config->trees)
		serialize_value(serializer, tree);
}
