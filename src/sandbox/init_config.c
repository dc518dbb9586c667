#include "sandbox/init_config.h"

static void carry_label(struct codec *codec, struct origin *origin)
{
	codec_string(codec, (char **)&origin->label, 0);
}

static void carry_step(struct codec *codec, struct step *step)
{
	codec_value(codec, &step->kind);
	codec_value(codec, &step->order);
	codec_value(codec, &step->mode);
	codec_value(codec, &step->size);
	codec_string(codec, &step->dest, 0);
	codec_string(codec, &step->source, step->size);
	carry_label(codec, &step->origin);
	bool *flags[] = { &step->system,        &step->is_home,   &step->is_project,
			  &step->is_scratch,    &step->is_image,  &step->covers_image,
			  &step->without_nodev, &step->read_only, &step->tries_kernel };
	for (size_t i = 0; i < ARRAY_LEN(flags); i++)
		codec_value(codec, flags[i]);
}

/* Only what the helper takes from init. Its own settings may hold credentials. */
static void carry_helper(struct codec *codec, struct helper *helper)
{
	carry_label(codec, &helper->origin);
	codec_value(codec, &helper->takes_userns);
	codec_value(codec, &helper->takes_network);
	codec_strv(codec, &helper->shared);
	codec_length(codec, &helper->listeners);
	vec_each(listener, &helper->listeners) {
		codec_value(codec, &listener->family);
		codec_value(codec, &listener->port);
		codec_value(codec, &listener->address);
		codec_string(codec, &listener->path, 0);
	}
}

static void carry_plan(struct codec *codec, struct plan *plan)
{
	codec_length(codec, &plan->steps);
	vec_each(step, &plan->steps)
		carry_step(codec, step);
	codec_length(codec, &plan->helpers);
	vec_each(helper, &plan->helpers)
		carry_helper(codec, helper);
	codec_string(codec, (char **)&plan->kept, 0);
	codec_value(codec, &plan->network.value);
	codec_value(codec, &plan->capabilities);
	codec_value(codec, &plan->as_root);
	codec_value(codec, &plan->nested);
	codec_value(codec, &plan->has_left_keyring);
	codec_value(codec, &plan->process_limit);
}

static void carry_overlay(struct codec *codec, struct overlay *overlay, const struct plan *plan)
{
	size_t index = codec->unpacking ? 0 : (size_t)(overlay->step - plan->steps.items);
	codec_value(codec, &index);
	codec->failed |= index >= plan->steps.len;
	overlay->step = codec->failed ? NULL : &plan->steps.items[index];
	codec_string(codec, &overlay->dir, 0);
	codec_value(codec, &overlay->engine);
	codec_value(codec, &overlay->has_stubs);
}

void init_config_carry(struct codec *codec, struct init_config *config)
{
	struct overlays *overlays = (struct overlays *)config->overlays;
	codec_value(codec, &config->uid);
	codec_value(codec, &config->gid);
	codec_value(codec, &config->renames);
	codec_value(codec, &config->has_network);
	carry_plan(codec, (struct plan *)config->plan);
	codec_length(codec, overlays);
	vec_each(overlay, overlays)
		carry_overlay(codec, overlay, config->plan);
	/* The numbers say only which descriptors follow. */
	codec_length(codec, config->trees);
	vec_each(tree, config->trees)
		codec_value(codec, tree);
}
